"""What the gate for threads and the gate for asyncio have in common."""

import threading
from collections.abc import Iterable

from . import _clock
from ._errors import GateShutDownError, NotReadyError
from ._keeper import Keeper
from ._machine import Term
from ._options import Subject, parse_servers
from ._pacing import Timing
from ._security import FilePath, Security
from ._subscription import Subscription
from ._tracing import Tracing
from ._values import Code, Status
from ._wire import encode_request


def is_final(status: Status) -> bool:
    """Whether no transition can follow. The verdict tells the client's own code from a server's of the same name."""
    return status.verdict is None and status.code in (Code.SHUT_DOWN, Code.FORKED)


class BaseGate:
    """A gate, without the ways to wait for it."""

    def __init__(
        self,
        servers: str | Iterable[str],
        contract: str,
        *,
        target: str = "",
        role: str = "",
        profile: str = "",
        digest: str = "",
        tls: bool | None = None,
        ca_file: FilePath | None = None,
        client_cert_file: FilePath | None = None,
        client_key_file: FilePath | None = None,
        server_name: str | None = None,
        token_file: FilePath | None = None,
    ) -> None:
        """Starts closed, and starts to watch in the background. Bad options and files raise ValueError or TypeError.

        Every file is read again for each connection.

        Args:
            servers: One `HOST:PORT` or several. Every address of every name is watched.
            contract: The contract that this build was made for, as `NAME@VERSION`.
            target: Which of the servers' databases. It may be left out if only one has the contract.
            role: The role that it logs in as. If empty, the recorded role of every profile must pass.
            profile: The profile to hold the role to, if not the server's default.
            digest: The SHA-256 digest that the server's copy of the contract must have, in hexadecimal.
            tls: Use TLS. It is implied by `ca_file`, `client_cert_file` or `server_name`.
            ca_file: The authorities to trust, as PEM, in place of the system's.
            client_cert_file: This client's certificate and any intermediates, as PEM.
            client_key_file: The key of `client_cert_file`, as unencrypted PEM.
            server_name: The name or IP address that the servers' certificates must have, in place of each one's HOST.
            token_file: Its first line that is not blank is a bearer token. It needs TLS, except on loopback.
        """
        endpoints = parse_servers(servers)
        request = encode_request(Subject(contract, role, profile, digest, target))
        security = Security(
            endpoints,
            tls=tls,
            ca_file=ca_file,
            client_cert_file=client_cert_file,
            client_key_file=client_key_file,
            server_name=server_name,
            token_file=token_file,
        )
        # Only so that a bad file raises now, and does not pass for an outage.
        security.read()
        self._tracing = Tracing(contract)
        self._keeper = Keeper(_clock.now)
        threading.Thread(target=self._keeper.run_timer, name="readygate timer", daemon=True).start()
        self._subscription = Subscription(endpoints, security, request, Timing(), self._keeper)

    @property
    def status(self) -> Status:
        """The gate now, and why. Checked against the clock, without I/O."""
        status, _ = self._keeper.look()
        return status

    @property
    def is_open(self) -> bool:
        """Whether the gate is open now. Checked against the clock, without I/O."""
        return self.status.is_open

    def _open_term(self) -> Term | None:
        """None if the gate is closed but may yet open."""
        status, term = self._keeper.look()
        if is_final(status):
            forked = status.code == Code.FORKED
            raise GateShutDownError("make the gate after fork(), not before" if forked else "close() was called")
        return term

    def _not_ready(self, timeout: float | None) -> NotReadyError:
        return NotReadyError(f"the gate did not open within {timeout} s: {self.status}")

    def _stop_watching(self) -> None:
        if not self._keeper.is_inherited:
            self._subscription.stop()
