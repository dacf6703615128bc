//! `readygate diff`.

use std::{io::Write, process::ExitCode};

use clap::Args;
use readygate::contract::{Change, changes};
use serde_json::json;

use crate::{contracts, render};

#[derive(Args)]
pub struct Diff {
    /// The old build's contract: a file or a bundled one
    old: String,
    /// The new build's
    new: String,
    /// Print one line of JSON
    #[arg(long, env = "READYGATE_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
}

impl Diff {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (old, new) = (contracts::load(&self.old)?, contracts::load(&self.new)?);
        let changes = changes(&old, &new);
        let breaking = changes.iter().filter(|change| change.risk.is_some()).count();
        let out = &mut anstream::stdout();
        if self.json {
            writeln!(
                out,
                "{}",
                json!({ "old": old.id(), "new": new.id(), "additive": breaking == 0, "changes": Vec::from_iter(changes.iter().map(as_json)) })
            )?;
        } else {
            render::changes(out, &changes)?;
            writeln!(out, "{} to {}: {} additive, {breaking} breaking", old.id(), new.id(), changes.len() - breaking)?;
        }
        Ok(if changes.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn as_json(Change { verb, item, risk, old, new }: &Change) -> serde_json::Value {
    let mut object = json!({ "change": verb, "item": item.to_string(), "breaking": risk.is_some() });
    for (key, text) in [("reason", &risk.map(|risk| risk.to_string())), ("old", old), ("new", new)] {
        if let Some(text) = text {
            object[key] = json!(text);
        }
    }
    object
}
