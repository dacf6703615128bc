use crate::{
    audit::testing::{TestDatabase, described, report, terms},
    model::{
        ObjectKind, Partition, ReadErrorKind,
        verdict::{Check, CheckReport, Outcome},
    },
};

const TABLE: &str = "[objects.table.'s.t']\ncolumn.id = { type = 'integer', not_null = true }\n";

/// [`TABLE`], with more lines after it.
fn table(more: &str) -> String {
    format!("{TABLE}{more}")
}

fn check(database: &TestDatabase, contracts: &[&str]) -> CheckReport {
    report(&database.auditor(), &terms(contracts), None, Check::Schema)
}

fn findings(objects: &str, contracts: &[&str]) -> Vec<String> {
    described(&check(&TestDatabase::with_objects(objects), contracts))
}

#[test]
fn a_missing_or_extra_object_is_one_finding_whatever_its_parts() {
    assert_eq!(findings(TABLE, &[TABLE]), [""; 0]);
    assert_eq!(
        findings(&TABLE.replace("'s.t'", "'s.u'"), &[TABLE]),
        ["object_missing table s.t", "object_extra table s.u"]
    );
}

#[test]
fn a_changed_expression_is_described_without_its_text() {
    let column = |default| table(&format!("column.note = {{ type = 'text', default = \"'{default}'::text\" }}"));
    let report = check(&TestDatabase::with_objects(&column("secret")), &[&column("plain")]);
    assert_eq!(described(&report), ["object_changed column s.t.note: another default"]);
    assert_eq!(report.findings[0].definitions[0].database, "'secret'::text");
}

#[test]
fn an_ignored_table_takes_its_sequence_with_it() {
    let more =
        "[objects.table.'s.tmp_1']\n[objects.sequence.'s.q']\nowned_by = 's.tmp_1.id'\n[objects.sequence.'s.free']";
    let contract = format!("ignore = ['table s.tmp_*']\n{TABLE}");
    assert_eq!(findings(&table(more), &[&contract]), ["object_extra sequence s.free"]);
}

#[test]
fn a_renamed_alternative_needs_one_of_its_two_names() {
    let index = |name| format!("index.{name} = {{ sql = 'USING btree(id)' }}\n");
    let alternative =
        "[[alternatives]]\nitem = 'index s.t.new'\nnamed = 'index s.t.old'\nmay_be = { sql = 'USING btree(id)' }";
    let contract = table(&(index("new") + alternative));
    assert_eq!(findings(&table(&index("old")), &[&contract]), [""; 0]);
    assert_eq!(findings(TABLE, &[&contract]), ["object_missing index s.t.new"]);
    assert_eq!(findings(&table(&(index("new") + &index("old"))), &[&contract]), ["object_extra index s.t.old"]);
}

#[test]
fn a_served_build_bears_each_step_towards_its_successor_and_nothing_else() {
    let new = table(
        "column.code = { type = 'text', not_null = true, default = 'x' }
         constraint.key = { sql = 'UNIQUE (code)' }
         constraint.rule = { sql = 'CHECK ((id > 0))' }",
    );
    for (step, expected) in [
        ("column.code = { type = 'text' }", None),
        ("column.code = { type = 'text', not_null = true }", Some("object_extra column s.t.code")),
        ("constraint.rule = { sql = 'CHECK ((id > 0)) NOT VALID' }", None),
        ("constraint.rule = { sql = 'CHECK ((id > 1))' }", Some("object_extra constraint s.t.rule")),
        ("index.key = { unique = true, invalid = true, sql = 'USING btree(code)' }", None),
        ("index.key = { unique = true, sql = 'USING btree(id)' }", Some("object_extra index s.t.key")),
    ] {
        assert_eq!(findings(&table(step), &[TABLE, &new]), Vec::from_iter(expected), "{step}");
        assert_eq!(findings(&table(step), &[TABLE]).len(), 1, "{step}");
    }
}

#[test]
fn a_policy_names_a_profile_whichever_role_plays_it() {
    let policy = |role| table(&format!("policy.own = {{ roles = ['{role}'] }}\n"));
    let terms = terms(&[&(policy("profile runtime") + "[profiles.runtime]\nrole = 'app'")]);
    let auditor = TestDatabase::with_objects(&policy("role stand_in")).auditor();
    let outcomes = ["app", "stand_in", "other"].map(|role| report(&auditor, &terms, Some(role), Check::Schema).outcome);
    assert_eq!(outcomes, [Outcome::Failed, Outcome::Passed, Outcome::Failed]);
}

#[test]
fn a_schema_whose_texts_could_not_be_read_can_fail_but_not_pass() {
    let contract = table("constraint.rule = { sql = 'CHECK ((id > 0))' }");
    for (objects, outcome) in [(table("constraint.rule = {}"), Outcome::Undecided), (table(""), Outcome::Failed)] {
        let mut database = TestDatabase::with_objects(&objects);
        database.schema.unread.insert((ObjectKind::Table, "s.t".to_owned()), ReadErrorKind::LockHeld.into());
        assert_eq!(check(&database, &[&contract]).outcome, outcome);
    }
}

#[test]
fn a_view_that_is_still_being_printed_holds_up_only_the_builds_that_know_it() {
    let (old, new) = (table("constraint.rule = { sql = 'CHECK (true)' }"), "[objects.view.'s.v']\nsql = 'SELECT 1'");
    let new = format!("{old}\n{new}");
    let with_unread_view = |objects: &str| {
        let mut database = TestDatabase::with_objects(&format!("{objects}\n[objects.view.'s.v']"));
        database.schema.unread.insert((ObjectKind::View, "s.v".to_owned()), ReadErrorKind::StillPrinting.into());
        database
    };
    assert_eq!(check(&with_unread_view(&old), &[&old, &new]).outcome, Outcome::Passed);
    assert_eq!(check(&with_unread_view(&old), &[&new]).outcome, Outcome::Undecided);
    assert_eq!(check(&with_unread_view(&old), &[&old]).outcome, Outcome::Failed);
    assert_eq!(check(&with_unread_view(&table("constraint.rule = {}")), &[&old, &new]).outcome, Outcome::Failed);
}

#[test]
fn a_partition_that_lacks_what_each_must_have_fails_unless_it_could_not_be_read() {
    let contract =
        table("partition_by = 'LIST (id)'\n[each_partition]\n's.t' = [{ form = 'index', sql = 'USING btree(id)' }]");
    for (unread, outcome) in [(false, Outcome::Failed), (true, Outcome::Undecided)] {
        let mut database = TestDatabase::with_objects(&contract);
        let leaf = Partition { is_leaf: true, unread, ..Partition::default() };
        database.schema.partitions.insert("s.t".to_owned(), [("s.t_1".to_owned(), leaf)].into());
        let report = check(&database, &[&contract]);
        assert_eq!((report.outcome, described(&report)), (outcome, vec!["partition_lacks table s.t_1".to_owned()]));
    }
}
