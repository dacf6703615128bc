"""Watch messages for tests. Times are seconds after the request."""

import math

from readygate._options import Endpoint
from readygate._wire import Decoder
from readygate.v1 import readiness_pb2 as pb

A, B = Endpoint("127.0.0.1", 1), Endpoint("127.0.0.1", 2)
REQUEST_MICROS = 1_000_000_000
SUMMARY = pb.Contract(name="shop", version="2", digest="ab", migration_ids=["0001", "0002"])


def epoch(timeline=1, system="77", started=5):
    return pb.Epoch(system_identifier=system, timeline=timeline, started_unix_micros=started)


def ready(began=0.0, ends=None, *, run=1, **fields):
    ends = began + 5 if ends is None else ends
    lease = pb.Lease(
        request_micros=REQUEST_MICROS,
        began_micros=REQUEST_MICROS + round(began * 1e6),
        ends_micros=REQUEST_MICROS + round(ends * 1e6),
    )
    fields = {"ready": True, "epoch": epoch(), "database": "shop", "roles": ["app"], "server_major": 18} | fields
    return pb.WatchResponse(verdict=pb.Verdict(**fields), lease=lease, contract=SUMMARY, server_run=run)


def not_ready(code="schema_contract_invalid", *, run=1, **fields):
    return pb.WatchResponse(verdict=pb.Verdict(ready=False, code=code, **fields), server_run=run)


def decoded(response, sent=0.0, arrived=math.inf):
    return Decoder(sent).decode(response.SerializeToString(), arrived)
