//! A server on which psql and readygate are given the same connection strings.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use crate::lab::{Authority, Finished, Postgres, migrate, provided};

pub const PASSWORD: &str = r"hunter2 @:/'\é";

const RULES: &str = "
    local     all all                    trust
    host      all postgres,anyone all trust
    hostssl   all only_tls        all trust
    hostnossl all only_plain      all trust
    host      all guarded         all scram-sha-256
    hostssl   all guarded_tls     all scram-sha-256
    hostssl   all holder          all cert";

#[derive(Debug, Clone, Copy)]
pub enum Outcome {
    /// Both get in, unencrypted.
    Plain,
    /// Both get in, encrypted.
    Tls,
    /// Neither gets in, and readygate says this.
    Fails(&'static str),
    /// Neither gets in, and readygate says this without having tried.
    BadUsage(&'static str),
    /// psql gets in. readygate, by design, exits with this status and says this.
    Stricter(i32, &'static str),
    /// psql does not get in. readygate, by design, does, encrypted.
    OnlyReadygate,
}

pub struct Bench {
    pub server: Postgres,
    pub authority: Authority,
    placeholders: Vec<(String, String)>,
}

impl Bench {
    /// It has no TLS until it is given a certificate.
    pub fn new() -> Self {
        let (server, authority) = (Postgres::new(), Authority::new());
        let quoted = PASSWORD.replace('\'', "''");
        server.sql(&format!(
            "CREATE USER anyone; CREATE USER only_tls; CREATE USER only_plain; CREATE USER holder; CREATE DATABASE anyone;
             CREATE USER guarded PASSWORD '{quoted}'; CREATE USER guarded_tls PASSWORD '{quoted}'"
        ));
        let folder = server.path("data").display().to_string();
        fs::write(server.path("data/pg_hba.conf"), RULES).unwrap();
        server.configure(&format!(
            "log_connections = on\nlisten_addresses = '127.0.0.1,::1'\nunix_socket_directories = '{folder},@{folder}'"
        ));
        server.tool("pg_ctl", "restart -D data -l log -m fast");
        let mut bench = Self { server, authority, placeholders: Vec::new() };
        bench.define("port", bench.server.port.to_string());
        bench.define("encoded_folder", folder.replace('/', "%2F"));
        bench.define("folder", folder);
        bench.define("ca", bench.authority.certificate.clone());
        bench
    }

    /// Makes `<name>` stand for this in a row.
    pub fn define(&mut self, name: &str, value: String) {
        self.placeholders.push((format!("<{name}>"), value));
    }

    /// Writes a file, for which `<name>` then stands.
    pub fn file(&mut self, name: &str, mode: u32, content: &str) {
        let file = self.server.path(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, self.filled(content)).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        self.define(name, file.display().to_string());
    }

    /// A home folder with copies of files, for which `<name>` then stands.
    pub fn home(&mut self, name: &str, files: &[(&str, &str)]) {
        for (place, original) in files {
            self.file(&format!("{name}/{place}"), 0o600, &fs::read_to_string(self.filled(original)).unwrap());
        }
        self.define(name, self.server.path(name).display().to_string());
    }

    fn filled(&self, text: &str) -> String {
        self.placeholders.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
    }

    /// Each row is any `VARIABLE=value | `, and then a connection string. What it leaves out leads to this server.
    #[track_caller]
    pub fn expect(&self, rows: &[(&str, Outcome)]) {
        let wrong: Vec<String> = rows.iter().filter_map(|(row, outcome)| self.disagreement(row, *outcome)).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    }

    fn disagreement(&self, row: &str, outcome: Outcome) -> Option<String> {
        let defaults = "PGHOST=127.0.0.1 | PGPORT=<port> | PGUSER=anyone | PGDATABASE=postgres | PGAPPNAME=test";
        let filled = self.filled(&format!("{defaults} | HOME=/nonexistent | {row}"));
        let (variables, url) = filled.rsplit_once(" | ").unwrap();
        let variables = variables.split(" | ").map(|variable| variable.split_once('=').unwrap());

        let mut psql = Command::new(provided("READYGATE_TEST_PG").join("psql"));
        let (psql, psql_login) = self.run(psql.args(["-Xwc", "", url]).env_clear().envs(variables.clone()));
        let (ours, our_login) = self.run(migrate("status --database-url").arg(url).envs(variables));
        let (psql_in, we_are_in) = (psql.status == 0, ours.stdout.contains("pending"));
        let encrypted = our_login.contains("SSL enabled");
        let alike = psql_in && we_are_in && !our_login.is_empty() && our_login == psql_login;
        let says = |status, text| !we_are_in && ours.status == status && ours.stderr.contains(text);
        let as_expected = match outcome {
            Outcome::Plain => alike && !encrypted,
            Outcome::Tls => alike && encrypted,
            Outcome::Fails(text) => !psql_in && says(1, text),
            Outcome::BadUsage(text) => !psql_in && says(2, text),
            Outcome::Stricter(status, text) => psql_in && says(status, text),
            Outcome::OnlyReadygate => !psql_in && we_are_in && encrypted,
        };
        (!as_expected || ours.stderr.contains("hunter2"))
            .then(|| format!("{row}: expected {outcome:?}\npsql: {psql:?} {psql_login}\nours: {ours:?} {our_login}"))
    }

    /// With the server's own record of the login: user, database, application name and version of TLS.
    fn run(&self, command: &mut Command) -> (Finished, String) {
        let earlier = self.server.log().len();
        let finished = Finished::of(command);
        let log = self.server.log();
        let login = log[earlier..].lines().find_map(|line| line.split_once("connection authorized: "));
        (finished, login.and_then(|(_, login)| login.split(", cipher").next()).unwrap_or_default().to_owned())
    }
}
