"""The user's hold on one unbroken time for which the gate is open."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing

from . import _connection_check
from ._connection_check import Row
from ._drivers import AsyncConnection, AsyncpgConnection, Connection
from ._errors import ActivationEndedError
from ._keeper import Keeper
from ._machine import Term
from ._values import Code, Contract, Epoch, Status, Verdict

_log = logging.getLogger("readygate")


class BaseActivation:
    """It ends when the gate closes or its block is left, and is never resumed."""

    def __init__(self, keeper: Keeper, term: Term) -> None:
        self._keeper = keeper
        self._term = term
        self._final_ending: Status | None = None

    @property
    def verdict(self) -> Verdict:
        """The verdict that opened the gate."""
        return self._term.first_lease.verdict

    @property
    def epoch(self) -> Epoch:
        """The run of the primary that this activation belongs to."""
        return self._term.first_lease.epoch

    @property
    def contract(self) -> Contract:
        """The contract that the database meets."""
        return self._term.first_lease.contract

    @property
    def ending(self) -> Status | None:
        """Why it has ended, or None. Checked against the clock, without I/O."""
        self._keeper.look()
        return self._term.ending if self._final_ending is None else self._final_ending

    @property
    def ended(self) -> bool:
        """Whether it has ended. Checked against the clock, without I/O."""
        return self.ending is not None

    def check(self) -> None:
        """Raises ActivationEndedError if it has ended."""
        if (ending := self.ending) is not None:
            raise ActivationEndedError(f"the activation has ended: {ending}")

    @property
    def connection_check_sql(self) -> str:
        """The query to run on each new connection. It takes no parameters, and its one row goes to `verify`."""
        return _connection_check.query(self.epoch)

    def verify(self, row: Row | None) -> None:
        """Checks the row of `connection_check_sql`, as a sequence or a mapping.

        Raises ConnectionMismatchError if the connection leads elsewhere, and ActivationEndedError if it is too late.
        """
        _connection_check.verify(row, self.verdict, self.epoch)
        self.check()

    def check_connection(self, connection: Connection, *_: object) -> None:
        """Checks a new connection, and leaves it outside a transaction. It raises as `verify` does.

        It suits psycopg_pool's `configure`, and SQLAlchemy's "connect" event, whose second argument it ignores.
        """
        with closing(connection.cursor()) as cursor:
            cursor.execute(self.connection_check_sql)
            row = cursor.fetchone()
        connection.rollback()
        self.verify(row)

    async def check_async_connection(self, connection: AsyncConnection) -> None:
        """The same for psycopg under asyncio, as `configure` of its AsyncConnectionPool."""
        cursor = await connection.execute(self.connection_check_sql)
        row = await cursor.fetchone()
        await connection.rollback()
        self.verify(row)

    async def check_asyncpg_connection(self, connection: AsyncpgConnection) -> None:
        """The same for asyncpg, as `init` of its pool."""
        self.verify(await connection.fetchrow(self.connection_check_sql))

    def _leave(self) -> None:
        ending = self.ending
        self._final_ending = Status(Code.BLOCK_LEFT.value) if ending is None else ending


class AsyncActivation(BaseActivation):
    """From `AsyncGate.activation`. It ends when the gate closes or its block is left, and is never resumed."""


class Activation(BaseActivation):
    """From `Gate.activation`. It ends when the gate closes or its block is left, and is never resumed."""

    def __init__(self, keeper: Keeper, term: Term) -> None:
        super().__init__(keeper, term)
        self._callback_threads: list[threading.Thread] = []

    def wait_ended(self, timeout: float | None = None) -> bool:
        """Blocks until it ends. False if `timeout` seconds pass first."""
        return self._keeper.wait_until(lambda: self.ended, timeout)

    def on_end(self, callback: Callable[[], object]) -> None:
        """Calls `callback` once it has ended. What it raises is logged, and leaving the block waits for it.

        Each callback has a thread of its own, so a slow one delays neither the gate nor another callback.
        """
        thread = threading.Thread(target=self._call_at_end, args=(callback,), name="readygate callback", daemon=True)
        thread.start()
        self._callback_threads.append(thread)

    def _call_at_end(self, callback: Callable[[], object]) -> None:
        self.wait_ended()
        try:
            callback()
        except Exception:  # noqa: BLE001 - the callback is the user's, and may raise anything
            _log.exception("a callback raised at the end of an activation")

    def _leave(self) -> None:
        super()._leave()
        self._keeper.wake_waiters()
        for thread in self._callback_threads:
            thread.join()
