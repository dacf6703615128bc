use super::*;
use crate::{audit::testing::TestDatabase, model::Setting};

/// What `app` can do in `s`. A privilege is in brackets if it needs SET ROLE.
fn held(database: &TestDatabase, ignored: &[&str]) -> Vec<String> {
    let authority = database.authority();
    let reach = Reach::of(authority.roles.named("app").unwrap(), &authority);
    let ignored = Ignored { objects: ignored.iter().map(|name| name.to_string()).collect(), ..Ignored::default() };
    let describe = |((target, action), holding): ((Target, Action), Holding)| {
        let text = format!("{} on {target}", Privilege { action, grantable: holding.grantable });
        if holding.at_hand { text } else { format!("({text})") }
    };
    Effective::of(&reach, &["s".to_owned()].into(), &ignored).holdings.into_iter().map(describe).collect()
}

#[test]
fn a_role_holds_what_it_public_and_its_groups_at_any_depth_were_granted() {
    let mut database = TestDatabase::new();
    database.join("app", "near");
    database.join("near", "far");
    for (privilege, to) in [("SELECT", "app"), ("INSERT", "PUBLIC"), ("UPDATE", "far"), ("DELETE", "stranger")] {
        database.grant(privilege, "table s.t", to);
    }
    database.grant("SELECT", "table elsewhere.t", "app");
    assert_eq!(held(&database, &[]), ["SELECT on table s.t", "INSERT on table s.t", "UPDATE on table s.t"]);
}

#[test]
fn a_group_that_is_not_inherited_is_at_hand_only_if_sessions_start_as_it() {
    let mut database = TestDatabase::new();
    database.join("app", "group").inherit = false;
    database.grant("SELECT", "table s.t", "app");
    database.grant("DELETE", "table s.t", "group");
    assert_eq!(held(&database, &[]), ["SELECT on table s.t", "(DELETE on table s.t)"]);
    database.set("app", Setting::Role, "group");
    assert_eq!(held(&database, &[]), ["(SELECT on table s.t)", "DELETE on table s.t"]);
}

#[test]
fn the_admin_of_a_group_can_pass_on_all_that_it_holds_but_not_what_public_does() {
    let mut database = TestDatabase::new();
    database.join("app", "group").admin = true;
    database.grant("SELECT", "table s.t", "group");
    database.grant("INSERT", "table s.t", "PUBLIC");
    assert_eq!(held(&database, &[]), ["SELECT WITH GRANT OPTION on table s.t", "INSERT on table s.t"]);
}

#[test]
fn a_grant_on_a_column_counts_only_if_it_adds_to_that_on_the_table() {
    let mut database = TestDatabase::new();
    database.grant("SELECT", "table s.t", "app");
    database.grant("SELECT", "column s.t.a", "app");
    database.grant("SELECT WITH GRANT OPTION", "column s.t.b", "app");
    assert_eq!(held(&database, &[]), ["SELECT on table s.t", "SELECT WITH GRANT OPTION on column s.t.b"]);
}

#[test]
fn a_way_in_from_another_schema_counts_once_the_role_can_name_it_and_unless_it_owns_it() {
    let mut database = TestDatabase::new();
    database.grant("UPDATE", "table other.view", "app").route = Route::Indirect { reaches: "s".to_owned() };
    database.grant("EXECUTE", "routine other.f()", "PUBLIC").route = Route::Definer;
    database.grant("SELECT", "table other.parent", "app");
    database.grant("DELETE", "table other.parent", "app").route = Route::Cascade { reaches: "s".to_owned() };
    assert_eq!(held(&database, &[]), [""; 0]);

    database.grant("USAGE", "schema other", "app");
    let [cascade, view, definer] =
        ["DELETE on table other.parent", "UPDATE on table other.view", "EXECUTE on routine other.f()"];
    assert_eq!(held(&database, &[]), [cascade, view, definer]);
    database.give("routine other.f()", "app");
    assert_eq!(held(&database, &[]), [cascade, view]);
}

#[test]
fn an_ignored_object_is_left_out_unless_it_leads_to_others() {
    let mut database = TestDatabase::new();
    database.grant("USAGE", "schema s", "app");
    database.grant("SELECT", "table s.scratch", "app");
    database.grant("DELETE", "table s.view", "app").route = Route::Indirect { reaches: "s".to_owned() };
    assert_eq!(held(&database, &["s", "s.scratch", "s.view"]), ["USAGE on schema s", "DELETE on table s.view"]);
}

#[test]
fn a_predefined_role_is_a_privilege_unless_it_leads_to_superuser() {
    let mut database = TestDatabase::new();
    for group in ["pg_monitor", "pg_read_server_files", "pg_database_owner"] {
        database.join("app", group);
    }
    assert_eq!(held(&database, &[]), ["MEMBER on role pg_monitor"]);
}
