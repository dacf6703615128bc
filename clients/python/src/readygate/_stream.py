"""One Watch call, on a connection and a thread of its own.

Both kinds of gate use grpcio's blocking API. A busy event loop then cannot delay a heartbeat, and the application's
own use of grpc.aio, which wants a single loop, is left alone.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

import grpc

from . import _clock
from ._machine import Message
from ._options import Endpoint
from ._pacing import Timing
from ._wire import WATCH_METHOD, Decoder, Request

_CHANNEL_OPTIONS = (
    # In the shared pool, a new stream would inherit the dead connection or the back-off of the one it replaces.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
)

_HEALTH_METHOD = "/grpc.health.v1.Health/Check"


@dataclass(frozen=True)
class Report:
    """A stream's message, or in words why it ended."""

    stream: "Stream"
    news: Message | str


class Stream:
    """Reports each message, then its end. Its owner enforces `silent_at`."""

    def __init__(self, address: Endpoint, request: Request, timing: Timing, report: Callable[[Report], None]) -> None:
        self.sent = inf
        self.silent_at = _clock.now() + timing.connect_timeout
        self._address = address
        self._request = request
        self._timing = timing
        self._report = report
        self._cancel_lock = threading.Lock()
        self._cancelled = False
        self._call: grpc.RpcContext | None = None
        self.thread = threading.Thread(target=self._run, name=f"readygate stream {address}", daemon=True)
        self.thread.start()

    def cancel(self) -> None:
        """Ends the call at once. The thread then drops the connection."""
        with self._cancel_lock:
            self._cancelled = True
            if self._call:
                self._call.cancel()

    def _run(self) -> None:
        scheme = "ipv6" if ":" in self._address.host else "ipv4"
        try:
            with grpc.insecure_channel(f"{scheme}:{self._address}", _CHANNEL_OPTIONS) as channel:
                self._connect(channel)
                self._watch(channel)
            reason = "the server ended the stream"
        except grpc.RpcError as error:
            reason = f"{error.code().name}: {error.details()}"
        except Exception as error:  # noqa: BLE001 - whatever it was, the cure is a new stream
            reason = repr(error)
        self._report(Report(self, reason))

    def _connect(self, channel: grpc.Channel) -> None:
        """Makes a call only for its connection, so any answer will do.

        Not `channel.subscribe`: its thread raises if the channel closes under it, and with grpcio 1.86 the child of
        a fork() made while it runs can crash.
        """
        try:
            list(self._start(channel, _HEALTH_METHOD, Request(body=b"", metadata=())))
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise

    def _watch(self, channel: grpc.Channel) -> None:
        self.sent = _clock.now()
        self.silent_at = self.sent + self._timing.first_message_timeout
        decoder = Decoder(self.sent)
        for body in self._start(channel, WATCH_METHOD, self._request):
            self.silent_at = _clock.now() + self._timing.silence_timeout
            self._report(Report(self, decoder.decode(body)))

    def _start(self, channel: grpc.Channel, method: str, request: Request) -> Iterator[bytes]:
        start: grpc.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(method)
        with self._cancel_lock:
            self._call = call = start(request.body, metadata=request.metadata)
            if self._cancelled:
                call.cancel()
        return call
