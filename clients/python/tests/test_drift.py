"""The classes of findings, drift, and who hears of their changes."""

import asyncio

import pytest
from messages import A, B, decoded, not_ready, ready
from scripted_server import PATIENCE

from readygate import AsyncGate, Drift, Finding, Gate, Verdict
from readygate._keeper import Keeper
from readygate.v1 import readiness_pb2 as pb


def finding(class_):
    return pb.Finding(kind="object_extra", object="index i", **{"class": class_})


def heard(*messages, warnings=True):
    """The transitions that these pairs of an address and a response cause."""
    keeper, statuses = Keeper(lambda: 2.0), []
    with keeper.listening(statuses.append, warnings=warnings):
        for address, response in messages:
            keeper.receive(address, decoded(response))
    return statuses[1:]


@pytest.mark.parametrize(("sent", "seen"), [("risky", "risky"), ("", None), ("from_the_future", "from_the_future")])
def test_a_finding_has_the_class_that_the_server_gave(sent, seen):
    verdict = decoded(not_ready(findings=[finding(sent)], warnings=[finding(sent)])).verdict
    assert (verdict.findings[0].class_, verdict.warnings[0].class_) == (seen, seen)


def test_a_verdict_has_drift_only_if_the_server_sent_some():
    assert decoded(ready(drift=pb.Drift(safe=40, risky=2, digest=2**64 - 1))).verdict.drift == Drift(40, 2, 2**64 - 1)
    assert decoded(ready()).verdict.drift is None


def test_values_made_without_class_or_drift_still_match_those_of_a_server():
    assert Finding("object_extra", "index i") in set(decoded(ready(warnings=[finding("safe")])).verdict.warnings)
    verdict = Verdict("", "shop", None, (), 18, (), 0, (), "ab", "cd")
    assert (verdict.trace_id, verdict.span_id, verdict.drift) == ("ab", "cd", None)


@pytest.mark.parametrize("message", [ready, not_ready])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"warnings": [finding("")]}),
        ({"warnings": [finding("safe")]}, {"warnings": [finding("risky")]}),
        ({"drift": pb.Drift(safe=40, digest=1)}, {"drift": pb.Drift(safe=40, digest=2)}),
        ({"drift": pb.Drift(risky=1, digest=1)}, {}),
    ],
)
def test_a_change_of_warnings_or_drift_is_heard_once_and_only_on_request(message, before, after):
    messages = [(A, message(**fields)) for fields in (before, before, after, after)]
    assert [status.verdict for status in heard(*messages)] == [decoded(messages[i][1]).verdict for i in (0, 2)]
    assert len(heard(*messages, warnings=False)) == 1


def test_servers_with_different_warnings_make_no_transitions_by_renewing_in_turn():
    troubled = {"warnings": [finding("")]}
    assert len(heard((A, ready(0)), (B, ready(0.5, **troubled)), (A, ready(1)), (B, ready(1.5, **troubled)))) == 1


def test_drift_is_heard_from_a_message_whose_lease_is_shorter_than_the_one_held():
    statuses = heard((A, ready(0, 5)), (A, ready(0, 4, drift=pb.Drift(safe=1, digest=1))))
    assert [status.verdict.drift for status in statuses] == [None, Drift(1, 0, 1)]


def test_drift_reaches_a_thread_and_leaves_its_activation_alone(server):
    with Gate(server.name, "shop@2") as gate:
        call = server.next_call()
        call.send(ready())
        with gate.activation(PATIENCE) as activation:
            plain, detailed = gate.transitions(), gate.transitions(warnings=True)
            assert next(plain) == next(detailed)
            call.send(ready(drift=pb.Drift(risky=1, digest=7)))
            assert gate._keeper.wait_until(lambda: gate.status.verdict.drift, PATIENCE)
            assert not activation.ended
    assert [status.code for status in plain] == ["shut_down"]
    assert [status.code for status in detailed] == ["", "shut_down"]


def test_drift_reaches_a_task(server):
    async def listen():
        async with asyncio.timeout(PATIENCE), AsyncGate(server.name, "shop@2") as gate:
            call = server.next_call()
            call.send(ready())
            async with gate.activation():
                transitions = gate.transitions(warnings=True)
                await anext(transitions)
                call.send(ready(drift=pb.Drift(risky=1, digest=7)))
                return await anext(transitions)

    assert asyncio.run(listen()).verdict.drift == Drift(0, 1, 7)
