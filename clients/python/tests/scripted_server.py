"""A Watch server on loopback that says only what a test tells it to."""

import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import grpc

from readygate import _clock
from readygate._options import Endpoint
from readygate.v1 import readiness_pb2 as pb

# Only a failing test waits this long.
PATIENCE = 15


class Call:
    def __init__(self, request, context):
        self.request = request
        self.metadata = dict(context.invocation_metadata())
        self.peer = context.peer()
        self.client_names = [name.decode() for name in context.auth_context().get("x509_subject_alternative_name", ())]
        self.status = grpc.StatusCode.UNAVAILABLE
        self.arrived = _clock.now()
        self.ended = threading.Event()
        self.outbox = SimpleQueue()
        for callback in (self.ended.set, self.end):
            if not context.add_callback(callback):  # The call is already over.
                callback()

    def send(self, response):
        self.outbox.put(response.SerializeToString())

    def fail(self, status):
        self.status = status
        self.end()

    def end(self):
        self.outbox.put(None)


class ScriptedServer:
    def __init__(self, credentials=None):
        self.calls = SimpleQueue()
        watch = grpc.unary_stream_rpc_method_handler(self._watch, pb.WatchRequest.FromString)
        handler = grpc.method_handlers_generic_handler("readygate.v1.Readiness", {"Watch": watch})
        self._server = grpc.server(ThreadPoolExecutor(8), [handler])
        if credentials:
            port = self._server.add_secure_port("127.0.0.1:0", credentials)
        else:
            port = self._server.add_insecure_port("127.0.0.1:0")
        self.address = Endpoint("127.0.0.1", port)
        self.name = str(self.address)
        self._server.start()

    def next_call(self):
        return self.calls.get(timeout=PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()

    def _watch(self, request, context):
        call = Call(request, context)
        self.calls.put(call)
        yield from iter(call.outbox.get, None)
        context.abort(call.status, "the test ended the call")
