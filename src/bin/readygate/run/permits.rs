//! When the command may run: while the gate is open, and with `--migrates` also before it has first opened.

use std::mem;

use futures_util::StreamExt;
use readygate::{
    client::{Activation, Gate},
    model::verdict::{Code, Verdict},
};

use super::log::Log;

/// Leave for the command to run, from one start to one stop.
pub(super) enum Permit {
    Open(Activation),
    /// The database is only behind, and the command will migrate it.
    Migrating,
}

pub(super) struct Permits {
    gate: Gate,
    /// This ends for good at the first "ready": a database that is behind after that has been damaged or replaced.
    may_migrate: bool,
    has_explained: bool,
    log: Log,
}

impl Permits {
    pub(super) fn new(gate: Gate, may_migrate: bool, log: Log) -> Self {
        Self { gate, may_migrate, has_explained: false, log }
    }

    pub(super) fn verdict(&self) -> Verdict {
        self.gate.verdict()
    }

    /// Waits until the command may start.
    pub(super) async fn next(&mut self) -> Permit {
        let mut transitions = self.gate.transitions();
        loop {
            if let Some(activation) = self.gate.current() {
                self.may_migrate = false;
                return Permit::Open(activation);
            }
            let verdict = self.gate.verdict();
            if self.may_migrate && verdict.behind {
                self.log.say(
                    "the database is only behind, so the command may migrate it; it is gated from the first \"ready\"",
                );
                return Permit::Migrating;
            }
            // An epoch shows that the database was seen, and that this is not just the wait for a first verdict.
            if self.may_migrate && verdict.epoch.is_some() && !mem::replace(&mut self.has_explained, true) {
                self.log.say(
                    "--migrates waits, since this cannot be shown to be only a lack of migrations. That takes an empty \
                     database, or a history in the contract; with Alembic, one captured with --revisions",
                );
            }
            transitions.next().await;
        }
    }

    /// Waits until the command must stop.
    pub(super) async fn ended(&mut self, permit: Permit) {
        let activation = match permit {
            Permit::Open(activation) => Some(activation),
            Permit::Migrating => self.first_opening().await,
        };
        if let Some(activation) = activation {
            activation.ended().await;
        }
    }

    /// The activation that follows a migration, or `None` if the command must stop first. A migration passes through
    /// states that no contract has, and takes locks, so only a wrong server interrupts it.
    async fn first_opening(&mut self) -> Option<Activation> {
        let (mut transitions, mut verdict) = (self.gate.transitions(), self.gate.verdict());
        loop {
            match verdict.code {
                None => {
                    self.may_migrate = false;
                    return self.gate.current();
                }
                Some(Code::ServerVersionUnsupported | Code::ServerNotWritablePrimary | Code::TopologyUnsafe) => {
                    return None;
                }
                Some(_) => verdict = transitions.next().await?,
            }
        }
    }
}
