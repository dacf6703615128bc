"""Waits on a gate's own condition, since a change of findings or of trace is not a transition."""

from scripted_server import PATIENCE


def until(gate, condition):
    result = gate._keeper.wait_until(condition, PATIENCE)
    assert result, gate.status
    return result


def kinds(gate):
    return [finding.kind for finding in gate.status.verdict.findings]


def outages(gate):
    return until(gate, lambda: kinds(gate))
