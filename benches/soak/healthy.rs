//! A synchronous pair behind PgBouncer that stays healthy through all that is done to it, and to readygate. No gate may close.

use std::{
    collections::BTreeMap,
    fs,
    process::ExitCode,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use readygate::{client::Gate, verdict::Subject};
use serde_json::json;
use tokio::runtime::Runtime;

use crate::{
    disturbances::{self, Watcher},
    lab::{PgBouncer, Postgres, Running, Shop, eventually},
};

/// What the subscribers have seen.
#[derive(Default)]
struct Tally {
    open: usize,
    /// By the code that closed them.
    closings: BTreeMap<String, usize>,
}

pub fn run(length: Duration, subscribers: usize) -> ExitCode {
    // One readygate server can see the commits that wait, and the other has only WAL positions to go by.
    let shop = Shop::on(
        Postgres::new(),
        "RESET ROLE; CREATE SCHEMA analytics; CREATE ROLE second_auditor LOGIN IN ROLE shop_auditor, pg_read_all_stats",
    );
    let standby = shop.server.standby("standby");
    shop.server.set("synchronous_commit", "remote_apply");
    shop.server.set("synchronous_standby_names", "standby");
    let options = "auth_type = scram-sha-256\nmax_client_conn = 100\ndefault_pool_size = 4\nlog_connections = 0\nlog_disconnections = 0";
    let poolers = [&shop.server, &standby].map(|server| PgBouncer::before(server, options));
    let mut watchers = ["shop_auditor", "second_auditor"].map(|login| Watcher::start(&shop, &poolers, login));

    let (tally, _runtime) = subscribe(&watchers, subscribers);
    eventually("every subscriber is open", || tally.lock().unwrap().open == subscribers);
    let mut writers = write(&shop, &poolers[0], length);
    let (end, done) = (Instant::now() + length, Mutex::new(BTreeMap::<&str, usize>::new()));
    let until_the_end = |disturb: &mut dyn FnMut() -> &'static str| {
        while Instant::now() < end {
            let (began, what) = (jiff::Timestamp::now(), disturb());
            eprintln!("{began} to {}: {what}", jiff::Timestamp::now());
            *done.lock().unwrap().entry(what).or_default() += 1;
            thread::sleep(Duration::from_millis(fastrand::u64(..2000)));
        }
    };
    let (primary, logins) = (&shop.server, watchers.each_ref().map(|watcher| watcher.login.clone()));
    // PgBouncer's process cannot be shared between threads, so it is disturbed from this one.
    thread::scope(|scope| {
        scope.spawn(|| until_the_end(&mut || disturbances::maintain(primary)));
        scope.spawn(|| until_the_end(&mut || disturbances::churn(primary)));
        scope
            .spawn(|| until_the_end(&mut || disturbances::interrupt(&mut watchers[fastrand::usize(..2)], subscribers)));
        until_the_end(&mut || disturbances::refuse_logins(&poolers, &logins));
    });

    watchers.iter().for_each(Watcher::print_log);
    let written = writers.finish().succeeded();
    let writes =
        written.lines().find_map(|line| line.strip_prefix("number of transactions actually processed: ")).unwrap();
    let tally = tally.lock().unwrap();
    let report = json!({
        "postgresql": shop.server.major(),
        "minutes": length.as_secs() / 60,
        "subscribers": subscribers,
        "closings": tally.closings,
        "writes": writes.parse::<u64>().unwrap(),
        "disturbances": *done.lock().unwrap(),
    });
    println!("{report:#}");
    if tally.closings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn subscribe(watchers: &[Watcher; 2], subscribers: usize) -> (Arc<Mutex<Tally>>, Runtime) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let (tally, entered) = (Arc::<Mutex<Tally>>::default(), runtime.enter());
    for number in 0..subscribers {
        let servers = watchers.iter().map(|watcher| &watcher.address);
        let (gate, tally) = (Gate::new(servers, Subject::new("shop@2").role("shop_app")).unwrap(), tally.clone());
        tokio::spawn(async move {
            loop {
                let activation = gate.activation().await;
                tally.lock().unwrap().open += 1;
                activation.ended().await;
                let (mut tally, verdict) = (tally.lock().unwrap(), gate.verdict());
                if number == 0 {
                    eprintln!("{} closed: {}", jiff::Timestamp::now(), json!(verdict));
                }
                tally.open -= 1;
                *tally.closings.entry(verdict.standing().to_owned()).or_default() += 1;
            }
        });
    }
    drop(entered);
    (tally, runtime)
}

/// The application, which keeps its connections. pgbench fails if any of its writes does.
fn write(shop: &Shop, pooler: &PgBouncer, length: Duration) -> Running {
    let script = "\\set id random(1, 100)\nUPDATE shop.orders SET quantity = quantity + 1 WHERE id = :id;\n";
    fs::write(shop.server.path("write.sql"), script).unwrap();
    let url = format!("postgresql://shop_app:first@{}/shop", pooler.address);
    let flags = format!("--no-vacuum --client 4 --rate 100 --time {} --file write.sql {url}", length.as_secs());
    let writers = Running::of(shop.server.command("pgbench", &flags));
    shop.server.wait_for("EXISTS (SELECT FROM shop.orders WHERE quantity > 1)");
    writers
}
