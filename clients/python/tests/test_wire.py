import pytest
from messages import decoded, not_ready, ready

from readygate import Contract, Finding
from readygate._wire import Decoder
from readygate.v1 import readiness_pb2 as pb


def test_drift_makes_times_earlier_on_both_sides_of_the_request():
    lease = decoded(ready(began=-2, ends=3), sent=100).lease
    assert (lease.began, lease.ends) == pytest.approx((97.998, 102.997), abs=1e-9)


def test_a_lease_from_a_server_whose_clock_runs_fast_lasts_no_longer_than_its_length():
    lease = decoded(ready(began=38), arrived=35).lease
    assert (lease.began, lease.ends) == pytest.approx((35, 39.995), abs=1e-9)


def without_lease():
    response = ready()
    response.ClearField("lease")
    return response


@pytest.mark.parametrize(
    "response", [pb.WatchResponse(), ready(ready=None), ready(ready=False), ready(epoch=None), without_lease()]
)
def test_a_message_that_lacks_any_part_of_ready_is_an_empty_verdict(response):
    message = decoded(response)
    assert (message.lease, message.verdict.code) == (None, "empty_verdict")


def test_a_code_outweighs_the_ready_flag():
    message = decoded(ready(code="topology_unsafe"))
    assert (message.lease, message.verdict.code) == (None, "topology_unsafe")


def test_the_contract_of_the_first_message_serves_the_whole_stream():
    decoder, heartbeat = Decoder(0), ready()
    decoder.decode(heartbeat.SerializeToString(), 0)
    heartbeat.ClearField("contract")
    message = decoder.decode(heartbeat.SerializeToString(), 0)
    assert message.lease.contract == Contract("shop", "2", "ab", ("0001", "0002"))


def test_findings_reach_the_verdict():
    verdict = decoded(not_ready(findings=[pb.Finding(kind="object_extra", object="index i")])).verdict
    assert verdict.findings == (Finding("object_extra", "index i"),)
