"""Answers 503 while a gate is closed."""

from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ._base_gate import BaseGate

_Event = MutableMapping[str, Any]
_Receive = Callable[[], Awaitable[_Event]]
_Send = Callable[[_Event], Awaitable[None]]

_HEADERS = (("content-type", "text/plain"), ("content-length", "0"), ("retry-after", "1"))


class WSGIMiddleware:
    """Passes requests on to a WSGI application only while the gate is open."""

    def __init__(self, app: WSGIApplication, gate: BaseGate) -> None:
        self._app = app
        self._gate = gate

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if self._gate.is_open:
            return self._app(environ, start_response)
        start_response("503 Service Unavailable", list(_HEADERS))
        return []


class ASGIMiddleware:
    """Passes requests and WebSockets on to an ASGI application only while the gate is open, and its lifespan always."""

    def __init__(self, app: Callable[[_Event, _Receive, _Send], Awaitable[None]], gate: BaseGate) -> None:
        self._app = app
        self._gate = gate

    async def __call__(self, scope: _Event, receive: _Receive, send: _Send) -> None:
        if scope["type"] not in ("http", "websocket") or self._gate.is_open:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            headers = [(name.encode(), value.encode()) for name, value in _HEADERS]
            await send({"type": "http.response.start", "status": 503, "headers": headers})
            await send({"type": "http.response.body"})
