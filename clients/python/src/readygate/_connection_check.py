"""Checks that one of the replica's own connections leads to the database that was audited."""

from collections.abc import Iterable, Mapping

from ._errors import ConnectionMismatchError
from ._values import Epoch, Verdict

Row = Mapping[str, object] | Iterable[object]

_COLUMNS = ("database", "role", "started", "system_identifier", "timeline")
_SYSTEM_IDENTIFIER = "(SELECT system_identifier::text FROM pg_catalog.pg_control_system())"
_TIMELINE = "pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)"
_QUERY = """\
SELECT pg_catalog.current_database()::text AS database,
       session_user::text AS role,
       (extract(epoch FROM pg_catalog.pg_postmaster_start_time()) * 1e6)::int8::text AS started,
       {system_identifier} AS system_identifier,
       CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'standby'
            ELSE {timeline} END AS timeline"""


def query(epoch: Epoch) -> str:
    """The SQL. It leaves out what PostgreSQL did not reveal to readygate, as it may refuse the replica too."""
    return _QUERY.format(
        system_identifier=_SYSTEM_IDENTIFIER if epoch.system_identifier else "''",
        timeline=_TIMELINE if epoch.timeline else "''",
    )


def verify(row: Row | None, verdict: Verdict, epoch: Epoch) -> None:
    """Raises ConnectionMismatchError, naming each column that differs."""
    found = _by_column(row)
    timeline = f"{epoch.timeline:08X}" if epoch.timeline else ""
    starts = [standby.started_unix_micros for standby in verdict.standbys] or [epoch.started_unix_micros]
    allowed = {
        "database": (verdict.database,),
        "role": verdict.roles,
        "started": tuple(map(str, starts)),
        "system_identifier": (epoch.system_identifier,),
        "timeline": ("standby" if verdict.standbys else timeline,),
    }
    differences = [
        f"{column} is {found[column]!r}, not {' or '.join(map(repr, values))}"
        for column, values in allowed.items()
        if values and found[column] not in values
    ]
    if differences:
        raise ConnectionMismatchError(f"this is not the connection that readygate audited: {'; '.join(differences)}")


def _by_column(row: Row | None) -> Mapping[str, object]:
    if isinstance(row, Mapping):
        if all(column in row for column in _COLUMNS):
            return row
    elif row is not None and len(values := tuple(row)) == len(_COLUMNS):
        return dict(zip(_COLUMNS, values, strict=True))
    raise ConnectionMismatchError(f"expected one row with the columns {', '.join(_COLUMNS)}")
