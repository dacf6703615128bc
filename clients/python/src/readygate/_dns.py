"""Keeps the addresses of one name current."""

import logging
import socket
import threading
from collections.abc import Callable

from ._options import Endpoint
from ._pacing import Backoff, Timing

_log = logging.getLogger("readygate")


def resolve(server: Endpoint) -> set[Endpoint]:
    """Every address of `server`. Raises OSError if the lookup fails."""
    found = socket.getaddrinfo(server.host, server.port, type=socket.SOCK_STREAM)
    return {Endpoint(str(address[0]), server.port) for *_, address in found}


def track(
    server: Endpoint, timing: Timing, stopped: threading.Event, found: Callable[[Endpoint, set[Endpoint]], None]
) -> None:
    """Calls `found` after each lookup, until stopped. A failed one gives the old addresses, or none if it has none."""
    backoff = Backoff(timing)
    addresses: set[Endpoint] = set()
    failing = False
    while not stopped.is_set():
        try:
            addresses = resolve(server)
        except OSError as error:
            if not failing:
                _log.warning("cannot resolve %s, and will keep trying: %s", server.host, error)
            failing = True
        else:
            failing = False
        found(server, addresses)
        stopped.wait(timing.lookup_interval if addresses else backoff.next_wait())
