"""The gate for threads."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Self

from ._activation import Activation
from ._base_gate import BaseGate, is_final
from ._machine import Term
from ._values import Status


class Gate(BaseGate):
    """Says whether this build may use its database. Any thread may use it. As a context manager, it closes on exit."""

    def wait_open(self, timeout: float | None = None) -> None:
        """Blocks until the gate is open. Raises NotReadyError after `timeout` seconds, or GateShutDownError."""
        self._wait_for_term(timeout)

    @contextmanager
    def activation(self, timeout: float | None = None) -> Iterator[Activation]:
        """Waits as `wait_open` does, then gives an activation.

        A thread cannot be cancelled, so the block must heed `ended`, `wait_ended`, `check` or `on_end`.
        """
        activation = Activation(self._keeper, self._wait_for_term(timeout))
        self._tracing.activated(activation.verdict)
        try:
            yield activation
        finally:
            activation._leave()

    def transitions(self, *, warnings: bool = False) -> Generator[Status, None, None]:
        """The status now, then every change of code, until `close()`. None is skipped for a slow reader.

        With `warnings`, also every change of the verdict's warnings or drift. The code may then repeat.
        """
        queue: SimpleQueue[Status] = SimpleQueue()
        with self._keeper.listening(queue.put, warnings=warnings):
            while True:
                status = queue.get()
                yield status
                if is_final(status):
                    return

    def close(self) -> None:
        """Closes the gate for good, ends its activations and drops its connections."""
        self._keeper.shut_down()
        self._stop_watching()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait_for_term(self, timeout: float | None) -> Term:
        term = self._keeper.wait_until(self._open_term, timeout)
        if term is None:
            raise self._not_ready(timeout)
        return term
