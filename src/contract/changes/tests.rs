use super::*;
use crate::contract::tests::of_format_2;

fn of_format_1(rest: &str) -> Contract {
    format!("format = 1\nname = 'a'\nversion = '1'\npostgresql = {{ min = 16, max = 18 }}\nschemas = ['s']\n{rest}")
        .parse()
        .unwrap()
}

fn consequences(old: &Contract, new: &Contract) -> Vec<(String, Consequence)> {
    changes(old, new).into_iter().map(|change| (change.item.to_string(), change.consequence)).collect()
}

#[test]
fn a_migration_may_be_added_but_only_a_head_may_be_replaced() {
    let history =
        |tool, rows| of_format_1(&format!("[history]\ntool = '{tool}'\ntable = 's.h'\nmigrations = [{rows}]"));
    for (tool, old, new, expected) in [
        ("sqlx", "{ id = '1' }", "{ id = '1' }, { id = '2' }", Consequence::NewMigration),
        ("sqlx", "{ id = '1' }", "{ id = '2' }", Consequence::Behind),
        ("sqlx", "{ id = '1' }", "{ id = '1', checksums = ['x'] }", Consequence::OtherHistory),
        ("golang-migrate", "{ id = '9' }", "{ id = '10' }", Consequence::NewMigration),
        ("golang-migrate", "{ id = '10' }", "{ id = '9' }", Consequence::Behind),
    ] {
        let all = consequences(&history(tool, old), &history(tool, new));
        assert_eq!(Consequence::gravest(all.into_iter().map(|(_, it)| it)), Some(expected), "{old} to {new}");
    }
}

#[test]
fn losing_only_the_grant_option_is_one_change_under_the_name_that_accept_takes() {
    let profile =
        |held| of_format_1(&format!("[profiles.runtime]\nrole = 'app'\nprivileges.foreign_server.x = ['{held}']"));
    let lost = ("USAGE WITH GRANT OPTION on foreign server x for runtime".to_owned(), Consequence::Revoked);
    assert_eq!(consequences(&profile("USAGE WITH GRANT OPTION"), &profile("USAGE")), [lost]);
}

#[test]
fn accepting_a_table_accepts_its_sequence_and_the_privileges_on_both() {
    let profile = "[profiles.runtime]\nrole = 'app'\n";
    let old = of_format_2(&format!(
        "[objects.table.'s.t']\ncolumn.id = {{ type = 'integer' }}\n[objects.sequence.'s.q']\nowned_by = 's.t.id'\n{profile}
         privileges.table.'s.t' = ['SELECT']\nprivileges.column.'s.t.id' = ['UPDATE']\nprivileges.sequence.'s.q' = ['USAGE']"
    ));
    let all = changes(&old, &of_format_2(profile));
    assert_eq!(all.len(), 5);
    assert!(all.iter().all(|change| change.names().any(|name| name == "table s.t")), "{all:#?}");
}

#[test]
fn what_format_1_cannot_record_is_no_change_from_it() {
    let shared = "[objects.function.'s.f()']\nbody = 'a'\n";
    let more = "body_with_line_feeds = 'b'\n[dependencies.type.'x.e']\n[extensions]\ncitext = '1.6'
        [each_partition]\n's.t' = [{ form = 'trigger', sql = 'CREATE TRIGGER BEFORE INSERT' }]";
    let new = of_format_2(&format!("encoding = 'UTF8'\n{shared}{more}"));
    assert_eq!(consequences(&of_format_1(shared), &new), []);
    assert_eq!(consequences(&of_format_2(shared), &new).len(), 4);
}

#[test]
fn what_format_2_adds_is_classed_as_the_audit_classes_it() {
    let (table, profile) = ("[objects.table.'s.t']\n", "[profiles.runtime]\nrole = 'app'\n");
    for (old, new, expected) in [
        (
            "[dependencies.function.'x.f()']\nbody = 'a'",
            "[dependencies.function.'x.f()']\nbody = 'b'",
            Consequence::Redefined,
        ),
        ("[dependencies.function.'x.f()']", "", Consequence::AuditOnly),
        ("[owners.function.'s.f()']\nevery_table = true", "[owners.function.'s.f()']", Consequence::OwnerMayLack),
        ("[owners.view.'s.v']\nprivileges.table.'s.t' = ['SELECT']", "[owners.view.'s.v']", Consequence::Revoked),
        ("", "closes = ['a@1']", Consequence::Closed),
        ("[partitions]\n's.t' = { default = true }", "[partitions]\n's.t' = {}", Consequence::NoDefaultPartition),
        ("[partitions]\n's.t' = {}", "", Consequence::NoPartition),
        ("[extensions]\nx = '1.10'", "[extensions]\nx = '1.9'", Consequence::OlderExtension),
        (&format!("{profile}search_path = ['s']"), profile, Consequence::NameLeadsElsewhere),
        (profile, &format!("{profile}unpublishable = ['s.t']"), Consequence::NoReplicaIdentity),
    ] {
        let [old, new] = [old, new].map(|rest| of_format_2(&format!("{rest}\n{table}")));
        assert_eq!(Vec::from_iter(consequences(&old, &new).into_iter().map(|(_, it)| it)), [expected]);
    }
}
