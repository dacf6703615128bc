//! What a server has said, in the client's own terms.

use std::sync::Arc;

use super::clock::{self, Micros};
use crate::{
    model::{
        Reference,
        verdict::{Code, ContractSummary, Finding, FindingKind, Verdict},
    },
    wire::v1,
};

/// A message from a server, with its lease pinned to the client's clock.
#[derive(Debug, Clone)]
pub(super) struct Message {
    pub(super) verdict: Verdict,
    pub(super) lease: Option<Lease>,
    pub(super) server_run: u32,
    /// A server describes the contract in a stream's first message, and again if it changes.
    pub(super) contract: Option<Arc<ContractSummary>>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Lease {
    pub(super) began: Micros,
    pub(super) ends: Micros,
}

impl Message {
    /// Reads a reply to a request for this target, which was `sent` no earlier than then.
    pub(super) fn of(reply: v1::WatchResponse, target: Option<&str>, sent: Micros, arrived: Micros) -> Self {
        let lease = reply.lease.map(|lease| {
            let pinned =
                [lease.began_micros, lease.ends_micros].map(|time| clock::pin(time, lease.request_micros, sent));
            let [began, ends] = clock::cap(pinned, arrived);
            Lease { began, ends }
        });
        let (verdict, contract) =
            (for_target(reply.verdict.into(), target), reply.contract.map(|it| Arc::new(it.into())));
        Self { verdict, lease, server_run: reply.server_run, contract }
    }
}

/// A server that is older than targets ignores the field, and would vouch for whichever database it has.
pub(super) fn for_target(verdict: Verdict, target: Option<&str>) -> Verdict {
    match target {
        Some(target) if verdict.target.as_deref() != Some(target) && verdict.code != Some(Code::EmptyVerdict) => {
            let finding = Finding::new(FindingKind::TargetUnknown, Reference::Target(target.to_owned()).to_string());
            Verdict::refusal(&verdict.contract, Code::ContractUnknown, vec![finding.brief()])
        }
        _ => verdict,
    }
}
