//! A PostgreSQL server in a temporary folder.

use std::{
    fs,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use super::{Finished, Issued, Running, eventually, free_port, provided};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct Postgres {
    bin: PathBuf,
    home: TempDir,
    pub port: u16,
    /// What `url` and `sql` use.
    pub database: &'static str,
}

impl Postgres {
    /// The major under test.
    pub fn new() -> Self {
        Self::of("READYGATE_TEST_PG")
    }

    /// The major that this variable points to.
    pub fn of(variable: &str) -> Self {
        let server = Self::unborn(provided(variable), "postgres");
        server.tool("initdb", "--no-sync --auth trust --username postgres --encoding UTF8 --no-locale --pgdata data");
        server.configure(
            "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = off\nshared_buffers = 16MB",
        );
        server.configure("wal_log_hints = on\nwal_keep_size = 64MB\nwal_retrieve_retry_interval = 100ms");
        server.start();
        server
    }

    /// A folder and a port, for a server that something else will make.
    pub fn unborn(bin: PathBuf, database: &'static str) -> Self {
        let home = tempfile::Builder::new().prefix("readygate-test-").tempdir_in("/tmp").unwrap();
        if geteuid().is_root() {
            chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Self { bin, home, port: free_port(), database }
    }

    /// A streaming standby with this application name.
    pub fn standby(&self, name: &str) -> Self {
        self.standby_through(name, &self.address())
    }

    /// The same, whose stream goes through a proxy.
    pub fn standby_through(&self, name: &str, address: &str) -> Self {
        let standby = self.backup(&format!("-R -d postgresql://postgres@{address}?application_name={name}"));
        standby.start();
        self.wait_for_standby(name);
        standby
    }

    /// A copy, not yet started, made with these arguments to `pg_basebackup`.
    pub fn backup(&self, arguments: &str) -> Self {
        let copy = Self::unborn(self.bin.clone(), self.database);
        copy.tool("pg_basebackup", &format!("--no-sync -c fast -D data {arguments}"));
        copy
    }

    pub fn wait_for_standby(&self, name: &str) {
        self.wait_for(&format!(
            "EXISTS (SELECT FROM pg_stat_replication WHERE application_name = '{name}' AND state = 'streaming')"
        ));
    }

    /// Makes this stopped former primary a standby of the new one, ready to start.
    pub fn rewind_to(&self, primary: &Self, name: &str) {
        primary.sql("CHECKPOINT");
        let source = format!("postgresql://postgres@{}/postgres?application_name={name}", primary.address());
        self.tool("pg_rewind", &format!("--no-sync -R -D data --source-server {source}"));
    }

    /// Signals the postmaster, and then each of its children.
    pub fn signal_all(&self, signal: Signal) {
        let postmaster = self.postmaster().unwrap();
        kill_process(postmaster, signal).unwrap();
        // One that has just ended is no matter.
        let children =
            fs::read_to_string(format!("/proc/{0}/task/{0}/children", postmaster.as_raw_nonzero())).unwrap_or_default();
        for child in children.split_whitespace() {
            let _ = kill_process(Pid::from_raw(child.parse().unwrap()).unwrap(), signal);
        }
    }

    /// One of PostgreSQL's programs, or any other by its full path, as the server's user and in its folder.
    pub fn command(&self, name: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(self.bin.join(name));
        command.args(arguments.split_whitespace()).current_dir(&self.home).env_clear().env("PGCLIENTENCODING", "UTF8");
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    #[track_caller]
    pub fn tool(&self, name: &str, arguments: &str) -> String {
        let finished = Finished::of(self.command(name, arguments));
        assert_eq!(finished.status, 0, "{finished:#?}\n{}", self.log());
        finished.stdout
    }

    /// A path in this server's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Adds to `postgresql.conf`, for the next start.
    pub fn configure(&self, lines: &str) {
        let file = self.path("data/postgresql.conf");
        fs::write(&file, format!("{}\n{lines}\n", fs::read_to_string(&file).unwrap())).unwrap();
    }

    /// Changes a setting, and waits until new sessions have it.
    pub fn set(&self, setting: &str, value: &str) {
        self.sql(&format!("ALTER SYSTEM SET {setting} = '{value}'; SELECT pg_reload_conf()"));
        self.wait_for(&format!("current_setting('{setting}') = '{value}'"));
    }

    /// Turns TLS on with this certificate, and takes clients' certificates from this authority.
    pub fn present(&self, issued: &Issued, clients: &str) {
        let pem = [issued.certificate.as_str(), &issued.key, clients].map(|file| fs::read_to_string(file).unwrap());
        // A new name, by which to tell that the server has read it.
        let name = format!("tls-{}", fastrand::u64(..));
        for (ending, content) in ["crt", "key", "ca"].into_iter().zip(pem) {
            let file = self.path(&format!("data/{name}.{ending}"));
            fs::write(&file, content).unwrap();
            fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
            chown(&file, Some(fs::metadata(&self.home).unwrap().uid()), None).unwrap();
        }
        self.configure(&format!(
            "ssl = on\nssl_cert_file = '{name}.crt'\nssl_key_file = '{name}.key'\nssl_ca_file = '{name}.ca'"
        ));
        self.sql("SELECT pg_reload_conf()");
        self.wait_for(&format!("current_setting('ssl_cert_file') = '{name}.crt'"));
    }

    /// Makes the role log in with a password.
    pub fn require_password(&self, role: &str, password: &str) {
        self.sql(&format!("ALTER ROLE {role} PASSWORD '{password}'"));
        self.authenticate_by(role, "scram-sha-256");
    }

    /// Gives the role a method of `pg_hba.conf` that does not let it straight in.
    pub fn authenticate_by(&self, role: &str, method: &str) {
        let file = self.path("data/pg_hba.conf");
        fs::write(&file, format!("host all {role} 127.0.0.1/32 {method}\n{}", fs::read_to_string(&file).unwrap()))
            .unwrap();
        self.sql("SELECT pg_reload_conf()");
        eventually("the role is no longer trusted", || {
            Finished::of(self.command("psql", &format!("-w -l {}", self.url(role)))).status != 0
        });
    }

    pub fn start(&self) {
        self.configure(&format!("port = {}", self.port));
        self.tool("pg_ctl", "start -D data -l log");
    }

    pub fn stop(&self, mode: &str) {
        self.tool("pg_ctl", &format!("stop -D data -m {mode}"));
    }

    pub fn promote(&self) {
        self.tool("pg_ctl", "promote -D data");
    }

    pub fn postmaster(&self) -> Option<Pid> {
        Pid::from_raw(fs::read_to_string(self.path("data/postmaster.pid")).ok()?.lines().next()?.parse().ok()?)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    pub fn major(&self) -> u32 {
        self.sql("SHOW server_version_num").parse::<u32>().unwrap() / 10_000
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self, user: &str) -> String {
        format!("postgresql://{user}@{}/{}", self.address(), self.database)
    }

    /// A `psql` that runs what it is sent.
    pub fn session(&self, user: &str, database: &str) -> Running {
        Running::of(
            self.command(
                "psql",
                &format!("-XqAt -v ON_ERROR_STOP=1 postgresql://{user}@{}/{database}", self.address()),
            ),
        )
    }

    pub fn try_sql(&self, user: &str, database: &str, script: &str) -> Finished {
        let mut session = self.session(user, database);
        session.send(script);
        session.finish()
    }

    /// Runs a script as a superuser, and gives its output.
    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        self.try_sql("postgres", self.database, script).succeeded().trim().to_owned()
    }

    /// The same, from outside the database.
    #[track_caller]
    pub fn admin(&self, script: &str) {
        self.try_sql("postgres", "postgres", script).succeeded();
    }

    /// Runs a script as a superuser, with its bytes sent as they are.
    #[track_caller]
    pub fn bytes(&self, database: &str, script: &[u8]) {
        fs::write(self.path("script.sql"), script).unwrap();
        let mut psql = self.command(
            "psql",
            &format!("-Xq -v ON_ERROR_STOP=1 -f script.sql postgresql://postgres@{}/{database}", self.address()),
        );
        Finished::of(psql.env("PGCLIENTENCODING", "SQL_ASCII")).succeeded();
    }

    /// Runs a script again and again, until the session is dropped.
    pub fn repeat(&self, script: &str) -> Running {
        let mut session = self.session("postgres", self.database);
        session.send(&format!(
            "SET client_min_messages = error; SET client_connection_check_interval = 100;
             DO $loop$ BEGIN LOOP {script}; COMMIT; END LOOP; END $loop$;"
        ));
        session
    }

    /// Runs a script in a transaction that stays open until the session is finished or dropped.
    pub fn hold(&self, script: &str) -> Running {
        let mut session = self.session("postgres", self.database);
        session.send(&format!("BEGIN; {script}; SELECT 'held';"));
        while session.line() != "held" {}
        session
    }

    #[track_caller]
    pub fn wait_for(&self, condition: &str) {
        eventually(condition, || self.sql(&format!("SELECT {condition}")) == "t");
    }

    /// Replaces the database with a copy of another.
    pub fn reset_to(&self, template: &str) {
        self.admin(&format!(
            "DROP DATABASE IF EXISTS {0} WITH (FORCE); CREATE DATABASE {0} TEMPLATE {template}",
            self.database
        ));
    }

    pub fn dump_and_restore(&self) {
        let dump = self.tool("pg_dump", &self.url("postgres"));
        self.reset_to("template0");
        self.sql(&dump);
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.command("pg_ctl", "status -D data").output().is_ok_and(|status| status.status.success()) {
            self.signal_all(Signal::CONT);
            let _ = self.command("pg_ctl", "stop -D data -m immediate").output();
        }
    }
}
