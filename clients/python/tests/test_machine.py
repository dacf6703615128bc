"""One test for each rule of "A message" and "Settling the gate" in docs/client-protocol.md."""

from math import inf

import pytest
from messages import A, B, decoded, epoch, not_ready, ready

from readygate._machine import Machine
from readygate._values import Code
from readygate.v1 import readiness_pb2 as pb

REFUSED = "schema_contract_invalid"


class Bench(Machine):
    def hear(self, address, response, at):
        self.receive(address, decoded(response), at)
        return self.status.code

    def code_at(self, now):
        self.settle(now)
        return self.status.code

    def codes(self):
        return [transition.status.code for transition in self.take_transitions()]


@pytest.fixture
def new():
    return Bench()


@pytest.fixture
def gate():
    """Open on A's lease, from 0 until just before 5."""
    gate = Bench()
    gate.hear(A, ready(), at=0)
    assert gate.codes() == [""]
    return gate


def test_a_gate_starts_closed(new):
    assert new.code_at(0) == "lease_expired"
    assert new.term is None
    assert new.latest_lease_end() == inf


def test_a_lease_holds_until_its_end_and_not_at_it(gate):
    ends = gate.latest_lease_end()
    assert gate.code_at(ends - 1e-6) == ""
    assert gate.code_at(ends) == "lease_expired"


def test_a_heartbeat_renews_the_lease_within_one_activation(gate):
    term = gate.term
    gate.hear(A, ready(4), at=4)
    assert gate.code_at(8) == ""
    assert gate.term is term
    assert gate.codes() == []


def test_the_gate_is_open_until_the_latest_lease_ends(gate):
    gate.hear(B, ready(2), at=2)
    assert gate.latest_lease_end() == pytest.approx(6.993)
    assert gate.code_at(6) == ""
    assert gate.code_at(7) == "lease_expired"


def test_a_lease_that_ended_on_the_way_opens_nothing(new):
    new.hear(A, ready(), at=6)
    assert new.codes() == []


def test_a_lapse_is_noticed_before_the_news_that_would_hide_it(gate):
    term = gate.term
    assert gate.hear(A, ready(4), at=6) == "lease_expired"
    assert term.ending.code == "lease_expired"


def test_an_observation_begun_after_a_lapse_starts_a_new_activation(gate):
    term = gate.term
    gate.settle(6)
    gate.settle(6.9)  # The barrier stays where the lapse was noticed.
    assert gate.hear(A, ready(6.5), at=7) == ""
    assert gate.term is not term
    assert term.ending is not None


def test_a_lower_revision_of_the_same_run_is_ignored(gate):
    gate.hear(A, not_ready(revision=3, closings=1), at=1)
    assert gate.hear(A, ready(2, revision=2), at=2) == REFUSED


def test_an_ignored_message_still_settles_the_gate(gate):
    gate.hear(A, ready(revision=3), at=1)
    assert gate.hear(A, ready(6, revision=2), at=6) == "lease_expired"


def test_revisions_of_different_runs_are_not_compared(new):
    new.hear(A, not_ready(revision=3), at=1)
    assert new.hear(A, ready(2, revision=1, run=2), at=2) == ""


def test_a_skipped_closing_ends_the_activation_and_starts_another(gate):
    term = gate.term
    gate.hear(A, ready(1, closings=1), at=1)
    assert gate.codes() == ["closing_skipped", ""]
    assert gate.term is not term


def test_a_skipped_closing_is_noticed_across_streams(gate):
    gate.stream_ended(A, 1)
    gate.hear(A, ready(2, closings=1), at=2)
    assert gate.codes() == ["closing_skipped", ""]


@pytest.mark.parametrize(("closings", "codes"), [(1, []), (2, ["unavailable"])])
def test_a_message_that_closes_accounts_for_one_closing(gate, closings, codes):
    gate.hear(B, ready(), at=0)
    gate.hear(A, not_ready("unavailable", closings=closings), at=1)
    assert gate.codes() == codes


def test_a_closing_between_two_messages_that_are_not_ready_was_skipped(gate):
    gate.hear(B, not_ready("unavailable"), at=1)
    gate.hear(B, not_ready("unavailable", closings=1), at=2)
    assert gate.codes() == ["unavailable"]


def test_after_a_skipped_closing_only_its_own_lease_and_later_ones_count(gate):
    gate.hear(B, ready(ends=9), at=0)
    gate.hear(A, ready(1, closings=1), at=2)
    assert gate.hear(A, ready(1, closings=1), at=3) == ""
    gate.hear(B, ready(0.5, ends=9), at=3)
    assert gate.latest_lease_end() == pytest.approx(5.994)
    gate.hear(B, ready(1.5, ends=9), at=3)
    assert gate.latest_lease_end() == pytest.approx(8.991)


def test_a_skipped_closing_without_a_lease_raises_the_barrier_to_now(new):
    new.hear(A, not_ready("unavailable"), at=0)
    new.hear(A, not_ready("unavailable", closings=1), at=2)
    assert new.hear(B, ready(1.9), at=3) == "unavailable"
    assert new.hear(B, ready(2.1), at=3) == ""


def test_a_skipped_closing_never_lowers_the_barrier(gate):
    gate.hear(B, not_ready(), at=2)
    gate.stream_ended(B, 2)
    assert gate.hear(A, ready(1, closings=1), at=3) == "lease_expired"
    assert gate.hear(A, ready(1.5, closings=1), at=3) == "lease_expired"


@pytest.mark.parametrize(("fields", "ends"), [({}, 4.995), ({"run": 2}, 1.998), ({"epoch": epoch(started=6)}, 1.998)])
def test_a_ready_message_shortens_only_a_lease_of_another_run_or_epoch(gate, fields, ends):
    gate.hear(A, ready(ends=2, **fields), at=1)
    assert gate.latest_lease_end() == pytest.approx(ends)


def test_leases_on_different_databases_close_the_gate(gate):
    assert gate.hear(B, ready(1, database="other"), at=1) == "topology_unsafe"


def test_a_change_of_database_ends_the_activation(gate):
    gate.hear(A, ready(1, database="other", run=2), at=1)
    assert gate.codes() == ["epoch_changed", ""]


def test_closings_of_different_runs_or_addresses_are_not_compared(gate):
    gate.hear(A, ready(1, closings=9, run=2), at=1)
    gate.hear(B, ready(1, closings=20, run=2), at=1)
    assert gate.codes() == []


def test_a_higher_timeline_drops_the_leases_on_lower_ones(gate):
    gate.hear(B, ready(1, epoch=epoch(2)), at=1)
    assert gate.codes() == ["epoch_changed", ""]
    assert gate.term.first_lease.epoch.timeline == 2


def test_a_timeline_is_learnt_from_a_message_that_is_not_ready(gate):
    assert gate.hear(B, not_ready("unavailable", epoch=epoch(2)), at=1) == "unavailable"
    assert gate.hear(A, ready(2), at=2) == "topology_unsafe"


def test_ready_on_a_lower_timeline_does_not_disturb_the_others(new):
    new.hear(A, ready(epoch=epoch(2)), at=0)
    new.hear(B, ready(1), at=1)
    assert new.codes() == [""]
    assert new.code_at(5) == "topology_unsafe"


def test_ready_on_a_lower_timeline_ends_a_refusal(new):
    new.hear(A, not_ready(epoch=epoch(2)), at=0)
    new.hear(B, ready(1, epoch=epoch(2)), at=1)
    assert new.hear(A, ready(2), at=2) == ""


@pytest.mark.parametrize("other", [epoch(1, system="88"), epoch(1, system=""), epoch(0)])
def test_timelines_are_compared_only_within_one_known_system(new, other):
    new.hear(A, ready(epoch=epoch(3, system="")), at=0)
    new.hear(A, ready(epoch=epoch(3)), at=0)
    assert new.hear(A, ready(1, epoch=other), at=1) == ""


def test_an_accepted_timeline_is_applied_once(new):
    accepted = pb.AcceptedTimeline(id="restore", timeline=1)
    new.hear(A, ready(epoch=epoch(3)), at=0)
    assert new.hear(A, ready(1, accepted_timeline=accepted), at=1) == ""
    assert new.hear(A, ready(2, epoch=epoch(2), accepted_timeline=accepted), at=2) == ""
    assert new.hear(A, ready(3, accepted_timeline=accepted), at=3) == "topology_unsafe"


def test_an_accepted_timeline_is_not_spent_on_a_message_without_an_epoch(new):
    accepted = pb.AcceptedTimeline(id="restore", timeline=1)
    new.hear(A, ready(epoch=epoch(3)), at=0)
    new.hear(A, not_ready("unavailable", accepted_timeline=accepted), at=1)
    assert new.hear(A, ready(2, accepted_timeline=accepted), at=2) == ""


@pytest.mark.parametrize("code", ["unavailable", "contract_unknown"])
def test_one_servers_trouble_withdraws_only_its_own_lease(gate, code):
    gate.hear(B, ready(3), at=3)
    assert gate.hear(B, not_ready(code), at=4) == ""
    assert gate.code_at(5) == code


def test_one_servers_trouble_ends_its_refusal(new):
    new.hear(A, not_ready(), at=0)
    new.hear(B, ready(1), at=1)
    assert new.hear(A, not_ready("unavailable"), at=2) == ""


def test_withdrawing_the_last_lease_raises_the_barrier(gate):
    gate.hear(A, not_ready("unavailable"), at=2)
    assert gate.hear(B, ready(1), at=3) == "unavailable"


@pytest.mark.parametrize("code", [REFUSED, "a_code_of_the_future", "empty_verdict"])
def test_any_other_code_closes_the_gate_and_takes_every_lease(gate, code):
    assert gate.hear(B, not_ready(code), at=1) == code
    assert gate.latest_lease_end() == inf


def test_a_refusal_outweighs_a_later_lease_and_gives_the_code(gate):
    gate.hear(B, not_ready(), at=1)
    assert gate.hear(A, ready(2), at=2) == REFUSED


@pytest.mark.parametrize(("began", "code"), [(-1, "lease_expired"), (0, "lease_expired"), (0.001, "")])
def test_only_an_observation_begun_after_a_refusal_reopens(new, began, code):
    new.hear(A, not_ready(), at=0)
    assert new.hear(A, ready(began), at=1) == code


def test_a_repeated_refusal_takes_leases_but_leaves_the_barrier(new):
    new.hear(A, not_ready(), at=0)
    new.hear(B, ready(1), at=1)
    new.hear(A, not_ready(), at=2)
    assert new.latest_lease_end() == inf
    assert new.hear(A, ready(1), at=3) == ""


def test_an_address_whose_stream_ends_keeps_its_lease(gate):
    gate.stream_ended(A, 1)
    assert gate.code_at(4) == ""


def test_an_address_whose_stream_ends_stops_refusing(new):
    new.hear(A, not_ready(), at=0)
    new.hear(B, ready(1), at=1)
    new.stream_ended(A, 2)
    assert new.status.is_open


@pytest.mark.parametrize("message", [not_ready(), not_ready("unavailable"), ready(1)])
def test_the_code_comes_only_from_an_address_that_still_has_a_stream(new, message):
    new.hear(A, not_ready("unavailable", epoch=epoch(2)), at=0)
    new.hear(A, message, at=1)
    new.hear(B, not_ready("contract_unknown"), at=1)
    new.stream_ended(A, 2)
    assert new.status.code == "contract_unknown"
    new.stream_ended(B, 3)
    assert new.status.code == "lease_expired"
    assert new.hear(A, not_ready("unavailable"), at=4) == "unavailable"


def test_a_removed_address_is_forgotten_once_its_lease_ends(new):
    new.hear(A, ready(revision=9), at=0)
    new.address_removed(A, 1)
    assert new.code_at(4) == ""
    new.settle(6)
    assert new.hear(A, ready(7, revision=1), at=7) == ""


def test_leases_of_different_epochs_close_the_gate_until_they_agree(gate):
    assert gate.hear(B, ready(1, epoch=epoch(started=6)), at=1) == "topology_unsafe"
    assert gate.hear(A, ready(2, epoch=epoch(started=6)), at=2) == ""


def test_a_restart_of_the_primary_ends_the_activation(gate):
    term = gate.term
    gate.hear(A, ready(1, epoch=epoch(started=6)), at=1)
    assert term.ending.code == "epoch_changed"
    assert gate.term.first_lease.epoch.started_unix_micros == 6


def test_a_gate_that_is_shut_down_never_reopens(gate):
    gate.shut_down(Code.SHUT_DOWN)
    assert gate.hear(A, ready(1), at=1) == "shut_down"
    assert gate.term is None


def test_a_term_ends_when_no_server_that_is_left_names_one_of_its_standbys(new):
    one, two = (pb.Standby(address=address, started_unix_micros=1) for address in ("one", "two"))
    new.hear(A, ready(standbys=[one, two]), at=0)
    new.hear(B, ready(standbys=[two]), at=0)
    assert new.codes() == [""]
    new.hear(A, not_ready("unavailable"), at=1)
    assert new.codes() == ["epoch_changed", ""]
    assert [standby.address for standby in new.term.first_lease.verdict.standbys] == ["two"]
