//! The cases of `clients/conformance.json`, which every client must pass.

use serde::Deserialize;

use super::*;
use crate::wire::v1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    target: Option<String>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    at: i64,
    from: Option<String>,
    message: Option<Given>,
    lost: Option<String>,
    state: String,
    ended: Option<String>,
    digest: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct Given {
    code: String,
    began: Option<i64>,
    run: Option<u32>,
    revision: u64,
    closings: u64,
    system: Option<String>,
    timeline: Option<u32>,
    started: Option<i64>,
    database: Option<String>,
    standbys: Vec<String>,
    accepted: Option<u32>,
    target: String,
    digest: Option<String>,
    lacks: String,
}

impl Given {
    fn reply(self, at: i64) -> v1::WatchResponse {
        let (request_micros, is_ready) = (1_u64 << 60, self.code.is_empty());
        let began_micros = request_micros.wrapping_add_signed(self.began.unwrap_or(at) * 1000);
        let lease = v1::Lease { request_micros, began_micros, ends_micros: began_micros + 5_000_000 };
        let epoch = v1::Epoch {
            system_identifier: self.system.unwrap_or("7".to_owned()),
            timeline: self.timeline.unwrap_or(1),
            started_unix_micros: self.started.unwrap_or(1),
        };
        let verdict = v1::Verdict {
            ready: Some(is_ready),
            code: self.code,
            revision: self.revision,
            closings: self.closings,
            target: self.target,
            database: self.database.unwrap_or("shop".to_owned()),
            epoch: (self.lacks != "epoch").then_some(epoch),
            standbys: self
                .standbys
                .into_iter()
                .map(|address| v1::Standby { address, started_unix_micros: 0 })
                .collect(),
            accepted_timeline: self.accepted.map(|timeline| v1::AcceptedTimeline { id: "x".to_owned(), timeline }),
            ..v1::Verdict::default()
        };
        v1::WatchResponse {
            verdict: (self.lacks != "verdict").then_some(verdict),
            lease: (is_ready && self.lacks != "lease").then_some(lease),
            contract: self.digest.map(|digest| v1::Contract { digest, ..v1::Contract::default() }),
            server_run: self.run.unwrap_or(1),
        }
    }
}

#[test]
fn every_case_holds() {
    let cases = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/clients/conformance.json")).unwrap();
    let cases: Vec<Case> = serde_json::from_str(&cases).unwrap();
    assert!(!cases.is_empty());
    for Case { name, target, steps } in cases {
        let (mut state, mut digest) = (State::new("shop@2".to_owned()), String::new());
        for (number, step) in (1..).zip(steps) {
            let (now, before) = (step.at * 1000, state.activation());
            match (step.from.zip(step.message), step.lost) {
                (Some((from, given)), _) => {
                    state.receive(&from, Message::of(given.reply(step.at), target.as_deref(), 0, now), now);
                }
                (None, Some(lost)) => state.disconnect(&lost, FindingKind::ServerUnreachable, now),
                (None, None) => state.settle(now),
            }
            if state.activation() != before {
                digest = state.activation().map(|_| state.contract().digest.clone()).unwrap_or_default();
            }
            let ended = state.take_ending().map(|verdict| verdict.code_text().to_owned());
            assert_eq!(ended.is_some(), before.is_some() && state.activation() != before, "{name}, step {number}");
            let standing = state.activation().map_or(state.verdict().code_text().to_owned(), |_| "open".to_owned());
            let expected = (step.state, step.ended, &step.digest.unwrap_or_default());
            assert_eq!((standing, ended, &digest), expected, "{name}, step {number}");
        }
    }
}
