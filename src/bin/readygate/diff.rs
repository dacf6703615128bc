//! `readygate diff`.

use std::{io::Write, process::ExitCode};

use clap::{Args, ValueEnum};
use readygate::{
    contract::{Change, changes},
    model::verdict::Class,
};
use serde_json::json;

use crate::{contracts, render};

#[derive(Args)]
pub struct Diff {
    /// The old build's contract: a file or a bundled one
    old: String,
    /// The new build's
    new: String,
    /// The mildest change that makes the exit status 1
    #[arg(long, env = "READYGATE_FAIL_ON", value_name = "CLASS", default_value = "any")]
    fail_on: FailOn,
    /// Print one line of JSON
    #[arg(long, env = "READYGATE_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Any,
    Risky,
    Breaking,
}

impl Diff {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (old, new) = (contracts::load(&self.old)?, contracts::load(&self.new)?);
        let changes = changes(&old, &new);
        let classes = || changes.iter().map(|change| change.consequence.class());
        let [safe, risky, breaking] =
            [Class::Safe, Class::Risky, Class::Breaking].map(|class| classes().filter(|it| *it == class).count());
        let out = &mut anstream::stdout();
        if self.json {
            let changes = Vec::from_iter(changes.iter().map(as_json));
            writeln!(
                out,
                "{}",
                json!({ "old": old.id(), "new": new.id(), "additive": breaking == 0, "changes": changes })
            )?;
        } else {
            render::changes(out, &changes)?;
            writeln!(out, "{} to {}: {safe} safe, {risky} risky, {breaking} breaking", old.id(), new.id())?;
        }
        let mildest = match self.fail_on {
            FailOn::Any => Class::Safe,
            FailOn::Risky => Class::Risky,
            FailOn::Breaking => Class::Breaking,
        };
        Ok(if classes().any(|class| class >= mildest) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn as_json(Change { verb, item, consequence, old, new, .. }: &Change) -> serde_json::Value {
    let class = consequence.class();
    let mut object =
        json!({ "change": verb, "item": item.to_string(), "class": class, "breaking": class == Class::Breaking });
    for (key, text) in [("reason", &Some(consequence.to_string())), ("old", old), ("new", new)] {
        if let Some(text) = text {
            object[key] = json!(text);
        }
    }
    object
}
