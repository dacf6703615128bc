//! Many databases on one busy cluster: one server for all, beside a server for each.

use std::{
    fs,
    rc::Rc,
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{
    bench::Bench,
    database::{CONTRACT, Database, Traffic},
    lab::{Gate, Running, answers, eventually, readygate},
    machine::{processor_time, resident_kib},
    report::{Figure, Target},
    samples::{median, pause, percentile},
    schema::{self, Shape},
};

/// The servers that stand for one for each database. Their cost is scaled up.
const SEPARATE: usize = 10;
/// The first readings, and the checks of them, are over by then.
const SETTLING: Duration = Duration::from_secs(10);

pub fn run(bench: &Bench) {
    let database = Rc::new(Database::build(Shape::tables(100), "max_connections = 400"));
    let names: Vec<String> = (0..bench.size(100)).map(|number| format!("tenant_{number}")).collect();
    for name in &names {
        let copy = format!("CREATE DATABASE {name} TEMPLATE postgres STRATEGY file_copy");
        database.server.try_sql("postgres", "template1", &copy).succeeded();
    }
    let _writer = database.under(Traffic::Busy);
    let (window, work) = (bench.seconds(55), format!("{} databases of 100 tables, busy", names.len()));
    let idle = share_of_a_core(&database, window / 5);

    let separate: Vec<Gate> = names[..SEPARATE].iter().map(|name| serve_one(&database, name)).collect();
    sleep(SETTLING);
    let scale = names.len() as f64 / SEPARATE as f64;
    let their_cpu = (share_of_a_core(&database, window) - idle) * scale;
    let their_memory = separate.iter().map(|gate| resident_kib(&gate.process)).sum::<f64>() * scale;
    drop(separate);

    let gate = serve_all(&database, &names);
    sleep(SETTLING);
    let (peer, tenth) = ("a server for each", Target::AtMost(0.1));
    let our_cpu = Figure(share_of_a_core(&database, window) - idle, "% of a core");
    bench.report.compare(&format!("PostgreSQL's CPU, {work}"), our_cpu, peer, Figure(their_cpu, "% of a core"), tenth);
    let [ours, theirs] = [resident_kib(&gate.process), their_memory].map(|kib| Figure(kib / 1024.0, "MiB"));
    bench.report.compare(&format!("readygate's memory, {work}"), ours, peer, theirs, tenth);

    let count = || {
        database.server.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'auditor'").parse::<f64>().unwrap()
    };
    let sessions = median((0..21).map(|_| count())) / names.len() as f64;
    bench.report.alone(&format!("Sessions, {work}"), Figure(sessions, "each"), Target::OursAtMost(1.5));

    // A lapse would have been a closing, which the server counts.
    let metrics = gate.text("/metrics").1;
    let closings =
        metrics.lines().filter(|line| line.starts_with("readygate_transitions_total") && line.contains("unavailable"));
    let lapsed = closings.filter(|line| !line.ends_with(" 0")).count();
    bench.report.alone(&format!("Lapsed leases, {work}"), Figure(lapsed as f64, "targets"), Target::OursAtMost(0.0));

    let closings = names.iter().map(|name| time_to_close(&database, &gate, name));
    bench.report.alone(
        &format!("A commit to a closed gate, p99, {work}"),
        percentile(99, closings),
        Target::OursAtMost(1500.0),
    );
}

fn url(database: &Database, name: &str) -> String {
    format!("postgresql://auditor@{}/{name}", database.server.address())
}

fn serve_one(database: &Database, name: &str) -> Gate {
    let gate =
        Gate::serve(CONTRACT, &format!("--database-url {} --contract {}", url(database, name), database.contract));
    eventually("it is ready", || answers(&gate.http, &format!("/readyz/{CONTRACT}")));
    gate
}

fn serve_all(database: &Database, names: &[String]) -> Gate {
    let table = |name: &String| {
        format!(
            "[[target]]\nname = '{name}'\ndatabase_url = '{}'\ncontracts = ['{}']\n",
            url(database, name),
            database.contract
        )
    };
    let config = database.server.path("targets.toml");
    fs::write(&config, names.iter().map(table).collect::<String>()).unwrap();
    let gate = Gate::serve(CONTRACT, &format!("--config {}", config.display()));
    for name in names {
        eventually("it is ready", || answers(&gate.http, &format!("/readyz/{CONTRACT}?target={name}")));
    }
    gate
}

/// In percent.
fn share_of_a_core(database: &Database, window: Duration) -> f64 {
    let (before, began) = (processor_time(&database.server), Instant::now());
    sleep(window);
    100.0 * (processor_time(&database.server) - before).div_duration_f64(began.elapsed())
}

fn time_to_close(database: &Database, gate: &Gate, name: &str) -> Duration {
    let client =
        Running::of(readygate(&format!("watch --json --server {} --contract {CONTRACT} --target {name}", gate.grpc)));
    client.json_until(|verdict| verdict["ready"] == true);
    let mut owner = database.server.session("owner", name);
    owner.send(&format!("BEGIN; ALTER TABLE {} ADD drift integer; SELECT 'altered';", schema::table(0)));
    owner.line();
    pause(0..300);
    let committed = Instant::now();
    owner.send("COMMIT;");
    client.json_until(|verdict| verdict["ready"] == false);
    committed.elapsed()
}
