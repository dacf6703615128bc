"""The cases of clients/conformance.json, which every client must pass."""

import json
from collections import defaultdict
from pathlib import Path

import pytest
from messages import epoch, not_ready, ready

from readygate._machine import Machine
from readygate._options import Endpoint
from readygate._wire import Decoder
from readygate.v1 import readiness_pb2 as pb

CASES = json.loads((Path(__file__).parents[2] / "conformance.json").read_text())
assert CASES


def reply(
    began, code="", run=1, system="7", timeline=1, started=1, standbys=(), accepted=0, digest="", lacks="", **fields
):
    fields = {"database": "shop", "epoch": epoch(timeline, system, started)} | fields
    fields["standbys"] = [pb.Standby(address=address) for address in standbys]
    if accepted:
        fields["accepted_timeline"] = pb.AcceptedTimeline(id="x", timeline=accepted)
    response = not_ready(code, run=run, **fields) if code else ready(began / 1000, run=run, **fields)
    response.ClearField("contract")
    if digest:
        response.contract.digest = digest
    if lacks:
        (response.verdict if lacks == "epoch" else response).ClearField(lacks)
    return response.SerializeToString()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_case_holds(case):
    machine, decoders = Machine(), defaultdict(lambda: Decoder(0, case.get("target", "")))
    for step in case["steps"]:
        now, before = step["at"] / 1000, machine.term
        if "from" in step:
            body = reply(**{"began": step["at"]} | step["message"])
            machine.receive(Endpoint(step["from"], 1), decoders[step["from"]].decode(body, now), now)
        elif "lost" in step:
            machine.stream_ended(Endpoint(step["lost"], 1), now)
        else:
            machine.settle(now)
        ended = before.ending.code if before and before.ending is not None else None
        digest = machine.term.first_lease.contract.digest if machine.term else ""
        expected = step["state"], step.get("ended"), step.get("digest", "")
        assert (machine.status.code or "open", ended, digest) == expected, step
