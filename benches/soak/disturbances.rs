//! What befalls a healthy database, and the servers that watch it. Each function does one thing at random, and says which.

use std::{fs, path::PathBuf, thread::sleep, time::Duration};

use rustix::process::Signal;

use crate::lab::{Flow, Gate, PgBouncer, Postgres, Proxy, Shop, eventually, free_port};

/// Longer than a lease, so that riding a disturbance out is not enough.
const LONG: Duration = Duration::from_secs(8);

/// One readygate server, with links of its own to the primary and the standby.
pub struct Watcher {
    pub address: String,
    pub login: Login,
    arguments: String,
    links: [Proxy; 2],
    gate: Gate,
}

#[derive(Clone)]
pub struct Login {
    role: &'static str,
    password_file: PathBuf,
}

impl Watcher {
    pub fn start(shop: &Shop, poolers: &[PgBouncer; 2], role: &'static str) -> Self {
        let login = Login { role, password_file: shop.server.path(role) };
        fs::write(&login.password_file, "first").unwrap();
        let (address, links) =
            (format!("127.0.0.1:{}", free_port()), poolers.each_ref().map(|it| Proxy::to(&it.address)));
        let arguments = format!(
            "--database-url postgresql://{role}@{},{}/shop --password-file {} --contract {} --listen {address}",
            links[0].address,
            links[1].address,
            login.password_file.display(),
            shop.contract
        );
        let gate = Gate::serve("shop@2", &arguments);
        eventually("it is ready", || gate.code() == "ready");
        Self { address, login, arguments, links, gate }
    }

    /// Each line starts with its time, so that sorting the soak's standard error tells the whole story.
    pub fn print_log(&self) {
        self.gate.process.stderr().lines().for_each(|line| eprintln!("{line} ({})", self.login.role));
    }
}

/// Takes one readygate server away, and waits until every subscriber has its word again.
pub fn interrupt(watcher: &mut Watcher, subscribers: usize) -> &'static str {
    let choice = fastrand::usize(..4);
    let what = if choice < 2 {
        watcher.gate.process.signal([Signal::TERM, Signal::KILL][choice]);
        watcher.gate.process.finish();
        watcher.print_log();
        sleep(LONG.mul_f64(fastrand::f64()));
        watcher.gate = Gate::serve("shop@2", &watcher.arguments);
        "restarts of a readygate server"
    } else {
        let links = &watcher.links[..fastrand::usize(1..=2)];
        links.iter().for_each(|link| link.set([Flow::Swallow, Flow::Cut][choice - 2].clone()));
        sleep(LONG);
        links.iter().for_each(|link| link.set(Flow::Pass));
        "cut links"
    };
    eventually("it vouches to every subscriber again", || {
        watcher.gate.metric(r#"subscribers{contract="shop@2",ready="true"}"#) >= subscribers as f64
    });
    what
}

pub fn refuse_logins(poolers: &[PgBouncer; 2], logins: &[Login; 2]) -> &'static str {
    let what = if fastrand::bool() {
        poolers.iter().for_each(|pooler| pooler.change("max_client_conn = 100", "max_client_conn = 1"));
        sleep(LONG);
        poolers.iter().for_each(|pooler| pooler.change("max_client_conn = 1", "max_client_conn = 100"));
        "full pools"
    } else {
        let (old, new) = (fs::read_to_string(&logins[0].password_file).unwrap(), fastrand::u64(..).to_string());
        for pooler in poolers {
            logins.iter().for_each(|login| pooler.change_password(login.role, &old, &new));
        }
        sleep(LONG);
        logins.iter().for_each(|login| fs::write(&login.password_file, &new).unwrap());
        "rotated passwords"
    };
    // A server that was restarted meanwhile needs a turn to log in.
    sleep(LONG / 2);
    what
}

pub fn maintain(primary: &Postgres) -> &'static str {
    let table = fastrand::choice(["shop.orders", "shop.customers", "shop.schema_migrations", "shop.readings"]).unwrap();
    match fastrand::u8(..5) {
        0 => {
            let _backfills = [101, 102].map(|id| {
                primary.repeat(&format!("UPDATE shop.orders SET note = 'x' WHERE id = {id}; PERFORM pg_sleep(0.002)"))
            });
            sleep(LONG);
            "backfills"
        }
        1 => {
            // pg_dump itself fails if a table that it is to dump is dropped meanwhile.
            primary.tool("pg_dump", &format!("--schema shop {}", primary.url("postgres")));
            "dumps"
        }
        2 => {
            primary.sql(&format!("VACUUM FULL {table}"));
            "VACUUM FULL"
        }
        choice => {
            primary.sql(&format!("REINDEX TABLE {} {table}", if choice == 3 { "CONCURRENTLY" } else { "" }));
            "REINDEX"
        }
    }
}

pub fn churn(primary: &Postgres) -> &'static str {
    let (what, script) = match fastrand::u8(..3) {
        0 => (
            "spells of rebuilt views",
            "DROP VIEW IF EXISTS analytics.m; CREATE VIEW analytics.m AS SELECT * FROM shop.orders",
        ),
        1 => (
            "spells of unrelated tables",
            "DROP TABLE IF EXISTS analytics.t, staging; CREATE TABLE analytics.t (id serial PRIMARY KEY);
             CREATE TEMPORARY TABLE staging (LIKE shop.customers)",
        ),
        _ => ("spells of role churn", "DROP ROLE IF EXISTS passing; CREATE ROLE passing LOGIN IN ROLE shop_app"),
    };
    primary.sql(&format!(
        "DO $$ BEGIN WHILE clock_timestamp() < statement_timestamp() + '{LONG:?}' LOOP {script}; COMMIT; PERFORM pg_sleep(0.05); END LOOP; END $$"
    ));
    what
}
