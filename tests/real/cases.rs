//! The case files in `tests/data`, whose README explains them.

use std::time::Duration;

use serde::Deserialize;

use crate::lab::{Postgres, Shop};

const DRIFT: &str = include_str!("../data/drift.toml");
const HARMLESS: &str = include_str!("../data/harmless.toml");
const KINDS: &str = include_str!("../data/kinds.toml");
const ROUTES: &str = include_str!("../data/routes.toml");
pub const ZOO: &str = include_str!("../data/zoo.sql");

#[derive(Deserialize)]
struct File {
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    expect: String,
    sql: Option<String>,
    hold: Option<String>,
    waiting: Option<String>,
    meanwhile: Option<String>,
    undo: Option<String>,
    #[serde(default)]
    restores: u32,
    seconds: Option<u64>,
    #[serde(default)]
    live_only: bool,
}

impl Case {
    /// Looks while the change is made, or still under way.
    fn applied<T>(&self, server: &Postgres, look: impl FnOnce() -> T) -> T {
        let in_shop = |sql: &String| format!("SET search_path = shop; {sql};");
        self.sql.iter().for_each(|sql| drop(server.sql(&in_shop(sql))));
        let holder = self.hold.as_ref().map(|sql| server.hold(&in_shop(sql)));
        let waiter = self.waiting.as_ref().map(|sql| {
            let mut session = server.session("postgres", "shop");
            session.send(&in_shop(sql));
            server.wait_for(
                "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND usename = 'postgres')",
            );
            session
        });
        self.meanwhile.iter().for_each(|sql| drop(server.sql(&in_shop(sql))));
        let seen = look();
        holder.into_iter().chain(waiter).for_each(|mut session| drop(session.finish().succeeded()));
        self.undo.iter().for_each(|sql| drop(server.sql(sql)));
        seen
    }

    fn checked(&self, shop: &Shop) -> Option<String> {
        (!self.live_only).then(|| self.applied(&shop.server, || shop.check().code()))
    }

    fn watched(&self, shop: &Shop) -> Option<String> {
        let gate = shop.serve("");
        // The change must be noticed for itself, and not because it is the first commit that the server has seen.
        shop.server.sql("SELECT pg_current_xact_id()");
        gate.assert_never_closes_within(Duration::ZERO);
        Some(self.applied(&shop.server, || {
            // A closing must rest on the first observation that begins after the change.
            let calm = if self.expect == "ready" {
                self.seconds.map_or(Duration::from_millis(500), Duration::from_secs)
            } else {
                Duration::ZERO
            };
            let outcome = gate.outcome_after(calm);
            if self.expect != "ready" && outcome != "ready" && outcome != self.expect {
                // A change in several commits can fail a later gate first.
                gate.wait_for(&self.expect);
                return self.expect.clone();
            }
            outcome
        }))
    }
}

fn run(shop: &Shop, files: &[&str], observe: fn(&Case, &Shop) -> Option<String>) {
    let mut failures = Vec::new();
    for case in files.iter().flat_map(|file| toml::from_str::<File>(file).unwrap().case) {
        println!("{}", case.name);
        shop.server.reset_to("pristine");
        (0..case.restores).for_each(|_| shop.server.dump_and_restore());
        let wrong = observe(&case, shop).filter(|got| *got != case.expect);
        failures.extend(wrong.map(|got| format!("{}: expected {}, got {got}", case.name, case.expect)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn check_judges_drift_and_routine_work() {
    run(&Shop::new(), &[DRIFT, HARMLESS], Case::checked);
}

#[test]
fn check_judges_them_by_a_contract_from_another_major() {
    let other = Shop::on(Postgres::of("READYGATE_TEST_OTHER_PG"), "");
    run(&Shop { contract: other.contract.clone(), ..Shop::new() }, &[DRIFT, HARMLESS], Case::checked);
}

#[test]
fn check_judges_every_kind_of_object() {
    run(&Shop::on(Postgres::new(), ZOO), &[KINDS], Case::checked);
}

#[test]
fn check_judges_every_route_to_a_privilege() {
    run(&Shop::new(), &[ROUTES], Case::checked);
}

#[test]
fn serve_closes_on_drift() {
    run(&Shop::new(), &[DRIFT], Case::watched);
}

#[test]
fn serve_stays_open_through_routine_work() {
    run(&Shop::new(), &[HARMLESS], Case::watched);
}

#[test]
fn serve_notices_every_kind_of_object() {
    run(&Shop::on(Postgres::new(), ZOO), &[KINDS], Case::watched);
}

#[test]
fn serve_notices_every_route_to_a_privilege() {
    run(&Shop::new(), &[ROUTES], Case::watched);
}
