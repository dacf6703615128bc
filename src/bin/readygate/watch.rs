//! `readygate watch`: what a replica subscribed to these servers would see.

use std::{io::Write, process::ExitCode, time::SystemTime};

use clap::Args;
use futures_util::StreamExt;

use crate::{arguments::SubscriptionFlags, render};

#[derive(Args)]
pub struct Watch {
    #[command(flatten)]
    subscription: SubscriptionFlags,
    /// Print each verdict as one line of JSON
    #[arg(long, env = "READYGATE_JSON", value_parser = clap::builder::FalseyValueParser::new())]
    json: bool,
}

impl Watch {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let gate = self.subscription.gate()?;
        let mut transitions = gate.transitions();
        let out = &mut anstream::stdout();
        while let Some(verdict) = transitions.next().await {
            if self.json {
                writeln!(out, "{}", serde_json::to_string(&verdict)?)?;
            } else {
                render::transition(out, SystemTime::now(), &verdict)?;
            }
        }
        Ok(ExitCode::FAILURE)
    }
}
