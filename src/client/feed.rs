//! Verdicts from a monitor in this very process, for a gate that has no server.

use std::{sync::Arc, time::Duration};

use super::{
    clock::Micros,
    message::{Lease, Message},
    shared::Shared,
};
use crate::model::verdict::Verdict;

/// The way in to such a gate. It is for readygate's own programs, and changes freely.
pub struct Feed(pub(super) Arc<Shared>);

impl Feed {
    /// Gives the gate a verdict. `lease` says how long ago its lease began, and how much of it is left.
    pub fn send(&self, verdict: Verdict, lease: Option<(Duration, Duration)>) {
        let micros = |time: Duration| Micros::try_from(time.as_micros()).unwrap_or(0);
        self.0.step(|state, now| {
            let lease = lease.map(|(age, left)| Lease { began: now - micros(age), ends: now + micros(left) });
            state.receive("this process", Message { verdict, lease, server_run: 0, contract: None }, now);
        });
    }
}
