"""Keeps one follower for every address of every server."""

import threading
import time

from . import _dns
from ._follower import Follower
from ._keeper import Keeper
from ._options import Endpoint
from ._pacing import Timing
from ._wire import Request

# Stopping takes a fraction of this. The bound is for a signal handler that interrupted a holder of the keeper's lock.
_LONGEST_STOP = 2


class Subscription:
    """All the I/O of a gate."""

    def __init__(self, servers: list[Endpoint], request: Request, timing: Timing, keeper: Keeper) -> None:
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
            self._addresses[server] = addresses
            wanted = {address for addresses in self._addresses.values() for address in addresses}
            for address in wanted - self._followers.keys():
                self._followers[address] = Follower(address, self._request, self._timing, self._keeper)
            for address in self._followers.keys() - wanted:
                self._followers.pop(address).stop()
