use crate::{
    contract::{changes, tests::of_format_2},
    model::Consequence::{self, *},
};

const TABLE: &str = "[objects.table.'s.t']
    column.id = { type = 'integer', not_null = true }
    column.body = { type = 'text' }
    ";

/// The gravest consequence of giving [`TABLE`] the `new` lines in place of the `old`.
fn consequence(old: &str, new: &str) -> Consequence {
    let [old, new] = [old, new].map(|rest| of_format_2(&format!("{TABLE}{rest}")));
    Consequence::gravest(changes(&old, &new).into_iter().map(|change| change.consequence)).unwrap()
}

#[track_caller]
fn assert_each(cases: &[(&str, &str, Consequence)]) {
    for (old, new, expected) in cases {
        assert_eq!(consequence(old, new), *expected, "{old}\nto\n{new}");
    }
}

#[test]
fn a_new_column_is_safe_if_the_old_builds_inserts_can_leave_it_out() {
    let domain = |rules: &str| {
        format!(
            "column.n = {{ type = 's.d', of_domain = true }}\n[dependencies.domain.'s.d']\ntype = 'integer'\n{rules}"
        )
    };
    for (new, expected) in [
        ("column.n = { type = 'text' }", OptionalColumn),
        ("column.n = { type = 'text', not_null = true, default = \"'x'::text\" }", OptionalColumn),
        ("column.n = { type = 'bigint', not_null = true, identity = 'always' }", OptionalColumn),
        (&domain("constraint.c = { sql = 'CHECK ((VALUE > 0))' }"), OptionalColumn),
        ("column.n = { type = 'integer', default = 's.f()' }", ExpressionMayFail),
        ("column.n = { type = 'integer', generated = 'stored', sql = '(1 / id)' }", ExpressionMayFail),
        ("column.n = { type = 'text', not_null = true }", RequiredColumn),
        (
            "column.n = { type = 'text' }\ncolumn.g = { type = 'text', not_null = true, generated = 'stored', sql = 'n' }",
            RequiredColumn,
        ),
        ("column.n = { type = 'text', default = \"current_setting('a.b'::text)\" }", RequiredColumn),
        (&domain("not_null = true"), RequiredColumn),
        (&domain("constraint.c = { sql = 'CHECK ((VALUE IS NOT NULL))' }"), RequiredColumn),
        ("column.n = { type = 'other.d', of_domain = true }", Unseen),
    ] {
        assert_eq!(consequence("", new), expected, "{new}");
    }
}

#[test]
fn a_new_column_must_fill_itself_from_what_the_role_may_use() {
    let profile = "\n[profiles.runtime]\nrole = 'app'\nprivileges.table.'s.t' = ['INSERT']\n";
    let serial = format!(
        "column.n = {{ type = 'bigint', default = \"nextval('s.q'::regclass)\" }}\n[objects.sequence.'s.q']{profile}"
    );
    let call = format!("column.n = {{ type = 'integer', default = 'other.f()' }}{profile}");
    assert_each(&[
        (profile, &serial, NotGranted),
        (profile, &format!("{serial}privileges.sequence.'s.q' = ['USAGE']"), Unused),
        (profile, &call, NotGranted),
        (profile, &format!("{call}needs.routine.'other.f()' = ['EXECUTE']"), ExpressionMayFail),
    ]);
}

#[test]
fn a_new_constraint_is_safe_only_on_new_columns_whose_values_it_accepts() {
    for (default, rule, expected) in [
        ("", "UNIQUE (n)", OptionalColumn),
        ("", "CHECK ((n > 0))", OptionalColumn),
        ("", "FOREIGN KEY (n) REFERENCES s.u(id) ON DELETE SET NULL", OptionalColumn),
        (", default = '1'", "CHECK ((n > 0))", OptionalColumn),
        (", default = '1'", "CHECK ((n IS NOT NULL)) NOT VALID", OldRowsMayFail),
        ("", "CHECK ((id > 0))", ConstrainsOldColumns),
        ("", "CHECK (((id > 0) AND (n > 0)))", ConstrainsOldColumns),
        ("", "CHECK ((n > id))", ConstrainsOldColumns),
        (", default = '1'", "UNIQUE (n, id)", ConstrainsOldColumns),
        ("", "FOREIGN KEY (id) REFERENCES s.u(id)", ConstrainsOldColumns),
        ("", "CHECK ((n IS NOT NULL))", RefusesOldRows),
        ("", "CHECK ((GREATEST (n, 0) > 0))", RefusesOldRows),
        ("", "CHECK (((body IS NULL) OR (n IS NOT NULL)))", RefusesOldRows),
        (", default = '0'", "CHECK ((n > 0))", RefusesOldRows),
        (", default = '1'", "UNIQUE (n)", RefusesOldRows),
        ("", "UNIQUE NULLS NOT DISTINCT (n)", RefusesOldRows),
        (", default = '1'", "FOREIGN KEY (n) REFERENCES s.u(id)", RefusesOldRows),
        ("", "FOREIGN KEY (id) REFERENCES s.u(id) ON DELETE CASCADE", Cascades),
    ] {
        let new = format!("column.n = {{ type = 'integer'{default} }}\nconstraint.c = {{ sql = '{rule}' }}");
        assert_eq!(consequence("", &new), expected, "{new}");
    }
}

#[test]
fn a_rule_may_be_finished_or_renamed_but_not_weakened() {
    let check = "constraint.c = { sql = 'CHECK ((body IS NOT NULL))' }";
    let unvalidated = "constraint.c = { sql = 'CHECK ((body IS NOT NULL)) NOT VALID' }";
    let unique = "index.i = { unique = true, sql = 'USING btree(id)' }";
    assert_each(&[
        (unvalidated, check, Finished),
        (check, &check.replace(".c ", ".d "), Renamed),
        (unique, "constraint.k = { sql = 'UNIQUE (id)' }", Renamed),
        (check, unvalidated, Weakened),
        (check, "", Weakened),
        ("constraint.k = { sql = 'PRIMARY KEY (id)' }", unique, Weakened),
        (unique, &format!("{unique}\nconstraint.k = {{ sql = 'UNIQUE (id) DEFERRABLE' }}"), ChangesStatements),
        (
            "",
            "column.n = { type = 'integer', default = '0' }\nindex.i = { unique = true, sql = 'USING btree(n) WHERE (id > 0)' }",
            RefusesOldRows,
        ),
        (unique, &unique.replace("true,", "true, invalid = true,"), Weakened),
        (unique, &unique.replace("unique = true,", ""), Weakened),
    ]);
}

#[test]
fn a_plain_index_is_safe_if_every_row_fits_it() {
    let index = |sql: &str| format!("index.i = {{ sql = '{sql}' }}");
    assert_each(&[
        ("", &index("USING btree(id DESC) WHERE (body IS NULL)"), PlainIndex),
        ("", &index("USING hash(body)"), PlainIndex),
        ("", &index("USING btree(body)"), IndexMayRefuse),
        ("", &index("USING btree(((1 / id)))"), IndexMayRefuse),
        (&index("USING btree(id)"), "", Slower),
        (&index("USING btree(id)"), &index("USING brin(id)"), Slower),
    ]);
}

#[test]
fn a_column_may_be_widened_or_constrained_but_not_otherwise_changed() {
    let column = |rest: &str| format!("column.c = {{ {rest} }}");
    let (short, long) = (column("type = 'character varying(4)'"), column("type = 'text'"));
    let check = |operand: &str| format!("\nconstraint.k = {{ sql = 'CHECK ((length({operand}) > 1))' }}");
    assert_each(&[
        (&(short.clone() + &check("(c)::text")), &(long.clone() + &check("c")), Wider),
        (&long, &column("type = 'text', not_null = true"), ConstrainsOldColumns),
        (&long, &short, Redefined),
        (&long, &column("type = 'text', default = \"'x'::text\""), Redefined),
        (&column("type = 'text', not_null = true"), &long, Weakened),
    ]);
}

#[test]
fn a_new_object_must_leave_old_statements_alone() {
    let function = "[objects.function.'s.f(integer)']\n";
    let trigger = |timing: &str| format!("trigger.g = {{ sql = 'CREATE TRIGGER g {timing} INSERT ON s.t' }}");
    assert_each(&[
        ("", &format!("[objects.table.'s.u']\n{}", trigger("BEFORE")), Unused),
        (function, &format!("{function}[objects.function.'s.ff(text)']"), Unused),
        ("", &trigger("AFTER"), AfterTrigger),
        ("", "[objects.table.'s.u']\nconstraint.k = { sql = 'FOREIGN KEY (id) REFERENCES s.t(id)' }", BlocksChanges),
        (function, &format!("{function}[objects.type.'s.e']\n[objects.function.'s.f(s.e)']"), AmbiguousCall),
        ("", &trigger("BEFORE"), ChangesStatements),
        (function, &format!("{function}[objects.function.'s.f(text)']"), Overload),
        (function, &format!("{function}[objects.domain.'s.d']\n[objects.function.'s.f(s.d)']"), Overload),
        (function, &format!("{function}[objects.domain.'s.f']"), Overload),
        ("", "[objects.function.'s.lower(integer)']\noverloads_built_in = true", Overload),
    ]);
}

#[test]
fn a_column_that_becomes_text_may_lead_a_call_to_another_overload() {
    let takes_varchar = "[objects.function.'s.f(character varying)']\n";
    let both = &format!("{takes_varchar}[objects.function.'s.f(text)']");
    for (routines, wider, expected) in [
        (both.as_str(), "text", Overload),
        (both, "character varying(20)", Wider),
        (takes_varchar, "text", Wider),
        ("[objects.function.'s.f(integer)']\n[objects.function.'s.f(text)']", "text", Wider),
        ("[objects.function.'s.lower(character varying)']\noverloads_built_in = true", "text", Overload),
    ] {
        let [old, new] =
            ["character varying(10)", wider].map(|it| format!("column.c = {{ type = '{it}' }}\n{routines}"));
        assert_eq!(consequence(&old, &new), expected, "{new}");
    }
}

#[test]
fn a_replica_identity_may_be_widened() {
    let keys =
        "\nconstraint.k = { sql = 'PRIMARY KEY (id)' }\nindex.both = { unique = true, sql = 'USING btree(body, id)' }";
    let identity = |identity: &str| format!("replica_identity = '{identity}'{keys}");
    assert_each(&[
        (keys, &identity("full"), SameResults),
        (keys, &identity("index both"), SameResults),
        (&identity("index both"), keys, Redefined),
        (keys, &identity("nothing"), Redefined),
    ]);
}

#[test]
fn labels_and_children_may_be_added() {
    let labels = |labels: &str| format!("[objects.type.'s.e']\nlabels = [{labels}]");
    assert_each(&[
        (&labels("'a', 'c'"), &labels("'a', 'b', 'c'"), NewLabel),
        (&labels("'a', 'c'"), &labels("'c', 'a', 'b'"), Redefined),
        ("", "inherited_by = ['x.c']", Children),
        ("", "inherited_by = ['x.c']\nchildren_without_keys = ['x.c']", ChildLacksKeys),
    ]);
}

#[test]
fn a_new_policy_is_safe_only_for_roles_that_the_build_does_not_run_as() {
    let profile = "\n[profiles.runtime]\nrole = 'app'\n";
    let policy = |role: &str| format!("policy.p = {{ roles = ['{role}'] }}");
    let view = |policies: &str| format!("\n[owners.view.'s.v']\npolicies.'s.t' = [{policies}]{profile}");
    assert_each(&[
        (profile, &(policy("role other") + profile), OthersPolicy),
        (profile, &(policy("public") + profile), ChangesRows),
        (profile, &(policy("role other") + profile + "privileges.policy.'s.t.p' = ['APPLIES']"), ChangesRows),
        (&view(""), &(policy("role other") + &view("'p'")), ChangesRows),
        ("", &policy("role other"), ChangesRows),
    ]);
}
