"""One Watch call, on a connection and a thread of its own.

Both kinds of gate use grpcio's blocking API. A busy event loop then cannot delay a heartbeat, and the application's
own use of grpc.aio, which wants a single loop, is left alone.
"""

import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

import grpc

from . import _clock
from ._machine import Message
from ._options import Endpoint
from ._pacing import Timing
from ._secrets import SecretError
from ._security import Credentials, Security
from ._values import Outage
from ._wire import WATCH_METHOD, Decoder, Request

_CHANNEL_OPTIONS = (
    # In the shared pool, a new stream would inherit the dead connection or the back-off of the one it replaces.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
)

_HEALTH_METHOD = "/grpc.health.v1.Health/Check"

_OUTAGES = {
    grpc.StatusCode.UNAUTHENTICATED: Outage.CREDENTIALS_REFUSED,
    grpc.StatusCode.RESOURCE_EXHAUSTED: Outage.SERVER_FULL,
}

# grpcio gives every failure to connect the same code, so only its words tell a handshake from the rest.
_TLS_FAILURE = re.compile(r"handshake|ssl|tls|tsi_|certificate|verification|alpn", re.I)


@dataclass(frozen=True)
class Target:
    """Where to connect, the name that the certificate there must have, and what to present."""

    address: Endpoint
    name: str
    security: Security


@dataclass(frozen=True)
class Failure:
    """Why a stream ended: in words for the log, and as the kind of a finding."""

    reason: str
    outage: Outage


@dataclass(frozen=True)
class Report:
    """A stream's message, or why it ended."""

    stream: "Stream"
    news: Message | Failure


class Stream:
    """Reports each message, then its end. Its owner enforces `silent_at`, and blames it on `silence`."""

    def __init__(self, target: Target, request: Request, timing: Timing, report: Callable[[Report], None]) -> None:
        self.sent = inf
        self.silent_at = _clock.now() + timing.connect_timeout
        self.silence = Failure("the credentials were not read in time", Outage.CREDENTIALS_UNREADABLE)
        self._target = target
        self._request = request
        self._timing = timing
        self._report = report
        self._cancel_lock = threading.Lock()
        self._cancelled = False
        self._call: grpc.RpcContext | None = None
        self.thread = threading.Thread(target=self._run, name=f"readygate stream {target.address}", daemon=True)
        self.thread.start()

    def cancel(self) -> None:
        """Ends the call at once. The thread then drops the connection."""
        with self._cancel_lock:
            self._cancelled = True
            if self._call:
                self._call.cancel()

    def _run(self) -> None:
        try:
            credentials = self._target.security.read()
            self.silence = Failure("no answer in time", Outage.SERVER_UNREACHABLE)
            with self._channel(credentials) as channel:
                self._connect(channel)
                self._watch(channel, credentials)
            failure = Failure("the server ended the stream", Outage.SERVER_UNREACHABLE)
        except SecretError as error:
            failure = Failure(str(error), Outage.CREDENTIALS_UNREADABLE)
        except grpc.RpcError as error:
            failure = Failure(f"{error.code().name}: {error.details()}", self._outage(error))
        except Exception as error:  # noqa: BLE001 - whatever it was, the cure is a new stream
            failure = Failure(repr(error), Outage.SERVER_UNREACHABLE)
        self._report(Report(self, failure))

    def _outage(self, error: grpc.RpcError) -> Outage:
        if error.code() in _OUTAGES:
            return _OUTAGES[error.code()]
        in_handshake = self._target.security.tls and self.sent == inf and _TLS_FAILURE.search(error.details() or "")
        return Outage.SERVER_TLS_FAILED if in_handshake else Outage.SERVER_UNREACHABLE

    def _channel(self, credentials: Credentials) -> grpc.Channel:
        address, name = self._target.address, self._target.name
        uri = f"{'ipv6' if ':' in address.host else 'ipv4'}:{address}"
        # Despite its name this is gRPC's own connect timeout, 20 s by default. Until then it keeps the socket of a
        # server that never spoke, even once the channel is closed. It is a little longer than ours, which must decide.
        options = (*_CHANNEL_OPTIONS, ("grpc.min_reconnect_backoff_ms", round(self._timing.connect_timeout * 1250)))
        if credentials.tls is None:
            return grpc.insecure_channel(uri, options)
        # Otherwise the certificate would be checked against the address that the name resolved to.
        naming = (
            ("grpc.ssl_target_name_override", name),
            ("grpc.default_authority", str(Endpoint(name, address.port))),
        )
        return grpc.secure_channel(uri, credentials.tls, options + naming)

    def _connect(self, channel: grpc.Channel) -> None:
        """Makes a call only for its connection, so any answer will do but that the server is full.

        Not `channel.subscribe`: its thread raises if the channel closes under it, and with grpcio 1.86 the child of
        a fork() made while it runs can crash.
        """
        try:
            list(self._start(channel, _HEALTH_METHOD, Request(body=b"", metadata=())))
        except grpc.RpcError as error:
            if error.code() in (
                grpc.StatusCode.UNAVAILABLE,
                grpc.StatusCode.CANCELLED,
                grpc.StatusCode.RESOURCE_EXHAUSTED,
            ):
                raise

    def _watch(self, channel: grpc.Channel, credentials: Credentials) -> None:
        request = Request(self._request.body, self._request.metadata + credentials.metadata)
        self.sent = _clock.now()
        self.silent_at = self.sent + self._timing.first_message_timeout
        decoder = Decoder(self.sent, self._request.target)
        for body in self._start(channel, WATCH_METHOD, request):
            arrived = _clock.now()
            self.silent_at = arrived + self._timing.silence_timeout
            self._report(Report(self, decoder.decode(body, arrived)))

    def _start(self, channel: grpc.Channel, method: str, request: Request) -> Iterator[bytes]:
        start: grpc.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(method)
        with self._cancel_lock:
            self._call = call = start(request.body, metadata=request.metadata)
            if self._cancelled:
                call.cancel()
        return call
