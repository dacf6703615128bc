"""What a gate tells its user."""

from dataclasses import dataclass, field
from enum import StrEnum


class Code(StrEnum):
    """The codes that the client itself acts on or gives."""

    UNAVAILABLE = "unavailable"
    CONTRACT_UNKNOWN = "contract_unknown"
    TOPOLOGY_UNSAFE = "topology_unsafe"
    EMPTY_VERDICT = "empty_verdict"
    LEASE_EXPIRED = "lease_expired"
    EPOCH_CHANGED = "epoch_changed"
    CLOSING_SKIPPED = "closing_skipped"
    SHUT_DOWN = "shut_down"
    FORKED = "forked"
    BLOCK_LEFT = "block_left"


class Outage(StrEnum):
    """Why an address has no stream, as the kind of a finding."""

    CREDENTIALS_REFUSED = "credentials_refused"
    CREDENTIALS_UNREADABLE = "credentials_unreadable"
    SERVER_FULL = "server_full"
    SERVER_TLS_FAILED = "server_tls_failed"
    SERVER_UNREACHABLE = "server_unreachable"


@dataclass(frozen=True, slots=True)
class Epoch:
    """One run of one primary. The identifier is empty, and the timeline 0, if the server does not reveal it."""

    system_identifier: str
    timeline: int
    started_unix_micros: int


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong: a stable name such as `object_extra`, and what it is about."""

    kind: str
    object: str
    class_: str | None = field(default=None, compare=False)
    """For a difference from the contract: "safe", "risky", "breaking", or a newer server's word. Otherwise None.

    Equality ignores it, so that `Finding(kind, object)` matches a server's finding of any class.
    """


@dataclass(frozen=True, slots=True)
class Drift:
    """Counts the differences from the contract that close nothing, including those that `warnings` has no room for."""

    safe: int
    """How many cannot change what the build does."""
    risky: int
    """How many may make PostgreSQL refuse a statement, or be slower."""
    digest: int
    """Changes whenever one of them comes, goes or changes its class."""


@dataclass(frozen=True, slots=True)
class Standby:
    """One run of one standby."""

    address: str
    """Its HOST:PORT in the server's database URL."""
    started_unix_micros: int


@dataclass(frozen=True, slots=True)
class Verdict:
    """One server's answer. The gate weighs those of all servers, so act on the gate and use this to explain it."""

    code: str
    database: str
    epoch: Epoch | None
    roles: tuple[str, ...]
    server_major: int
    findings: tuple[Finding, ...]
    findings_omitted: int
    warnings: tuple[Finding, ...]
    trace_id: str = ""
    """The server's trace of the transition that led here, in hexadecimal. Empty if it recorded none."""
    span_id: str = ""
    """The root span of that trace."""
    drift: Drift | None = None
    """None unless the database differs from the contract in ways that close nothing."""
    standbys: tuple[Standby, ...] = ()
    """On a target that vouches for reading, the standbys that may be read from."""


@dataclass(frozen=True, slots=True)
class Contract:
    """The contract that the server holds the database to."""

    name: str
    version: str
    digest: str
    migration_ids: tuple[str, ...]
    migration_ids_omitted: int = 0
    """Of a very long history only the newest are listed, and this counts the rest."""


@dataclass(frozen=True, slots=True)
class Status:
    """The gate at one instant. It is true only if open."""

    code: str
    """Why the gate is closed. Empty if it is open."""
    verdict: Verdict | None = None
    """The verdict that opened or closed the gate, if one did. With `lease_expired` it is the client's own."""

    @property
    def is_open(self) -> bool:
        """Whether the gate was open."""
        return not self.code

    def __bool__(self) -> bool:
        return self.is_open

    def __str__(self) -> str:
        if self.is_open:
            return "open"
        findings = self.verdict.findings if self.verdict else ()
        return f"{self.code} ({findings[0].kind}: {findings[0].object})" if findings else self.code
