//! Finds the patterns of `--ignore` that do nothing.

use wildmatch::WildMatch;

use crate::{
    audit::routes,
    contract::Contract,
    model::{Attribute, Catalog, Item, ObjectKind, SecurableKind, Usage, identifier},
};

/// Whether any label at all could match. Each starts with a kind and a space.
pub fn can_match(pattern: &str) -> bool {
    let (fixed, has_wildcard) = pattern.split_once(['*', '?']).map_or((pattern, false), |(fixed, _)| (fixed, true));
    let mut starts = Item::kinds().chain([SecurableKind::Routine.to_string()]).map(|kind| kind + " ");
    starts.any(|start| fixed.starts_with(&start) || (has_wildcard && start.starts_with(fixed)))
}

/// A warning for each of the contract's patterns that matches nothing in this database.
pub(super) fn unmatched(catalog: &Catalog, contract: &Contract, usages: &[Usage]) -> Vec<String> {
    if contract.ignore.is_empty() {
        return Vec::new();
    }
    let mut labels: Vec<String> = routes(catalog).map(|route| route.to_string()).collect();
    let mut add = |item: Item| labels.push(item.to_string());
    for (item, object) in catalog.objects(&contract.schemas) {
        add(item);
        object
            .definition
            .list(Attribute::InheritedBy)
            .iter()
            .for_each(|child| add(Item::object(ObjectKind::Table, child)));
        for (kind, named) in &object.parts {
            named.keys().for_each(|name| add(Item { part: Some((*kind, name)), ..item }));
        }
    }
    let schemas = contract.schemas.iter().filter_map(|name| catalog.schemas.get(name));
    for (name, partition) in schemas.flat_map(|schema| schema.partitions.values()).flatten() {
        let table = Item::object(ObjectKind::Table, name);
        add(table);
        partition.triggers.keys().for_each(|(kind, name)| add(Item { part: Some((*kind, name)), ..table }));
    }
    for Usage { user, used, extension, .. } in usages {
        used.iter().chain([user]).for_each(|(kind, name)| add(Item::object(*kind, name)));
        extension.iter().for_each(|name| add(Item::object(ObjectKind::Extension, &identifier(name))));
    }
    let is_unmatched = |pattern: &&String| {
        let pattern = WildMatch::new(pattern);
        !labels.iter().any(|label| pattern.matches(label))
    };
    let warning = |pattern| format!("warning: the pattern {pattern:?} matches nothing in this database");
    contract.ignore.iter().filter(is_unmatched).map(warning).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_must_be_able_to_start_with_a_kind() {
        for pattern in
            ["table app.tmp_*", "routine ql3_ai.*", "materialized view a.b", "* app.tmp", "text search *", "t?ble a.b"]
        {
            assert!(can_match(pattern), "{pattern}");
        }
        for pattern in ["app.tmp_*", "tables app.*", "TABLE app.t", "materialized_view a.b", "table", ""] {
            assert!(!can_match(pattern), "{pattern}");
        }
    }
}
