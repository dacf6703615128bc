//! A PostgreSQL server of its own for one schema, with the contract captured from it.

use std::{
    cell::RefCell,
    fs,
    rc::Rc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use crate::{
    lab::{Finished, Gate, PATIENCE, Postgres, Running, answers, readygate},
    samples::unix_time,
    schema::{self, Shape},
};

pub const CONTRACT: &str = "app@1";
/// In one transaction, whose locks must fit in the shared table.
const TABLES_AT_A_TIME: usize = 100;
/// PostgreSQL's default buffers. Autovacuum's work is done once, so that it falls in no measurement.
const SETTINGS: &str = "shared_buffers = 128MB\nautovacuum = off\nlog_line_prefix = '%n '";
const VACUUM_CATALOGS: &str = "SELECT 'VACUUM ANALYZE ' || oid::regclass FROM pg_class
    WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' OR relname = '_sqlx_migrations' \\gexec";

pub struct Database {
    pub server: Postgres,
    pub shape: Shape,
    pub contract: String,
    /// Kept open, so that a change costs no login beside what it sets off.
    owner: RefCell<Option<Running>>,
}

/// A committed change, which is undone when dropped.
pub struct Change {
    /// Just before the COMMIT was sent.
    pub committed: SystemTime,
    database: Rc<Database>,
    undo: String,
}

/// Whether transactions end between readygate's looks. While none does, it need not hash the catalogs.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Traffic {
    Quiet,
    Busy,
}

impl Traffic {
    pub const BOTH: [Self; 2] = [Self::Quiet, Self::Busy];
}

/// A session that commits every 5 ms, until it is dropped.
pub struct Writer {
    database: Rc<Database>,
    _session: Running,
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.database.server.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'app'");
    }
}

impl Drop for Change {
    fn drop(&mut self) {
        self.database.commit(&self.undo);
    }
}

impl Database {
    pub fn build(shape: Shape, more_settings: &str) -> Self {
        let (began, server) = (Instant::now(), Postgres::new());
        server.configure(&format!("{SETTINGS}\n{more_settings}"));
        server.stop("fast");
        server.start();
        server.sql(
            "CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN; CREATE ROLE auditors; CREATE ROLE auditor LOGIN IN ROLE auditors;
             CREATE SCHEMA app AUTHORIZATION owner; GRANT USAGE ON SCHEMA app TO app, auditors",
        );
        let as_owner =
            |sql: String| server.try_sql("owner", server.database, &format!("BEGIN; {sql}; COMMIT")).succeeded();
        as_owner(schema::history(shape.migrations));
        thread::scope(|scope| {
            for half in 0..2 {
                let firsts = (0..shape.tables).step_by(TABLES_AT_A_TIME).skip(half).step_by(2);
                let batches = firsts.map(|first| first..shape.tables.min(first + TABLES_AT_A_TIME));
                scope.spawn(|| batches.map(schema::tables).for_each(|sql| drop(as_owner(sql))));
            }
        });
        if shape.tangled {
            as_owner(schema::TANGLE_ROOT.to_owned());
            for first in (0..shape.tables).step_by(TABLES_AT_A_TIME) {
                as_owner(schema::tangle(first..shape.tables.min(first + TABLES_AT_A_TIME)));
            }
        }
        server.sql(&format!("{VACUUM_CATALOGS}\nCHECKPOINT"));

        // An exact contract closes on any change, which gives the parts a closing to time.
        let (url, contract) = (server.url("owner"), server.path("app.toml").display().to_string());
        Finished::of(readygate(&format!(
            "capture --database-url {url} --name app --version 1 --schema app --role runtime=app --exact all \
             --output {contract}"
        )))
        .succeeded();
        eprintln!("# built {shape:?} in {:.1?}", began.elapsed());
        Self { server, shape, contract, owner: None.into() }
    }

    /// Another login for readygate, with these settings.
    pub fn add_auditor(&self, login: &str, setting: &str) {
        self.server.sql(&format!(
            "DROP ROLE IF EXISTS {login}; CREATE ROLE {login} LOGIN IN ROLE auditors; ALTER ROLE {login} SET {setting}"
        ));
    }

    /// A folder with this many versions of the contract.
    pub fn contracts(&self, count: usize) -> String {
        let (folder, text) = (self.server.path("contracts"), fs::read_to_string(&self.contract).unwrap());
        fs::create_dir_all(&folder).unwrap();
        for version in 1..=count {
            let text = text.replacen("version = \"1\"", &format!("version = \"{version}\""), 1);
            fs::write(folder.join(format!("{version}.toml")), text).unwrap();
        }
        folder.display().to_string()
    }

    /// A server that has said "ready".
    pub fn serve(&self, more: &str) -> Gate {
        self.serve_as("auditor", &self.contract, more)
    }

    pub fn serve_as(&self, login: &str, contracts: &str, more: &str) -> Gate {
        let gate =
            Gate::serve(CONTRACT, &format!("--database-url {} --contract {contracts} {more}", self.server.url(login)));
        let (path, deadline) = (format!("/readyz/{CONTRACT}"), Instant::now() + PATIENCE);
        while !answers(&gate.http, &path) {
            assert!(Instant::now() < deadline, "readygate is not ready:\n{}", gate.process.stderr());
            thread::sleep(Duration::from_millis(10));
        }
        gate
    }

    pub fn under(self: &Rc<Self>, traffic: Traffic) -> Option<Writer> {
        (traffic == Traffic::Busy).then(|| {
            let mut session = self.server.session("app", self.server.database);
            session.send(
                "DO $$ BEGIN LOOP PERFORM pg_current_xact_id(); COMMIT; PERFORM pg_sleep(0.005); END LOOP; END $$;",
            );
            self.server
                .wait_for("EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'app' AND wait_event = 'PgSleep')");
            Writer { database: self.clone(), _session: session }
        })
    }

    pub fn change(self: &Rc<Self>, sql: &str, undo: String) -> Change {
        Change { committed: self.commit(sql), database: self.clone(), undo }
    }

    /// Gives one table a column that the contract lacks.
    pub fn drift(self: &Rc<Self>, table: usize) -> Change {
        let alter = format!("ALTER TABLE {}", schema::table(table));
        self.change(&format!("{alter} ADD COLUMN drift integer"), format!("{alter} DROP COLUMN drift"))
    }

    fn commit(&self, sql: &str) -> SystemTime {
        let mut owner = self.owner.borrow_mut();
        let session = owner.get_or_insert_with(|| self.server.session("owner", self.server.database));
        session.send(&format!(
            "BEGIN; {sql}; SELECT extract(epoch FROM clock_timestamp()) AS now \\gset\nCOMMIT;\n\\echo :now"
        ));
        unix_time(&session.line())
    }
}
