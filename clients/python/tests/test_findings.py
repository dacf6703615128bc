"""What a gate says of the servers that it cannot hear."""

import socket
import threading

import pytest
from grpc import StatusCode
from messages import A, B, decoded, not_ready, ready
from scripted_server import PATIENCE
from waiting import outages, until

from readygate import Finding, Gate, NotReadyError, _dns
from readygate._machine import Machine
from readygate._values import Outage


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (StatusCode.UNAUTHENTICATED, "credentials_refused"),
        (StatusCode.RESOURCE_EXHAUSTED, "server_full"),
        (StatusCode.UNAVAILABLE, "server_unreachable"),
    ],
)
def test_a_failed_call_is_explained_and_tried_again(server, status, kind):
    with Gate(server.name, "shop@2") as gate:
        server.next_call().fail(status)
        outages(gate)
        assert gate.status.verdict.findings == (Finding(kind, f"server {server.name}"),)
        with pytest.raises(NotReadyError, match=kind):
            gate.wait_open(0)
        server.next_call().send(ready())
        gate.wait_open(PATIENCE)


def test_what_a_server_said_before_its_stream_failed_does_not_hide_why_it_has_none(server):
    with Gate(server.name, "shop@2") as gate:
        call = server.next_call()
        call.send(not_ready("unavailable"))
        until(gate, lambda: gate.status.code == "unavailable")
        call.fail(StatusCode.UNAUTHENTICATED)
        until(gate, lambda: gate.status.code == "lease_expired")
        assert gate.status.verdict.findings == (Finding("credentials_refused", f"server {server.name}"),)


def test_an_outage_keeps_the_lease_and_is_reported_until_a_message_or_removal():
    machine = Machine()
    machine.receive(A, decoded(ready()), 0)
    machine.note_outage(B, Outage.SERVER_FULL, 1)
    machine.note_outage(A, Outage.CREDENTIALS_REFUSED, 1)
    assert machine.status.is_open
    machine.settle(5)
    refused, full = Finding("credentials_refused", f"server {A}"), Finding("server_full", f"server {B}")
    assert machine.status.verdict.findings == (refused, full)
    machine.receive(A, decoded(ready()), 6)
    assert machine.status.verdict.findings == (full,)
    machine.address_removed(B, 6)
    assert machine.status.verdict.findings == ()
    assert [transition.status.code for transition in machine.take_transitions()] == ["", "lease_expired"]


def test_a_name_has_a_finding_until_it_resolves(server, monkeypatch):
    registered = threading.Event()

    def resolve(_):
        if not registered.is_set():
            raise socket.gaierror("no such name")
        return {server.address}

    monkeypatch.setattr(_dns, "resolve", resolve)
    with Gate("readygate.test:1", "shop@2") as gate:
        outages(gate)
        assert gate.status.verdict.findings == (Finding("server_unreachable", "server readygate.test:1"),)
        registered.set()
        until(gate, lambda: not gate.status.verdict.findings)
