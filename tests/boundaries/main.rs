//! Holds the source to `boundaries.toml`, and prints what it finds. It is quick, so it runs
//! whatever filter `cargo test` was given.

mod audit;
mod checkout;
mod mentions;
mod policy;
mod uses;

use std::{path::Path, process::ExitCode};

fn main() -> anyhow::Result<ExitCode> {
    let report = audit::audit(Path::new(env!("CARGO_MANIFEST_DIR")))?;
    println!("{}", serde_json::to_string_pretty(&report)?);
    Ok(if report.compatible { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
