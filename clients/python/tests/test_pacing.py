import pytest

from readygate._pacing import Pacing, Timing


@pytest.fixture
def pacing():
    return Pacing(Timing(), jitter=lambda: 1)


def wait_after_failure(pacing):
    pacing.failed(0)
    return pacing.next_stream_at


def wait_after_first_message(pacing, took):
    pacing.established(sent=-took, now=0)
    pacing.delivered(lease_ends=5, now=0)
    return pacing.next_stream_at


def test_the_wait_after_a_failure_doubles_up_to_two_seconds(pacing):
    assert [wait_after_failure(pacing) for _ in range(7)] == [0.1, 0.2, 0.4, 0.8, 1.6, 2, 2]


def test_a_message_resets_the_wait(pacing):
    pacing.failed(0)
    pacing.delivered(lease_ends=None, now=0)
    assert wait_after_failure(pacing) == 0.1


def test_waits_are_scaled_by_a_random_half_to_one():
    retries = {wait_after_failure(Pacing(Timing())) for _ in range(200)}
    lifetimes = {wait_after_first_message(Pacing(Timing()), took=0) for _ in range(200)}
    assert 0.05 <= min(retries) < 0.075 < max(retries) <= 0.1
    assert 60 <= min(lifetimes) < 90 < max(lifetimes) <= 120


def test_a_healthy_stream_is_replaced_after_two_minutes(pacing):
    assert wait_after_first_message(pacing, took=0.25) == 120


def test_the_wait_doubles_while_each_new_stream_is_poor(pacing):
    assert [wait_after_first_message(pacing, took=0.3) for _ in range(9)] == [1, 2, 4, 8, 16, 32, 64, 120, 120]


def test_a_good_stream_resets_the_wait_for_poor_ones(pacing):
    assert [wait_after_first_message(pacing, took) for took in (0.3, 0.3, 0, 0.3)] == [1, 2, 120, 1]


def test_leases_that_arrive_ended_make_a_stream_poor_once(pacing):
    wait_after_first_message(pacing, took=0)
    pacing.delivered(lease_ends=9, now=10)
    pacing.delivered(lease_ends=9, now=10.5)
    assert pacing.next_stream_at == 11
    assert wait_after_first_message(pacing, took=0.3) == 2
