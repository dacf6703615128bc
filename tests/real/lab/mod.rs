//! Throw-away servers and processes, all on loopback.

mod authority;
mod desk;
mod fleet;
mod gate;
mod patroni;
mod pgbouncer;
mod postgres;
mod process;
mod proxy;
mod reader;
mod shop;

use std::{
    net::TcpListener,
    path::PathBuf,
    sync::atomic::{AtomicU32, Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

pub use authority::{Authority, Issued};
pub use desk::Desk;
pub use fleet::{Fleet, Replica, installed};
pub use gate::Gate;
pub use patroni::{Etcd, Patroni};
pub use pgbouncer::PgBouncer;
pub use postgres::Postgres;
pub use process::{Finished, Running, code_of, has_ended, is_unset, migrate, readygate, with_hosts};
pub use proxy::{Flow, Proxy, Tripwire};
pub use reader::{Guide, Reader};
pub use shop::{ControlCore, Shop};

/// How long anything may take before a test gives up. No test passes by being quick.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Puts what is made next in another slice of the catalog.
pub const USE_UP_OIDS: &str = "SELECT count(lo_unlink(lo_create(0))) FROM generate_series(1, 512)";

/// The longest line of code that only this one of the `.sql` files under `src/postgres` has. Its statement can be told by
/// that in a log or on the wire, whatever becomes of its comments.
pub fn statement_in(file: &str) -> &'static str {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src/postgres");
    let (own, read) = (folder.join(file), |path: &PathBuf| std::fs::read_to_string(path).unwrap());
    let paths = walkdir::WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().into_path());
    let others: String = paths
        .filter(|path| *path != own && path.extension().is_some_and(|it| it == "sql"))
        .map(|path| read(&path))
        .collect();
    let code = read(&own).leak().lines().map(str::trim).filter(|line| !line.starts_with("--"));
    code.filter(|line| !others.contains(line)).max_by_key(|line| line.len()).unwrap()
}

/// A path that `scripts/test` provides.
pub fn provided(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set; run the tests with scripts/test"))
        .into()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(10));
    }
}

/// Whether a GET has status 200.
pub fn answers(address: &str, path: &str) -> bool {
    let reply = Gate::agent().build().new_agent().get(format!("http://{address}{path}")).call();
    reply.is_ok_and(|reply| reply.status() == 200)
}

/// A port that a server can be restarted on: below those given to outgoing connections, and given out once.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let mut candidates =
        std::iter::repeat_with(|| 10_000 + (std::process::id() * 997 + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000);
    candidates.find(|port| TcpListener::bind(("127.0.0.1", *port as u16)).is_ok()).unwrap() as u16
}
