//! `run --dry-run`: says what gating would have done to a command that it leaves alone.

use std::{convert::Infallible, time::Duration};

use readygate::model::verdict::Verdict;
use tokio::time::Instant;

use super::{log::Log, permits::Permits};

pub(super) struct DryRun {
    log: Log,
    /// Since when the command would not have been running.
    stopped_since: Option<Instant>,
    stops: u32,
    time_stopped: Duration,
}

impl DryRun {
    pub(super) fn new(log: Log) -> Self {
        Self { log, stopped_since: Some(Instant::now()), stops: 0, time_stopped: Duration::ZERO }
    }

    pub(super) async fn follow(&mut self, permits: &mut Permits) -> Infallible {
        loop {
            let permit = permits.next().await;
            let again = if self.stops == 0 { "" } else { " again" };
            let waited = self.end_wait();
            self.log.say(format!("dry run: would have started the command{again}, after {waited:.1?}"));
            permits.ended(permit).await;
            self.stopped_since = Some(Instant::now());
            self.stops += 1;
            self.log.say(format!("dry run: would have stopped the command: {}", reason(&permits.verdict())));
        }
    }

    /// Sums up, once the command has ended.
    pub(super) fn finish(mut self) {
        if self.stopped_since.is_some() {
            let waited = self.end_wait();
            self.log.say(format!("dry run: the command would still be waiting, after {waited:.1?}"));
        }
        let Self { stops, time_stopped, log, .. } = self;
        let times = if stops == 1 { "time" } else { "times" };
        log.say(format!(
            "dry run: it would have been stopped {stops} {times}, and have waited {time_stopped:.1?} in all"
        ));
    }

    fn end_wait(&mut self) -> Duration {
        let waited = self.stopped_since.take().map(|since| since.elapsed()).unwrap_or_default();
        self.time_stopped += waited;
        waited
    }
}

fn reason(verdict: &Verdict) -> String {
    match (&verdict.code, verdict.findings.first()) {
        (Some(code), Some(finding)) => format!("{code}: {finding}"),
        (Some(code), None) => code.to_string(),
        (None, _) => "the primary has changed, or the gate closed for a moment".to_owned(),
    }
}
