"""The public API, with messages handed straight to the keeper and a clock that the test moves."""

import asyncio
import os
import threading
from queue import SimpleQueue

import pytest
from messages import A, decoded, epoch, not_ready, ready
from scripted_server import PATIENCE

from readygate import ActivationEndedError, AsyncGate, Gate, GateShutDownError, NotReadyError, _clock
from readygate.v1 import readiness_pb2 as pb

ROW = ("shop", "app", "5", "77", "00000001")


class ManualClock:
    now = 0.0


@pytest.fixture
def clock(monkeypatch):
    clock = ManualClock()
    monkeypatch.setattr(_clock, "now", lambda: clock.now)
    return clock


@pytest.fixture
def gate(clock, server):
    with Gate(server.name, "shop@2") as gate:
        yield gate


@pytest.fixture
def async_gate(clock, server):
    gate = AsyncGate(server.name, "shop@2")
    yield gate
    asyncio.run(gate.close())


def tell(gate, response):
    gate._keeper.receive(A, decoded(response))


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))


async def forever():
    await asyncio.Event().wait()


def test_a_message_from_a_server_opens_the_gate(server):
    with Gate(server.name, "shop@2") as gate:
        server.next_call().send(ready(ends=60))
        with gate.activation(PATIENCE) as activation:
            assert activation.contract.migration_ids == ("0001", "0002")
            assert activation.verdict.server_major == 18


def test_a_look_is_checked_against_the_clock(gate, clock):
    tell(gate, ready())
    assert gate.is_open
    clock.now = 5
    assert not gate.is_open
    assert not gate.status


def test_the_timer_ends_an_activation_that_nobody_looks_at(gate, clock):
    tell(gate, ready())
    statuses = SimpleQueue()
    with gate._keeper.listening(statuses.put):
        clock.now = 5
        assert [statuses.get(timeout=PATIENCE).code for _ in range(2)] == ["", "lease_expired"]


def test_a_timeout_says_why_the_gate_is_closed(gate):
    tell(gate, not_ready(findings=[pb.Finding(kind="object_extra", object="index i")]))
    with pytest.raises(NotReadyError, match=r"schema_contract_invalid \(object_extra: index i\)"):
        gate.wait_open(0)


def test_close_releases_a_waiter(gate):
    threading.Thread(target=gate.close).start()
    with pytest.raises(GateShutDownError):
        gate.wait_open(PATIENCE)


def test_an_activation_is_never_resumed(gate, clock):
    tell(gate, ready())
    with gate.activation(0) as activation:
        activation.verify(ROW)
        assert not activation.wait_ended(0)
        tell(gate, not_ready())
        tell(gate, ready(1))
        assert gate.is_open
        assert activation.wait_ended(0)
        for use in (activation.check, lambda: activation.verify(ROW)):
            with pytest.raises(ActivationEndedError, match="schema_contract_invalid"):
                use()


def test_leaving_the_block_ends_the_activation_and_runs_its_callbacks(gate):
    tell(gate, ready())
    endings = []
    with gate.activation(0) as activation:
        activation.on_end(lambda: endings.append(activation.ending.code))
    assert endings == ["block_left"]
    assert gate.is_open


def test_callbacks_that_raise_or_block_disturb_nothing(gate, caplog):
    tell(gate, ready())
    called, release = threading.Event(), threading.Event()
    with gate.activation(0) as activation:
        activation.on_end(lambda: 1 / 0)
        activation.on_end(lambda: release.wait(2 * PATIENCE))
        activation.on_end(called.set)
        tell(gate, not_ready())
        assert called.wait(PATIENCE)
        tell(gate, ready(1))
        assert gate.is_open
        release.set()
    assert "ZeroDivisionError" in caplog.text


def test_transitions_miss_nothing_and_end_at_close(gate):
    transitions = gate.transitions()
    assert next(transitions).code == "lease_expired"
    for response in (ready(), ready(1), ready(1, epoch=epoch(2)), not_ready("shut_down"), not_ready("unavailable")):
        tell(gate, response)
    gate.close()
    assert [status.code for status in transitions] == ["", "epoch_changed", "", "shut_down", "unavailable", "shut_down"]


def test_a_gate_inherited_across_fork_is_closed_even_if_its_lock_was_held(gate):
    tell(gate, ready())
    held, release = threading.Event(), threading.Event()

    def hold_the_lock():
        held.set()
        return release.wait()

    with gate.activation(0) as activation:
        threading.Thread(target=gate._keeper.wait_until, args=(hold_the_lock, None)).start()
        held.wait()
        child = os.fork()
        if child == 0:
            closed = False
            try:
                gate.close()
                closed = gate.status.code == "forked" and activation.ended
            finally:
                os._exit(0 if closed else 1)
        release.set()
        assert os.waitpid(child, 0)[1] == 0
        assert not activation.ended


def test_an_async_wait_times_out_and_then_sees_the_gate_open(async_gate):
    async def scenario():
        with pytest.raises(NotReadyError, match="lease_expired"):
            await async_gate.wait_open(0)
        asyncio.get_running_loop().call_soon(tell, async_gate, ready())
        await async_gate.wait_open()
        assert async_gate.is_open

    run(scenario())


def test_an_async_block_is_cancelled_even_if_the_gate_reopens_at_once(async_gate):
    async def block():
        async with async_gate.activation(0):
            tell(async_gate, not_ready())
            tell(async_gate, ready(1))
            await forever()

    async def scenario():
        with pytest.raises(ActivationEndedError, match="schema_contract_invalid"):
            await block()
        assert asyncio.current_task().cancelling() == 0

    tell(async_gate, ready())
    run(scenario())


def test_a_cancellation_from_outside_stays_a_cancellation(async_gate):
    async def block():
        async with async_gate.activation():
            tell(async_gate, not_ready())
            asyncio.current_task().cancel()
            await forever()

    tell(async_gate, ready())
    with pytest.raises(asyncio.CancelledError):
        run(block())


def test_the_blocks_own_timeout_stays_a_timeout(async_gate):
    async def block():
        async with async_gate.activation():
            raise TimeoutError("its own")

    tell(async_gate, ready())
    with pytest.raises(TimeoutError, match="its own"):
        run(block())


def test_no_cancellation_reaches_the_code_after_the_block(async_gate, caplog):
    async def scenario():
        async with async_gate.activation() as activation:
            tell(async_gate, not_ready())
        await asyncio.to_thread(int)
        return activation.ending.code

    tell(async_gate, ready())
    assert run(scenario()) == "schema_contract_invalid"
    assert not caplog.records


def test_closing_from_inside_an_async_block_ends_it_and_the_streams(async_gate, server):
    async def block():
        async with async_gate.activation():
            await async_gate.close()
            await forever()

    call = server.next_call()
    tell(async_gate, ready())
    with pytest.raises(ActivationEndedError, match="shut_down"):
        run(block())
    assert call.ended.wait(PATIENCE)
    with pytest.raises(GateShutDownError):
        run(async_gate.wait_open())


def test_async_transitions_miss_nothing_and_end_at_close(async_gate):
    async def scenario():
        transitions = async_gate.transitions()
        first = await anext(transitions)
        tell(async_gate, ready())
        tell(async_gate, not_ready("unavailable"))
        await async_gate.close()
        return [first.code] + [status.code async for status in transitions]

    assert run(scenario()) == ["lease_expired", "", "unavailable", "shut_down"]
