use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use super::*;
use crate::{
    audit::{
        access::SecurableIndex,
        testing::{TestDatabase, described, report, terms},
    },
    model::{
        Action, Route,
        verdict::{Check, Finding},
    },
};

/// The profile `runtime`, played by `app`, with these privileges.
fn profile(privileges: &str) -> String {
    format!("[profiles.runtime]\nrole = 'app'\n[profiles.runtime.privileges]\n{privileges}")
}

fn findings(database: &TestDatabase, contracts: &[&str], role: &str) -> Vec<String> {
    described(&report(&database.auditor(), &terms(contracts), Some(role), Check::Role))
}

#[test]
fn a_role_must_have_its_profile_and_no_more() {
    let contract = profile("table.'s.t' = ['SELECT', 'INSERT WITH GRANT OPTION', 'UPDATE', 'TRIGGER']");
    let mut database = TestDatabase::new();
    database.join("app", "switched").inherit = false;
    for (privilege, to) in [("SELECT", "app"), ("INSERT", "app"), ("UPDATE", "switched"), ("DELETE", "PUBLIC")] {
        database.grant(privilege, "table s.t", to);
    }
    assert_eq!(
        findings(&database, &[&contract], "app"),
        [
            "privilege_missing INSERT WITH GRANT OPTION on table s.t for app: no grant option",
            "privilege_missing TRIGGER on table s.t for app",
            "privilege_missing UPDATE on table s.t for app: held only after SET ROLE",
            "privilege_extra DELETE on table s.t for app: held through PUBLIC",
        ]
    );
}

#[test]
fn a_served_build_may_have_what_either_profile_has_and_must_have_what_both_have() {
    let (old, new) = (profile("table.'s.t' = ['SELECT', 'INSERT']"), profile("table.'s.t' = ['SELECT', 'DELETE']"));
    let mut database = TestDatabase::new();
    database.grant("DELETE", "table s.t", "app");
    assert_eq!(findings(&database, &[&old, &new], "app"), ["privilege_missing SELECT on table s.t for app"]);
}

#[test]
fn a_superuser_is_reported_without_its_privileges() {
    let mut database = TestDatabase::new();
    database.role("root").attributes.push(RoleAttribute::Superuser);
    database.join("app", "root").inherit = false;
    database.grant("DELETE", "table s.t", "root");
    assert_eq!(
        findings(&database, &[&profile("")], "app"),
        ["role_attribute SUPERUSER for app: held through the role root"]
    );
}

#[test]
fn ownership_and_bypassrls_need_an_exception() {
    let mut database = TestDatabase::new();
    database.role("app").attributes.push(RoleAttribute::BypassRls);
    database.grant("SELECT", "table s.t", "app");
    database.give("table s.t", "app");
    assert_eq!(
        findings(&database, &[&profile("")], "app"),
        ["role_owns table s.t for app: held directly", "role_attribute BYPASSRLS for app: held directly"]
    );
    let excepted =
        profile("table.'s.t' = ['SELECT']").replace("'app'", "'app'\nexceptions = ['ownership', 'bypassrls']");
    assert_eq!(findings(&database, &[&excepted], "app"), [""; 0]);
}

#[test]
fn a_partition_may_grant_what_its_table_does() {
    let mut database = TestDatabase::new();
    database.grant("SELECT", "table s.t", "app");
    database.grant("SELECT", "table s.t_1", "app");
    database.grant("DELETE", "table s.t_1", "app").route =
        Route::Partition { root: "s.t".to_owned(), root_schema: "s".to_owned() };
    let contract = profile("table.'s.t' = ['SELECT']");
    assert_eq!(findings(&database, &[&contract], "app"), ["privilege_extra DELETE on table s.t_1 for app"]);
}

#[test]
fn maintain_is_required_only_where_it_exists() {
    let (mut database, contract) = (TestDatabase::new(), profile("table.'s.t' = ['MAINTAIN']"));
    assert_eq!(findings(&database, &[&contract], "app"), ["privilege_missing MAINTAIN on table s.t for app"]);
    database.major = 16;
    assert_eq!(findings(&database, &[&contract], "app"), [""; 0]);
}

#[test]
fn what_grant_all_gave_on_16_is_enough_after_an_upgrade() {
    let all = Action::ON_TABLES.map(|action| action.to_string());
    let mut database = TestDatabase::new();
    for action in &all {
        database.grant(action, "table s.t", "app");
    }
    let contract = profile(&format!("table.'s.t' = ['MAINTAIN', '{}']", all.join("', '")));
    assert_eq!(findings(&database, &[&contract], "app"), [""; 0]);

    let mut from_17 = crate::audit::testing::contract(&contract);
    from_17.postgresql.min = 17;
    let found = described(&report(&database.auditor(), &Terms::of(from_17).into(), None, Check::Role));
    assert_eq!(found, ["privilege_missing MAINTAIN on table s.t for app"]);
}

#[test]
fn a_role_must_exist_log_in_and_be_able_to_write_if_its_profile_does() {
    let mut database = TestDatabase::new();
    database.role("app").login_obstacles.push(LoginObstacle::PasswordExpired);
    database.securable("database current").grants = [].into();
    database.set("app", Setting::DefaultTransactionReadOnly, "t");
    let cannot_log_in = "role_cannot_log_in role app: an expired password, no CONNECT";
    assert_eq!(findings(&database, &[&profile("")], "app"), [cannot_log_in]);
    assert_eq!(findings(&database, &[&profile("")], "nobody"), ["role_missing role nobody"]);

    database.grant("INSERT", "table s.t", "app");
    assert_eq!(
        findings(&database, &[&profile("table.'s.t' = ['INSERT']")], "app"),
        [cannot_log_in, "role_setting default_transaction_read_only for app: on"]
    );
}

#[test]
fn replicas_with_the_same_groups_and_the_same_grants_of_their_own_share_one_comparison() {
    let (mut database, terms) = (TestDatabase::new(), terms(&[&profile("")]));
    let replicas: Vec<String> = (0..100).map(|number| format!("replica_{number}")).collect();
    for replica in &replicas {
        database.join(replica, "app");
        database.grant("SELECT", "table s.t", replica);
    }
    let contents = database.contents();
    let catalog = contents.catalog.clone().unwrap();
    let lookup = Lookup { catalog: &catalog, index: &SecurableIndex::of(&catalog.authority) };
    let mut checker = RoleChecker::new(&contents, lookup, &terms, false);
    let indexed = Indexed { contents: &contents, lookup, direct: &DirectRights::of(&catalog.authority) };
    for replica in &replicas {
        let result = checker.check(indexed, &Question::new(terms.clone(), Some(replica), None));
        let finding = Finding::from(result.failed[0].clone());
        assert_eq!((finding.object, &*finding.found), (format!("SELECT on table s.t for {replica}"), "held directly"));
    }
    assert_eq!(checker.comparisons.len(), 1);
}

const ROLES: [&str; 6] = ["app", "one", "two", "three", "four", "pg_monitor"];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(39), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_role_gets_the_same_report_whichever_roles_were_audited_before_it(
        steps in vec((0..7, select(&ROLES[..]), select(&ROLES[..]), select(&["table s.a", "table s.b"][..])), 0..8),
    ) {
        let (mut database, terms) = (TestDatabase::new(), terms(&[&profile("table.'s.a' = ['SELECT']")]));
        for role in ROLES {
            database.role(role);
        }
        for (step, role, other, table) in steps {
            match step {
                0 => { database.join(role, other); }
                1 => database.join(role, other).inherit = false,
                2 => database.join(role, other).admin = true,
                3 => { database.grant("SELECT", table, role); database.grant("SELECT", table, other); }
                4 => database.give(table, role),
                5 => database.set(role, Setting::Role, other),
                _ => database.role(role).attributes.push(RoleAttribute::Superuser),
            }
        }
        let shared = database.auditor();
        for role in ROLES.map(Some) {
            prop_assert_eq!(report(&shared, &terms, role, Check::Role), report(&database.auditor(), &terms, role, Check::Role));
        }
    }
}
