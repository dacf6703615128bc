use super::*;

const TABLE: &str = "[objects.table.'s.t']\ncolumn.id = { type = 'integer', not_null = true }\n";

fn contract(rest: &str) -> Contract {
    format!("format = 1\nname = 'a'\nversion = '1'\npostgresql = {{ min = 16, max = 18 }}\nschemas = ['s']\n{rest}")
        .parse()
        .unwrap()
}

fn risks(old: &str, new: &str) -> Vec<(String, Option<Risk>)> {
    changes(&contract(old), &contract(new)).into_iter().map(|change| (change.item.to_string(), change.risk)).collect()
}

/// The first risk of giving [`TABLE`] the `new` lines in place of the `old`.
fn risk(old: &str, new: &str) -> Option<Risk> {
    let risks = risks(&format!("{TABLE}{old}"), &format!("{TABLE}{new}"));
    assert!(!risks.is_empty(), "{new} is no change");
    risks.into_iter().find_map(|(_, risk)| risk)
}

#[test]
fn a_new_column_is_additive_if_the_old_builds_inserts_can_leave_it_out() {
    let domain = "[objects.domain.'s.d']\ntype = 'text'\nnot_null = true";
    let serial = r#"column.n = { type = "bigint", default = "nextval('s.q'::regclass)" }
        [profiles.runtime]
        role = "app"
        privileges.table."s.t" = ["INSERT"]
        "#;
    for (new, expected) in [
        ("column.n = { type = 'text' }", None),
        ("column.n = { type = 'text', not_null = true, default = 'x' }", None),
        ("column.n = { type = 'text', not_null = true }", Some(Risk::RequiredColumn)),
        (&format!("column.n = {{ type = 's.d' }}\n{domain}"), Some(Risk::RequiredColumn)),
        (serial, Some(Risk::SequenceNotGranted)),
        (&format!("{serial}privileges.sequence.'s.q' = ['USAGE']"), None),
    ] {
        assert_eq!(risk("", new), expected, "{new}");
    }
}

#[test]
fn a_new_constraint_is_additive_only_on_new_columns_whose_values_it_accepts() {
    for (column, rule, expected) in [
        ("", "CHECK ((id > 0))", Some(Risk::ConstrainsOldColumns)),
        ("", "UNIQUE (n)", None),
        ("", "CHECK ((n IS NOT NULL))", Some(Risk::RefusesOldRows)),
        (", default = '1'", "CHECK ((n > 0))", None),
        (", default = '1'", "UNIQUE (n)", Some(Risk::RefusesOldRows)),
    ] {
        let new = format!("column.n = {{ type = 'integer'{column} }}\nconstraint.c = {{ sql = '{rule}' }}");
        assert_eq!(risk("", &new), expected, "{new}");
    }
}

#[test]
fn an_old_object_may_only_be_finished_and_a_new_one_must_leave_old_statements_alone() {
    let (unvalidated, validated) =
        ("constraint.c = { sql = 'CHECK (x) NOT VALID' }", "constraint.c = { sql = 'CHECK (x)' }");
    let function = "[objects.function.'s.f(integer)']\n";
    for (old, new, expected) in [
        (unvalidated, validated, None),
        (validated, unvalidated, Some(Risk::Redefined)),
        (validated, "", Some(Risk::MayBeInUse)),
        ("", "index.i = { sql = 'USING btree(id)' }", None),
        ("", "index.i = { unique = true, sql = 'USING btree(id)' }", Some(Risk::ConstrainsOldColumns)),
        ("", "trigger.g = { sql = 'x' }", Some(Risk::ChangesStatements)),
        ("", "[objects.table.'s.u']\ntrigger.g = { sql = 'x' }", None),
        (function, &format!("{function}[objects.function.'s.ff(text)']"), None),
        (function, &format!("{function}[objects.function.'s.f(text)']"), Some(Risk::Overload)),
    ] {
        assert_eq!(risk(old, new), expected, "{old} to {new}");
    }
}

#[test]
fn a_migration_may_be_added_but_only_a_head_may_be_replaced() {
    let history = |tool, migrations| format!("[history]\ntool = '{tool}'\ntable = 's.h'\nmigrations = [{migrations}]");
    let first = |tool, old, new| risks(&history(tool, old), &history(tool, new)).into_iter().find_map(|(_, risk)| risk);
    assert_eq!(first("sqlx", "{ id = '1' }", "{ id = '1' }, { id = '2' }"), None);
    assert_eq!(first("sqlx", "{ id = '1' }", "{ id = '2' }"), Some(Risk::MigrationRemoved));
    assert_eq!(first("sqlx", "{ id = '1' }", "{ id = '1', checksums = ['x'] }"), Some(Risk::MigrationEdited));
    assert_eq!(first("golang-migrate", "{ id = '9' }", "{ id = '10' }"), None);
    assert_eq!(first("golang-migrate", "{ id = '10' }", "{ id = '9' }"), Some(Risk::MigrationRemoved));
}

#[test]
fn losing_only_the_grant_option_is_one_change_under_the_name_that_accept_takes() {
    let profile =
        |privilege| format!("[profiles.runtime]\nrole = 'app'\nprivileges.foreign_server.x = ['{privilege}']");
    let lost = ("USAGE WITH GRANT OPTION on foreign server x for runtime".to_owned(), Some(Risk::Revoked));
    assert_eq!(risks(&profile("USAGE WITH GRANT OPTION"), &profile("USAGE")), [lost]);
}
