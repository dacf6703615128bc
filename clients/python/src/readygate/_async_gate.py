"""The gate for asyncio."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Self

from ._activation import AsyncActivation
from ._base_gate import BaseGate, is_final
from ._errors import ActivationEndedError
from ._machine import Term
from ._values import Status


class AsyncGate(BaseGate):
    """Says whether this build may use its database. It is tied to no loop. As a context manager, it closes on exit."""

    async def wait_open(self, timeout: float | None = None) -> None:
        """Waits until the gate is open. Raises NotReadyError after `timeout` seconds, or GateShutDownError."""
        await self._wait_for_term(timeout)

    @asynccontextmanager
    async def activation(self, timeout: float | None = None) -> AsyncIterator[AsyncActivation]:
        """Waits as `wait_open` does, then gives an activation.

        When it ends, the block is cancelled and the `async with` raises ActivationEndedError.
        """
        activation = AsyncActivation(self._keeper, await self._wait_for_term(timeout))
        self._tracing.activated(activation.verdict)
        # A timeout with no deadline, because it can tell its own cancellation from anyone else's.
        scope = asyncio.timeout(None)

        def cancel_if_ended(_: Status) -> None:
            if activation.ended and scope.when() is None:
                scope.reschedule(asyncio.get_running_loop().time())

        try:
            async with scope:
                with self._listening(cancel_if_ended):
                    yield activation
        except TimeoutError as error:
            if scope.expired():
                raise ActivationEndedError(f"the activation has ended: {activation.ending}") from error.__cause__
            raise
        finally:
            activation._leave()

    async def transitions(self, *, warnings: bool = False) -> AsyncGenerator[Status, None]:
        """The status now, then every change of code, until `close()`. None is skipped for a slow reader.

        With `warnings`, also every change of the verdict's warnings or drift. The code may then repeat.
        """
        queue: asyncio.Queue[Status] = asyncio.Queue()
        with self._listening(queue.put_nowait, warnings=warnings):
            while True:
                status = await queue.get()
                yield status
                if is_final(status):
                    return

    async def close(self) -> None:
        """Closes the gate for good, ends its activations and drops its connections."""
        self._keeper.shut_down()
        # Shielded, because inside an activation the line above cancels this very task.
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, self._stop_watching))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _wait_for_term(self, timeout: float | None) -> Term:
        changed = asyncio.Event()
        try:
            async with asyncio.timeout(timeout):
                with self._listening(lambda _: changed.set()):
                    while (term := self._open_term()) is None:
                        await changed.wait()
                        changed.clear()
                    return term
        except TimeoutError:
            raise self._not_ready(timeout) from None

    @contextmanager
    def _listening(self, listener: Callable[[Status], None], *, warnings: bool = False) -> Iterator[None]:
        """As `Keeper.listening`, but calls `listener` on the running loop, and never after the block."""
        loop = asyncio.get_running_loop()
        active = True

        def on_loop(status: Status) -> None:
            if active:
                listener(status)

        def on_any_thread(status: Status) -> None:
            with suppress(RuntimeError):  # The loop is closed, so nobody is waiting.
                loop.call_soon_threadsafe(on_loop, status)

        try:
            with self._keeper.listening(on_any_thread, warnings=warnings):
                yield
        finally:
            active = False
