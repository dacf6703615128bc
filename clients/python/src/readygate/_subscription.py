"""Keeps one follower for every address of every server."""

import threading
import time

from . import _dns
from ._follower import Follower
from ._keeper import Keeper
from ._options import Endpoint
from ._pacing import Timing
from ._security import Security
from ._stream import Target
from ._values import Outage
from ._wire import Request

# Stopping takes a fraction of this. The bound is for a signal handler that interrupted a holder of the keeper's lock.
_LONGEST_STOP = 2


class Subscription:
    """All the I/O of a gate."""

    def __init__(
        self, servers: list[Endpoint], security: Security, request: Request, timing: Timing, keeper: Keeper
    ) -> None:
        self._servers = servers
        self._security = security
        self._request = request
        self._timing = timing
        self._keeper = keeper
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._addresses: dict[Endpoint, set[Endpoint]] = {}
        self._followers: dict[Endpoint, Follower] = {}
        # A thread for each name, because a lookup can hang and must not hold up the others.
        for server in servers:
            arguments = (server, timing, self._stopped, self._found)
            threading.Thread(target=_dns.track, args=arguments, name=f"readygate lookup {server}", daemon=True).start()

    def stop(self) -> None:
        """Closes every connection, and waits for that."""
        with self._lock:
            self._stopped.set()
            followers = list(self._followers.values())
        for follower in followers:
            follower.stop()
        deadline = time.monotonic() + _LONGEST_STOP
        for follower in followers:
            follower.thread.join(max(0, deadline - time.monotonic()))

    def _found(self, server: Endpoint, addresses: set[Endpoint]) -> None:
        with self._lock:
            if self._stopped.is_set():
                return
            # A name with no address stands for its addresses among the findings.
            if not addresses:
                self._keeper.note_outage(server, Outage.SERVER_UNREACHABLE)
            elif self._addresses.get(server) == set():
                self._keeper.address_removed(server)
            self._addresses[server] = addresses

            # Reversed, so that an address with several names belongs to the first.
            wanted = {address: name for name in reversed(self._servers) for address in self._addresses.get(name, ())}
            for address in self._followers.keys() - wanted.keys():
                self._followers.pop(address).stop()
            for address, name in wanted.items():
                target = Target(address, self._security.expected_name(name), self._security)
                if follower := self._followers.get(address):
                    follower.target = target
                else:
                    self._followers[address] = Follower(target, self._request, self._timing, self._keeper)
