"""All that the connection checks need of each driver, so that none of them has to be installed."""

from collections.abc import Awaitable
from typing import Any, Protocol


class Connection(Protocol):
    """A connection by the DB-API, such as psycopg's, or what SQLAlchemy makes of any driver's."""

    def cursor(self) -> Any: ...

    def rollback(self) -> object: ...


class AsyncConnection(Protocol):
    """psycopg's connection for asyncio."""

    def execute(self, query: Any, /) -> Awaitable[Any]: ...

    def rollback(self) -> Awaitable[object]: ...


class AsyncpgConnection(Protocol):
    """asyncpg's connection."""

    def fetchrow(self, query: str, /) -> Awaitable[Any]: ...
