//! A server that has been running all along must say what a fresh look says, whatever changed and however it was committed.

use std::{
    env,
    thread::sleep,
    time::{Duration, Instant},
};

use fastrand::Rng;
use readygate::{
    model::Scope,
    postgres::{HostReport, Observer, PostgresHost, addresses},
};
use serde_json::Value;

use crate::{
    cases::ZOO,
    lab::{Gate, Postgres, Proxy, Running, Shop, Tripwire, USE_UP_OIDS, statement_in},
};

/// The queries of a reading, in the order in which they are sent.
const QUERIES: [&str; 10] = [
    "catalog/sql/names.sql",
    "catalog/relations/read.sql",
    "catalog/objects/read.sql",
    "catalog/columns/read.sql",
    "catalog/grants/relations.sql",
    "catalog/sql/dependencies.sql",
    "catalog/routes/read.sql",
    "catalog/publications/read.sql",
    "catalog/sql/closure.sql",
    "catalog/sql/deparse.sql",
];

/// Far less than the time to the next full reading, which would mend any disagreement.
const AGREES_WITHIN: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy)]
struct Change {
    sql: &'static str,
    undo: &'static str,
}

fn changes() -> Vec<Change> {
    let pairs = include_str!("../data/changes.sql").lines().filter_map(|line| line.split_once(" -- "));
    pairs.map(|(sql, undo)| Change { sql, undo }).collect()
}

fn shop() -> Shop {
    let server = Postgres::new();
    server.configure("max_prepared_transactions = 1");
    server.tool("pg_ctl", "restart -D data -l log");
    let outside = include_str!("../data/outside.sql").replace(";\n", &format!("; {USE_UP_OIDS};\n"));
    Shop::on(server, &format!("{ZOO}{outside}"))
}

#[derive(Debug, Clone, Copy)]
enum Commit {
    Plainly,
    /// After a transaction that began later has committed, and has been seen.
    Late,
    InSubtransaction,
    InTwoPhases,
    /// Just before one of the queries of a reading.
    InsideReading,
    /// The same, then undone before a later query, and then made again.
    BackAndForth,
}

struct Run {
    shop: Shop,
    proxy: Proxy,
    gate: Gate,
    session: Running,
    random: Rng,
    /// How many commits landed inside a reading.
    tripped: usize,
}

impl Run {
    fn new(seed: u64) -> Self {
        let shop = shop();
        let proxy = Proxy::to(&shop.server.address());
        // A short lease makes for short rests. What is compared is the latest audit, on which the lease has no bearing.
        let gate = shop.serve_through(std::slice::from_ref(&proxy.address), "--lease 1s");
        let mut session = shop.server.session("postgres", "shop");
        session.send("\\set ON_ERROR_STOP off\nSET search_path = shop;");
        Self { shop, proxy, gate, session, random: Rng::with_seed(seed), tripped: 0 }
    }

    /// Whether the statements, sent as one, succeeded.
    fn sql(&mut self, sql: &str) -> bool {
        self.session.send(&format!("{};\n\\echo failed: :ERROR", sql.replace(';', "\\;")));
        loop {
            if let Some(failed) = self.session.line().strip_prefix("failed: ") {
                return failed == "false";
            }
        }
    }

    #[track_caller]
    fn must(&mut self, sql: &str) {
        assert!(self.sql(sql), "{sql}\n{}", self.session.stderr());
    }

    /// Waits until the server has sent another probe, and so has dealt with what the one before saw.
    fn let_it_look(&self) {
        assert!(self.proxy.tripwire(statement_in("poll/sql/server.sql"), 1).is_reached_within(AGREES_WITHIN));
    }

    /// Commits `sql` while a reading waits to send one of its queries, or plainly if no reading gets that far.
    fn commit_at(&mut self, tripwire: Tripwire, sql: &str) -> Tripwire {
        self.tripped += usize::from(tripwire.is_reached_within(Duration::from_millis(600)));
        self.must(sql);
        tripwire
    }

    fn any_tripwire(&mut self) -> Tripwire {
        // The second time that a query is sent, it is usually for the second reading.
        self.proxy.tripwire(statement_in(self.random.choice(QUERIES).unwrap()), self.random.usize(..2))
    }

    fn commit(&mut self, Change { sql, undo }: Change, how: Commit) {
        match how {
            Commit::Plainly => self.must(sql),
            Commit::Late => {
                self.must(&format!("BEGIN; {sql}"));
                self.shop.server.admin("SELECT pg_current_xact_id()");
                self.let_it_look();
                self.must("COMMIT");
            }
            Commit::InSubtransaction => self.must(&format!(
                "BEGIN; SAVEPOINT kept; {sql}; RELEASE kept; SAVEPOINT dropped; {undo}; ROLLBACK TO dropped; COMMIT"
            )),
            Commit::InTwoPhases => {
                self.must(&format!("BEGIN; {sql}; PREPARE TRANSACTION 'change'"));
                self.let_it_look();
                self.must("COMMIT PREPARED 'change'");
            }
            Commit::InsideReading | Commit::BackAndForth => {
                let tripwire = self.any_tripwire();
                // This writes the very rows that the change will, and so has them read.
                self.must(&format!("{sql}; {undo}"));
                let reached = self.commit_at(tripwire, sql);
                if let Commit::BackAndForth = how {
                    let next = self.any_tripwire();
                    drop(reached);
                    drop(self.commit_at(next, undo));
                    self.must(sql);
                }
            }
        }
    }

    #[track_caller]
    fn assert_agreement(&self, story: &str) {
        let gates = |explanation: Value| -> Vec<Value> {
            let gates = explanation["gates"].as_array().unwrap().iter();
            // Only a fresh look shows the texts of expressions.
            let brief = |finding: &Value| {
                let mut finding = finding.as_object().unwrap().clone();
                finding.remove("definitions");
                finding
            };
            let findings = |gate: &Value| gate["findings"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>();
            gates
                .map(|gate| {
                    serde_json::json!([
                        gate["name"].as_str().unwrap(),
                        gate["outcome"].as_str().unwrap(),
                        findings(gate)
                    ])
                })
                .collect()
        };
        let fresh = gates(self.shop.run("explain --json").json());
        let deadline = Instant::now() + AGREES_WITHIN;
        loop {
            let running = gates(self.gate.run("explain --json").json());
            if running == fresh {
                return;
            }
            assert!(
                Instant::now() < deadline,
                "{story}\nrunning: {}\nfresh: {}",
                Value::from(running),
                Value::from(fresh)
            );
            sleep(Duration::from_millis(50));
        }
    }
}

fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |digits| digits.parse().unwrap())
}

#[test]
fn a_running_server_agrees_with_a_fresh_look_after_every_random_change() {
    use Commit::*;
    let (seed, steps) = (number("READYGATE_TEST_SEED", 1), number("READYGATE_TEST_STEPS", 80));
    let (mut run, all, mut made) = (Run::new(seed), changes(), Vec::<Change>::new());
    let mut step = 0;
    while step < steps {
        // Changes pile up to three deep, and are undone last first.
        let undoes = run.random.usize(..3) < made.len();
        let change = match made.pop_if(|_| undoes) {
            Some(Change { sql, undo }) => Change { sql: undo, undo: sql },
            None => {
                let change = *run.random.choice(&all).unwrap();
                // An earlier change may have renamed what this one needs, or may be one that this would undo by the way.
                let is_possible = run.sql(&format!("BEGIN; {}; {}", change.sql, change.undo));
                run.must("ROLLBACK");
                if !is_possible || made.iter().any(|earlier| clash(earlier, &change)) {
                    continue;
                }
                made.push(change);
                change
            }
        };
        let how =
            run.random.choice([Plainly, Late, InSubtransaction, InTwoPhases, InsideReading, BackAndForth]).unwrap();
        run.commit(change, how);
        run.assert_agreement(&format!("seed {seed}, step {step}: {how:?} {}, with {made:#?}", change.sql));
        step += 1;
    }
    println!("{steps} steps, and {} commits inside readings", run.tripped);
    // A long run ends with a quiet minute, in which a full reading checks all that the steps have left in the cache.
    if steps >= 1000 {
        sleep(Duration::from_secs(65));
    }
    assert!(run.tripped as u64 > steps / 10, "only {} commits landed inside a reading", run.tripped);
    assert_eq!(run.gate.metric(&format!("missed_changes_total{{host=\"{}\"}}", run.proxy.address)), 0.0);
}

/// Whether undoing the later change could undo the earlier one too.
fn clash(earlier: &Change, later: &Change) -> bool {
    let hands_over = |change: &Change| change.sql.contains("OWNE");
    earlier.sql == later.sql || (hands_over(earlier) && hands_over(later))
}

/// An observer on a clock that can be put forward.
struct Follower {
    observer: Observer<PostgresHost>,
    runtime: tokio::runtime::Runtime,
}

impl Follower {
    fn of(shop: &Shop) -> Self {
        let scope = Scope { schemas: ["shop".to_owned()].into(), ..Scope::default() };
        let address = addresses(&shop.server.url("shop_auditor"), None).unwrap().remove(0);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { observer: Observer::new(PostgresHost::new(address), scope.into()), runtime }
    }

    fn look(&mut self) -> HostReport {
        self.runtime.block_on(self.observer.poll())
    }

    fn look_until(&mut self, what: &str, holds: impl Fn(&HostReport) -> bool) {
        crate::lab::eventually(what, || {
            self.runtime.block_on(self.observer.rest(Duration::from_millis(20)));
            let report = self.look();
            holds(&report)
        });
    }

    fn put_the_clock_forward(&mut self, time: Duration) {
        self.runtime.block_on(async {
            tokio::time::pause();
            tokio::time::advance(time).await;
            tokio::time::resume();
        });
    }
}

#[test]
fn every_kind_of_change_and_its_undoing_gives_the_catalog_that_a_fresh_reading_does() {
    let shop = shop();
    let contents = |report: &HostReport| report.contents.as_ref().unwrap().catalog.clone();
    let mut follower = Follower::of(&shop);
    let mut before = contents(&follower.look());
    for Change { sql, undo } in changes().into_iter().filter(|change| !change.sql.starts_with("UPDATE")) {
        shop.server.sql(&format!("SET search_path = shop; {sql}"));
        let fresh = contents(&Follower::of(&shop).look());
        assert!(fresh != before, "{sql} changed nothing");
        assert!(contents(&follower.look()) == fresh, "{sql}");
        shop.server.sql(&format!("SET search_path = shop; {undo}"));
        before = contents(&Follower::of(&shop).look());
        assert!(contents(&follower.look()) == before, "{undo}");
    }
}

#[test]
fn a_schema_that_comes_to_be_contracted_is_read_although_its_partitions_were_known() {
    let shop = shop();
    let (mut follower, mut fresh) = (Follower::of(&shop), Follower::of(&shop));
    follower.look();
    for reader in [&mut follower, &mut fresh] {
        reader
            .observer
            .set_scope(Scope { schemas: ["shop", "attic"].map(str::to_owned).into(), ..Scope::default() }.into());
    }
    assert_eq!(follower.look().contents.unwrap(), fresh.look().contents.unwrap());
}

#[test]
fn a_change_that_no_fingerprint_shows_is_found_by_the_full_reading_and_reported() {
    let shop = Shop::new();
    let mut follower = Follower::of(&shop);
    let before = follower.look().contents.unwrap();
    // No statement but this writes a default without its column's row.
    let swap_defaults = "UPDATE pg_attrdef SET adbin = (SELECT adbin FROM pg_attrdef WHERE adrelid = 'shop.orders'::regclass AND adnum = 9)
                         WHERE adrelid = 'shop.customers'::regclass AND adnum = 6";
    let settled = Instant::now() + Duration::from_secs(2);
    follower.look_until("the first reading is confirmed", |_| Instant::now() > settled);
    shop.server.sql(swap_defaults);
    assert_eq!(follower.look().contents.unwrap(), before);
    follower.put_the_clock_forward(Duration::from_secs(60));
    follower.look_until("the change is reported", |report| report.work.missed_change);
    assert_eq!(follower.look().contents.unwrap(), Follower::of(&shop).look().contents.unwrap());
    assert_ne!(follower.look().contents.unwrap(), before);
}

#[test]
fn a_rename_inside_either_reading_never_reopens_the_gate() {
    let mut run = Run::new(0);
    for (sql, undo) in [
        ("ALTER ROLE reader RENAME TO viewer", "ALTER ROLE viewer RENAME TO reader"),
        ("ALTER DOMAIN ext.code RENAME TO cipher", "ALTER DOMAIN ext.cipher RENAME TO code"),
    ] {
        for (query, earlier) in [QUERIES[3], QUERIES[5]].into_iter().flat_map(|query| [(query, 0), (query, 1)]) {
            let tripwire = run.proxy.tripwire(statement_in(query), earlier);
            run.must("TRUNCATE ruled, typed");
            assert!(tripwire.is_reached_within(AGREES_WITHIN), "{query}");
            run.must(sql);
            drop(tripwire);
            let watch = run.gate.watch();
            watch.json_until(|reply| reply["verdict"]["code"] == "schema_contract_invalid");
            // The lease is so short that these heartbeats outlast both readings.
            for _ in 0..6 {
                assert_eq!(watch.json()["verdict"]["ready"], false, "{sql} before {query:?}");
            }
            run.must(undo);
            run.gate.wait_for("ready");
        }
    }
}
