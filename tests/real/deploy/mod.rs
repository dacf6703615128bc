//! The files in `deploy/`. No container runs: real tools read each file, and its commands start the real programs.

mod chart;
mod cluster;
mod compose;
mod image;
mod monitoring;
mod pod;
mod sandbox;
mod sidecar;
mod systemd;

use std::{fs, process::Command};

use serde_json::Value;

use crate::lab::{Gate, provided};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// A file of the project.
fn read(path: &str) -> String {
    fs::read_to_string(format!("{PROJECT}/{path}")).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// A tool from `scripts/tools.sh`, in the project's root. It knows nothing of the user's own clusters.
fn tool(name: &str, arguments: &str) -> Command {
    let folder = if name.starts_with("prom") { "READYGATE_TEST_PROMETHEUS" } else { "READYGATE_TEST_KUBERNETES" };
    let mut command = Command::new(provided(folder).join(name));
    command.args(arguments.split_whitespace()).current_dir(PROJECT).env_clear();
    command.env("HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// The status and body of a GET, if something answers.
fn get(url: &str, query: &[(&str, &str)]) -> Option<(u16, String)> {
    let mut reply = Gate::agent().build().new_agent().get(url).query_pairs(query.iter().copied()).call().ok()?;
    Some((reply.status().as_u16(), reply.body_mut().read_to_string().ok()?))
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

/// The items of a list that may be left out.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &Value) -> &'a Value {
    items(list).find(|item| item["name"] == *name).unwrap_or_else(|| panic!("no {name} in {list}"))
}
