//! Real applications' schemas survive a move to a newer major, and nothing in them can change unnoticed.

use std::{collections::BTreeSet, fs, process::Command};

use serde::Deserialize;

use crate::capture::but_for_extensions;
use crate::lab::{Finished, Postgres, provided, readygate};

const SETTINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/applications");
const DAMAGE: &str = include_str!("../applications/damage.sql");
const SEED: &str = "1";
const SAMPLES_OF_EACH_WAY: usize = 2;

#[derive(Debug, Deserialize)]
struct Damage {
    kind: String,
    name: String,
    statement: String,
}

#[test]
fn wagtail_migrated_by_django() {
    moves_and_is_guarded("django", &["django-admin migrate --settings wagtail_settings"]);
}

#[test]
fn procrastinate_installed_by_its_own_command() {
    moves_and_is_guarded("", &["procrastinate --app procrastinate_app.app schema --apply"]);
}

#[test]
fn optuna_stamped_by_alembic() {
    moves_and_is_guarded(
        "alembic",
        &[
            "optuna create-study --storage postgresql+psycopg://",
            "optuna storage upgrade --storage postgresql+psycopg://",
        ],
    );
}

fn moves_and_is_guarded(history_tool: &str, installation: &[&str]) {
    let mut servers = ["READYGATE_TEST_PG", "READYGATE_TEST_OTHER_PG"].map(empty_database);
    servers.sort_by_cached_key(Postgres::major);
    let [older, newer] = servers;
    assert!(older.major() < newer.major());

    installation.iter().for_each(|command| run_application(&older, command));
    older.sql(&Finished::of(readygate("grants --bootstrap --schema public --role runtime=app")).succeeded());
    let captured = capture(&older);
    let contract: toml::Table = captured.parse().unwrap();
    assert_eq!(contract.get("history").map_or("", |history| history["tool"].as_str().unwrap()), history_tool);
    let file = newer.path("app.toml");
    fs::write(&file, &captured).unwrap();
    let check =
        || Finished::of(readygate(&format!("check --json --database-url {} --contract", newer.url("app"))).arg(&file));

    newer.sql(&newer.tool("pg_dump", &older.url("postgres")));
    let restored = check();
    assert_eq!(restored.code(), "ready", "{restored:#?}");
    assert_eq!(but_for_extensions(&capture(&newer)), but_for_extensions(&captured));

    let sample = sample(&newer);
    assert_eq!(sample.iter().map(|damage| damage.kind.as_str()).collect::<BTreeSet<_>>(), kinds_in(&contract));
    let history_table = contract.get("history").map(|history| history["table"].as_str().unwrap());
    newer.admin("CREATE DATABASE intact TEMPLATE app");
    for damage in &sample {
        newer.sql(&damage.statement);
        let checked = check();
        // The history's gate comes first, and it minds when its own table is harmed.
        let harms_history = history_table.is_some_and(|table| damage.name.starts_with(table));
        if !(harms_history && checked.code() == "migration_history_invalid") {
            assert_eq!(checked.code(), "schema_contract_invalid", "{damage:?}");
            assert!(checked.findings().iter().any(|finding| damage.is_named_by(finding)), "{damage:?}: {checked:#?}");
        }
        newer.reset_to("intact");
    }
    assert_eq!(check().code(), "ready");

    let objects = newer.sql(&format!("SELECT count(DISTINCT (kind, name)) FROM ({DAMAGE}) damage"));
    println!("{}: {objects} objects, {} changes caught", installation[0], sample.len());
}

impl Damage {
    fn is_named_by(&self, finding: &str) -> bool {
        let without_arguments = finding.split('(').next().unwrap();
        without_arguments.ends_with(&format!(" {} {}", self.kind, self.name))
    }
}

fn empty_database(major: &str) -> Postgres {
    let mut server = Postgres::of(major);
    server.admin("CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN; CREATE DATABASE app OWNER owner");
    server.database = "app";
    server
}

fn run_application(server: &Postgres, command: &str) {
    let (program, arguments) = command.split_once(' ').unwrap();
    let mut command = Command::new(provided("READYGATE_TEST_APPLICATIONS").join(program));
    command.args(arguments.split(' ')).env_clear().envs([
        ("PYTHONPATH", SETTINGS),
        ("PYTHONDONTWRITEBYTECODE", "1"),
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &server.port.to_string()),
        ("PGUSER", "owner"),
        ("PGDATABASE", server.database),
    ]);
    Finished::of(command).succeeded();
}

fn capture(server: &Postgres) -> String {
    let flags = "--name app --version 1 --schema public --role runtime=app --exact all --output -";
    Finished::of(readygate(&format!("capture --database-url {} {flags}", server.url("owner")))).succeeded()
}

/// For each way to damage each kind of object, a few objects, always the same.
fn sample(server: &Postgres) -> Vec<Damage> {
    let place = format!("row_number() OVER (PARTITION BY kind, way ORDER BY md5('{SEED}' || way || name))");
    let ranked = format!("SELECT *, {place} AS place FROM ({DAMAGE}) damage");
    let chosen = format!("SELECT json_agg(ranked) FROM ({ranked}) ranked WHERE place <= {SAMPLES_OF_EACH_WAY}");
    serde_json::from_str(&server.sql(&chosen)).unwrap()
}

/// The kinds of its objects and of their parts.
fn kinds_in(contract: &toml::Table) -> BTreeSet<&str> {
    let kinds = contract["objects"].as_table().unwrap();
    let objects = kinds.values().flat_map(|named| named.as_table().unwrap().values());
    let parts = objects.flat_map(|object| object.as_table().unwrap()).filter(|(_, value)| value.is_table());
    kinds.iter().chain(parts).map(|(kind, _)| kind.as_str()).collect()
}
