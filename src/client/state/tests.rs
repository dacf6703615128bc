use super::*;
use crate::model::verdict::AcceptedTimeline;

const LEASE: Micros = 5000;

fn message(code: Option<Code>, began: Micros) -> Message {
    let epoch = Epoch { system_identifier: Some("7".to_owned()), timeline: Some(1), started_unix_micros: 1 };
    let lease = code.is_none().then_some(Lease { began, ends: began + LEASE });
    Message {
        verdict: Verdict { code, epoch: Some(epoch), ..Verdict::refusal("shop@2", Code::Unavailable, Vec::new()) },
        lease,
        server_run: 1,
    }
}

fn ready(began: Micros) -> Message {
    message(None, began)
}

fn refusal(code: Code) -> Message {
    message(Some(code), 0)
}

impl Message {
    fn with(mut self, change: impl FnOnce(&mut Verdict)) -> Self {
        change(&mut self.verdict);
        self
    }

    fn on_timeline(self, timeline: u32) -> Self {
        self.with(|verdict| verdict.epoch.as_mut().unwrap().timeline = Some(timeline))
    }
}

/// Two servers have vouched at time 0.
fn open() -> State {
    let mut state = State::new("shop@2".to_owned());
    state.receive("a", ready(0), 0);
    state.receive("b", ready(0), 0);
    state
}

fn standing(state: &State) -> Result<u64, String> {
    assert_eq!(state.activation().is_some(), state.verdict().is_ready());
    state.activation().ok_or(state.verdict().code_text().to_owned())
}

fn closed(code: Code) -> Result<u64, String> {
    Err(code.to_string())
}

#[test]
fn it_starts_closed_and_closes_when_the_last_lease_ends_connected_or_not() {
    assert_eq!(standing(&State::new(String::new())), closed(Code::LeaseExpired));
    let mut state = open();
    state.receive("b", ready(1000), 1000);
    state.disconnect("b", FindingKind::ServerUnreachable, 1001);
    state.settle(LEASE + 999);
    assert_eq!(standing(&state), Ok(1));
    state.settle(LEASE + 1000);
    assert_eq!(standing(&state), closed(Code::LeaseExpired));
}

#[test]
fn a_lapse_is_not_hidden_by_a_heartbeat_that_waited_in_a_buffer() {
    let mut state = open();
    state.receive("a", ready(5500), 6000);
    assert_eq!(standing(&state), closed(Code::LeaseExpired));
    state.receive("a", ready(6001), 6100);
    assert_eq!(standing(&state), Ok(2));
}

#[test]
fn one_servers_trouble_withdraws_only_its_own_lease() {
    for code in [Code::Unavailable, Code::ContractUnknown] {
        let mut state = open();
        state.receive("a", refusal(code.clone()).with(|verdict| verdict.closings = 1), 1);
        assert_eq!(standing(&state), Ok(1));
        state.receive("b", refusal(code.clone()), 2);
        assert_eq!(standing(&state), closed(code));
    }
}

#[test]
fn a_refusal_closes_while_its_server_is_connected_and_only_a_later_observation_reopens() {
    let mut state = open();
    let novel = Code::Other("novel".to_owned());
    state.receive("a", refusal(novel.clone()), 100);
    state.receive("b", ready(200), 200);
    assert_eq!(standing(&state), closed(novel.clone()));
    state.receive("a", refusal(novel), 300);
    state.disconnect("a", FindingKind::ServerUnreachable, 400);
    state.receive("b", ready(100), 500);
    assert_eq!(standing(&state), closed(Code::LeaseExpired));
    state.receive("b", ready(101), 500);
    assert_eq!(standing(&state), Ok(2));
}

#[test]
fn ready_without_a_lease_or_an_epoch_is_a_refusal() {
    for hollow in [Message { lease: None, ..ready(1) }, ready(1).with(|verdict| verdict.epoch = None)] {
        let mut state = open();
        state.receive("a", hollow, 1);
        assert_eq!(standing(&state), closed(Code::EmptyVerdict));
    }
}

#[test]
fn a_skipped_closing_ends_the_activation_but_another_runs_count_does_not() {
    let mut state = open();
    state.receive("a", Message { server_run: 2, ..ready(1).with(|verdict| verdict.closings = 9) }, 1);
    assert_eq!(standing(&state), Ok(1));
    state.receive("b", ready(2).with(|verdict| verdict.closings = 1), 2);
    assert_eq!(standing(&state), Ok(2));
}

#[test]
fn an_older_revision_from_an_overlapping_stream_is_ignored() {
    let mut state = open();
    state.receive("a", refusal(Code::TopologyUnsafe).with(|verdict| verdict.revision = 2), 1);
    state.receive("a", ready(2), 2);
    assert_eq!(standing(&state), closed(Code::TopologyUnsafe));
}

#[test]
fn a_promotion_starts_a_new_activation_and_the_old_timeline_never_counts_again() {
    let mut state = open();
    state.receive("a", ready(1).on_timeline(2), 1);
    state.receive("b", ready(2), 2);
    assert_eq!(standing(&state), Ok(2));
    state.receive("b", ready(LEASE), LEASE + 1);
    assert_eq!(standing(&state), closed(Code::TopologyUnsafe));
}

#[test]
fn servers_that_vouch_for_different_epochs_keep_it_closed() {
    let restarted = |began| ready(began).with(|verdict| verdict.epoch.as_mut().unwrap().started_unix_micros = 2);
    let mut state = open();
    state.receive("a", restarted(1), 1);
    assert_eq!(standing(&state), closed(Code::TopologyUnsafe));
    state.receive("b", restarted(2), 2);
    assert_eq!(standing(&state), Ok(2));
}

#[test]
fn an_accepted_timeline_is_applied_once() {
    let accepted = |began| {
        ready(began)
            .with(|verdict| verdict.accepted_timeline = Some(AcceptedTimeline { id: "x".to_owned(), timeline: 1 }))
    };
    let mut state = State::new(String::new());
    state.receive("a", ready(0).on_timeline(2), 0);
    state.receive("a", accepted(1), 1);
    assert_eq!(standing(&state), Ok(2));
    state.receive("a", accepted(2).on_timeline(2), 2);
    state.receive("a", accepted(3), 3);
    assert_eq!(standing(&state), closed(Code::TopologyUnsafe));
}

#[test]
fn a_skipped_closing_may_have_been_a_refusal_so_older_leases_are_void() {
    let mut state = open();
    state.receive("a", refusal(Code::Unavailable).with(|verdict| verdict.closings = 2), 100);
    state.receive("b", ready(50), 200);
    assert_eq!(standing(&state), closed(Code::Unavailable));
}

#[test]
fn a_slow_new_stream_does_not_shorten_a_lease() {
    let mut state = State::new(String::new());
    state.receive("a", ready(0), 0);
    state.receive("a", ready(-LEASE), 100);
    assert_eq!((standing(&state), state.next_lease_end()), (Ok(1), Some(LEASE)));
}

#[test]
fn servers_that_vouch_for_different_databases_keep_it_closed() {
    let mut state = open();
    state.receive("a", ready(1).with(|verdict| verdict.database = "other".to_owned()), 1);
    assert_eq!(standing(&state), closed(Code::TopologyUnsafe));
}

#[test]
fn an_activation_ends_when_no_server_that_is_left_names_one_of_its_standbys() {
    let naming = |addresses: &[&str], began| {
        let standby = |address: &&str| Standby { address: (*address).to_owned(), started_unix_micros: 1 };
        ready(began).with(|verdict| verdict.standbys = addresses.iter().map(standby).collect())
    };
    let mut state = State::new("shop@2".to_owned());
    state.receive("a", naming(&["one", "two"], 0), 0);
    state.receive("b", naming(&["two"], 1000), 1000);
    assert_eq!(standing(&state), Ok(1));
    state.settle(LEASE);
    assert_eq!((standing(&state), state.verdict().standbys.len()), (Ok(2), 1));
}
