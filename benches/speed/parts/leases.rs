//! Whether any lease lapses while the database is fit.

use std::{any::Any, rc::Rc, thread::sleep, time::Duration};

use super::growth::STREAMS_PER_CONNECTION;
use crate::{
    bench::Bench,
    client::{self, Connection, WIDE_WINDOW},
    crowd::{Crowd, Size},
    database::Database,
    dialect::Dialect,
    lab::{Gate, eventually},
    report::thousands,
    schema::{self, Shape},
};

/// Longer than a lease, so that each must be renewed or lapse.
const WATCH_SECONDS: u64 = 6;
/// Heartbeats would take hours to fill a socket. With this many migrations, a first message is 16 kB...
const STALLED_MIGRATIONS: usize = 1000;
/// ...so this many are twice what Linux lets a socket hold...
const STALLED_PER_CONNECTION: usize = 500;
const STALLED_CONNECTIONS: usize = 2;
/// ...and one is more than this.
const NARROW_WINDOW: u32 = 1024;

#[derive(Clone, Copy)]
enum Stall {
    Window,
    Socket,
}

/// Subscribers of a running server, and the words for their circumstances.
struct Case {
    circumstances: String,
    crowds: Vec<Crowd>,
    gate: Gate,
    /// Whatever else must last while they are watched.
    trouble: Option<Box<dyn Any>>,
}

pub fn run(bench: &Bench) {
    let [few_streams, many_streams] = [5000, 50_000].map(|full| bench.size(full));
    let [short, long] = [100, 10_000].map(|full| bench.database(Shape::migrations(bench.size(full))));
    let tables = |full| bench.database(Shape::tables(bench.size(full)));
    // The light cases go together, which saves time and can only be harder on them.
    let narrow = tables(1000);
    watch(
        bench,
        [streams(bench, few_streams), history(bench, &short), history(bench, &long), harmless_change(bench, &narrow)],
    );
    watch(bench, [streams(bench, many_streams)]);
    watch(bench, [stampede(bench)]);
    watch(bench, [beside_the_stalled(bench, Stall::Window)]);
    watch(bench, [beside_the_stalled(bench, Stall::Socket)]);
    watch(bench, [harmless_change(bench, &tables(10_000))]);
}

fn watch<const N: usize>(bench: &Bench, cases: [Case; N]) {
    sleep(bench.seconds(WATCH_SECONDS));
    for Case { circumstances, crowds, .. } in &cases {
        let left: Vec<Duration> = crowds.iter().flat_map(Crowd::least_left).collect();
        let lapsed = left.iter().filter(|left| left.is_zero()).count();
        bench.report.lapses(circumstances, lapsed, left.len(), *left.iter().min().unwrap());
    }
}

impl Case {
    fn new(circumstances: String, database: &Database, streams: usize) -> Self {
        let (gate, size) = (database.serve(""), Size::on(streams, streams / STREAMS_PER_CONNECTION));
        Self { circumstances, crowds: vec![Crowd::gather(Dialect::Readygate, &gate.grpc, size)], gate, trouble: None }
    }
}

fn streams(bench: &Bench, streams: usize) -> Case {
    Case::new(format!("{} streams", thousands(streams)), &bench.database(Shape::SMALL), streams)
}

fn history(bench: &Bench, database: &Database) -> Case {
    Case::new(format!("{} migrations", thousands(database.shape.migrations)), database, bench.size(1000))
}

fn harmless_change(bench: &Bench, database: &Rc<Database>) -> Case {
    let circumstances = format!("{} tables, through a harmless ALTER TABLE", thousands(database.shape.tables));
    let mut case = Case::new(circumstances, database, bench.size(1000));
    let alter = format!("ALTER TABLE {}", schema::table(0));
    let change = database.change(&format!("{alter} SET (fillfactor = 90)"), format!("{alter} RESET (fillfactor)"));
    case.trouble = Some(Box::new(change));
    // The change may take a second to be noticed, and is then read twice.
    sleep(bench.seconds(2));
    case
}

fn stampede(bench: &Bench) -> Case {
    let size = Size::fleet(bench.size(10_000));
    let circumstances = format!("{} subscribers reconnect at once, beside others", thousands(size.subscribers));
    let mut case = Case::new(circumstances, &bench.database(Shape::SMALL), bench.size(1000));
    let mut crowd = Crowd::gather(Dialect::Readygate, &case.gate.grpc, size);
    crowd.stampede();
    case.crowds.push(crowd);
    case
}

fn beside_the_stalled(bench: &Bench, stall: Stall) -> Case {
    let (readers, stalled) = (bench.size(9000), STALLED_CONNECTIONS * STALLED_PER_CONNECTION);
    let place = match stall {
        Stall::Window => "HTTP/2 window",
        Stall::Socket => "socket",
    };
    let circumstances = format!("{} others have stopped reading, at the {place}", thousands(stalled));
    let mut case = Case::new(circumstances, &bench.database(Shape::migrations(STALLED_MIGRATIONS)), readers);
    let connections = [(); STALLED_CONNECTIONS].map(|()| client::run(stop_reading(case.gate.grpc.clone(), stall)));
    case.trouble = Some(Box::new(connections));
    let all_are_subscribed = || case.gate.metric("in_use{resource=\"streams\"}") == (readers + stalled) as f64;
    eventually("the stalled have subscribed", all_are_subscribed);
    case
}

/// Subscribes, until what it gives is dropped.
async fn stop_reading(address: String, stall: Stall) -> anyhow::Result<impl Send> {
    let (socket, (silence, mute)) = (client::socket(&address).await?, tokio::io::duplex(1));
    let connection = match stall {
        Stall::Window => Connection::over(socket, &address, NARROW_WINDOW).await?,
        // It writes to the socket, and reads from a pipe that stays empty.
        Stall::Socket => Connection::over(tokio::io::join(silence, socket), &address, WIDE_WINDOW).await?,
    };
    let ((method, request), mut calls) = (Dialect::Readygate.watch(), Vec::new());
    for _ in 0..STALLED_PER_CONNECTION {
        calls.push(connection.start(method, request.clone(), false).await?);
    }
    Ok((connection, calls, mute))
}
