//! Whether a change to one object or part can break the build that expects it as it was.

use super::{
    Action, Attribute, Contract, Definition, Difference, Item, Object, ObjectKind, Objects, PartKind, Profile,
    SecurableKind, sql::mentions,
};

/// The reason of a change that is additive.
pub(super) const HARMLESS: &str = "";
pub(super) const MAY_BE_IN_USE: &str = "the old build may use it";
/// A file that was edited by hand could have a domain based on itself.
const MAX_DOMAIN_DEPTH: usize = 32;

/// Why it can, or [`HARMLESS`].
pub(super) fn object_risk(
    old: &Contract,
    new: &Contract,
    Difference { item, expected, found }: Difference,
) -> &'static str {
    let Some(definition) = found else { return MAY_BE_IN_USE };
    if let Some(before) = expected {
        return if before.finished() == *definition { HARMLESS } else { "the old build expects it as it was" };
    }
    let Some((part, _)) = item.part else { return overload_risk(old, item) };
    let sides = [old, new].map(|contract| &contract.objects[&item.kind][item.name]);
    match part {
        PartKind::Column if item.kind == ObjectKind::Type => "the old build's values have too few fields",
        PartKind::Column => column_risk(new, item.name, definition),
        PartKind::Index if !definition.has(Attribute::Unique) => HARMLESS,
        PartKind::Index | PartKind::Constraint => constraint_risk(sides, definition),
        PartKind::Trigger | PartKind::Rule | PartKind::Policy => "it changes what the old build's statements do",
    }
}

fn overload_risk(old: &Contract, item: Item) -> &'static str {
    let stem = item.name.split_once('(').map(|(stem, _)| format!("{stem}("));
    let overloads = |stem: String| Item::all(&old.objects).any(|(other, _)| other.name.starts_with(&stem));
    if stem.is_some_and(overloads) { "an overload can make the old build's calls ambiguous" } else { HARMLESS }
}

/// Why the old build's inserts may fail once this column is there.
fn column_risk(new: &Contract, table: &str, column: &Definition) -> &'static str {
    let sequence =
        column.text(Attribute::Default).strip_prefix("nextval('").and_then(|rest| rest.strip_suffix("'::regclass)"));
    let cannot_draw = |profile: &Profile| {
        profile.held(SecurableKind::Table, table).any(|privilege| privilege.action == Action::Insert)
            && sequence.is_some_and(|sequence| profile.held(SecurableKind::Sequence, sequence).next().is_none())
    };
    if must_be_filled(column, &new.objects) {
        "a new required column, which the old build does not fill"
    } else if new.profiles.values().any(cannot_draw) {
        "its default uses a sequence that the role may not"
    } else {
        HARMLESS
    }
}

/// Whether an insert that leaves the column out fails. `objects` has its domain.
pub fn must_be_filled(column: &Definition, objects: &Objects) -> bool {
    // The column's own rules, then those of its domain, and of that domain's.
    let domain = |of: &Definition| objects.get(&ObjectKind::Domain)?.get(of.text(Attribute::Type));
    let domains: Vec<&Object> =
        std::iter::successors(domain(column), |outer| domain(&outer.definition)).take(MAX_DOMAIN_DEPTH).collect();
    let rules = || std::iter::once(column).chain(domains.iter().map(|domain| &domain.definition));
    let mut checks = domains.iter().flat_map(|domain| domain.parts.values()).flat_map(|named| named.values());
    let refuses_null = rules().any(|rule| rule.has(Attribute::NotNull))
        || checks.any(|check| counts_nulls(check.text(Attribute::Sql)));
    refuses_null && !rules().any(|rule| rule.has(Attribute::Default) || rule.has(Attribute::Identity))
}

/// Whether a rule may refuse a null, which otherwise passes any.
fn counts_nulls(sql: &str) -> bool {
    [" IS ", "NULL", "COALESCE", "CASE", "nulls"].iter().any(|word| sql.contains(word))
}

/// A constraint is additive only if it is on new columns alone, and accepts what they hold when left out.
fn constraint_risk([old, new]: [&Object; 2], constraint: &Definition) -> &'static str {
    let sql = constraint.text(Attribute::Sql);
    let columns = |object| mentioned_columns(object, sql);
    let used = columns(new);
    if used.is_empty() || !columns(old).is_empty() || used.iter().any(|column| column.has(Attribute::Generated)) {
        return "a new constraint on old columns";
    }
    let stay_null = !used.iter().any(|column| column.has(Attribute::Default));
    // A CHECK is taken to accept the defaults that were written beside it. Keys depend on other rows.
    let have_defaults = sql.starts_with("CHECK") && used.iter().all(|column| column.has(Attribute::Default));
    if have_defaults || (stay_null && !counts_nulls(sql)) {
        HARMLESS
    } else {
        "rows that the old build writes may not satisfy it"
    }
}

fn mentioned_columns<'a>(object: &'a Object, sql: &str) -> Vec<&'a Definition> {
    let all = object.parts.get(&PartKind::Column).into_iter().flatten();
    all.filter(|(name, _)| mentions(sql, name)).map(|(_, column)| column).collect()
}
