"""TLS and tokens, over real connections."""

import logging
import ssl
from contextlib import ExitStack, suppress
from queue import SimpleQueue

import grpc
import pytest
import trustme
from messages import ready
from scripted_server import PATIENCE, ScriptedServer
from waiting import kinds, outages, until

from readygate import Gate, _base_gate, _dns
from readygate._options import Endpoint
from readygate._pacing import Timing

NAME = "readygate.test"
CA, OTHER_CA = trustme.CA(), trustme.CA()


def pair(host, ca=CA):
    leaf = ca.issue_cert(host)
    return leaf.private_key_pem.bytes(), leaf.cert_chain_pems[0].bytes()


def as_windows_saves_it(content):
    return b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.setattr(_dns, "resolve", lambda server: {Endpoint("127.0.0.1", server.port)})
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    def serve(host=NAME, mutual=False):
        credentials = grpc.ssl_server_credentials([pair(host)], CA.cert_pem.bytes() if mutual else None, mutual)
        return stack.enter_context(ScriptedServer(credentials))

    return serve


@pytest.fixture
def connect(stack, file):
    def connect(server, hosts=(NAME,), **options):
        servers = [f"{host}:{server.address.port}" for host in hosts]
        return stack.enter_context(Gate(servers, "shop@2", **{"ca_file": file(CA.cert_pem.bytes())} | options))

    return connect


@pytest.mark.parametrize(
    ("certified", "hosts", "server_name"),
    [
        (NAME, [NAME], None),
        (NAME, [f"{NAME}."], None),
        (NAME, ["127.0.0.1"], NAME),
        (NAME, [NAME, "other.test"], None),
        ("127.0.0.1", ["127.0.0.1"], None),
        ("::1", ["[::1]"], None),
        ("::1", [NAME], "0::1"),
    ],
)
def test_a_certificate_for_the_name_as_given_opens_the_gate(serve, connect, certified, hosts, server_name):
    server = serve(certified)
    gate = connect(server, hosts, server_name=server_name)
    server.next_call().send(ready())
    gate.wait_open(PATIENCE)


@pytest.mark.parametrize(
    ("certified", "host", "server_name"),
    [
        (NAME, "other.test", None),
        (NAME, "127.0.0.1", None),
        (NAME, NAME, "other.test"),
        ("127.0.0.1", NAME, None),
        ("127.0.0.2", "127.0.0.1", None),
    ],
)
def test_a_certificate_for_anything_else_is_refused(serve, connect, certified, host, server_name):
    assert outages(connect(serve(certified), [host], server_name=server_name)) == ["server_tls_failed"]


def test_another_authority_is_refused_until_the_file_is_replaced(serve, connect, file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(file(CA.cert_pem.bytes())))
    server, ca_file = serve(), file(OTHER_CA.cert_pem.bytes())
    gate = connect(server, ca_file=ca_file)
    assert outages(gate) == ["server_tls_failed"]
    ca_file.write_bytes(CA.cert_pem.bytes())
    server.next_call().send(ready())
    gate.wait_open(PATIENCE)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_with_no_ca_file_the_systems_authorities_decide(serve, connect, tmp_path, monkeypatch, variable):
    store = tmp_path / "store" / "0123abcd.0"
    store.parent.mkdir()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "absent"))
    server = serve()
    with pytest.raises(ValueError, match="there are none, so give ca_file"):
        connect(server, ca_file=None, tls=True)

    monkeypatch.setenv(variable, str(store if variable == "SSL_CERT_FILE" else store.parent))
    store.write_bytes(OTHER_CA.cert_pem.bytes())
    gate = connect(server, ca_file=None, tls=True)
    assert outages(gate) == ["server_tls_failed"]
    store.write_bytes(CA.cert_pem.bytes())
    server.next_call().send(ready())
    gate.wait_open(PATIENCE)


def test_tls_never_falls_back_to_plaintext(server, connect):
    gate = connect(server)
    until(gate, lambda: kinds(gate) == ["server_tls_failed"])
    assert server.calls.empty()


def test_a_server_that_has_gone_is_not_a_failure_of_tls(connect):
    with ScriptedServer() as server:
        pass
    assert outages(connect(server)) == ["server_unreachable"]


def test_a_client_certificate_and_a_token_are_presented_from_files_as_windows_saves_them(serve, connect, file):
    key, cert = pair("replica.test")
    contents = {
        "ca_file": OTHER_CA.cert_pem.bytes() + CA.cert_pem.bytes(),
        "client_cert_file": cert,
        "client_key_file": key,
        "token_file": b"new\nold\n",
    }
    server = serve(mutual=True)
    connect(server, **{option: file(as_windows_saves_it(content)) for option, content in contents.items()})
    call = server.next_call()
    assert (call.client_names, call.metadata["authorization"]) == (["replica.test"], "Bearer new")


def test_a_client_certificate_and_a_token_rotate_and_half_a_pair_only_fails_attempts(serve, connect, file):
    server = serve(mutual=True)
    key_file, cert_file = map(file, pair("old.test"))
    token_file = file(b"old")
    gate = connect(server, client_cert_file=cert_file, client_key_file=key_file, token_file=token_file)
    old = server.next_call()
    key, cert = pair("new.test")
    cert_file.write_bytes(cert)
    token_file.write_bytes(b"new")
    old.end()
    until(gate, lambda: kinds(gate) == ["credentials_unreadable"])
    key_file.write_bytes(key)
    call = server.next_call()
    assert (call.client_names, call.metadata["authorization"]) == (["new.test"], "Bearer new")


def test_a_file_that_goes_bad_fails_the_replacement_and_leaves_the_healthy_stream(serve, connect, file, monkeypatch):
    monkeypatch.setattr(_base_gate, "Timing", lambda: Timing(stream_lifetime=0.05, silence_timeout=99))
    warnings = SimpleQueue()
    monkeypatch.setattr(logging.getLogger("readygate"), "warning", lambda text, *values: warnings.put(text % values))
    server, token_file = serve(), file(b"good")
    gate = connect(server, token_file=token_file)
    call = server.next_call()
    token_file.write_bytes(b"")
    call.send(ready(ends=99))
    with gate.activation(PATIENCE) as activation:
        assert warnings.get(timeout=PATIENCE).endswith(f"{token_file}: it holds no token")
        call.send(ready(ends=100, trace_id="later"))
        until(gate, lambda: gate.status.verdict.trace_id == "later")
        assert not activation.ended


@pytest.mark.parametrize("stage", ["during", "after"])
def test_a_server_that_freezes_around_the_handshake_has_its_connection_closed(mute_listener, file, monkeypatch, stage):
    monkeypatch.setattr(_base_gate, "Timing", lambda: Timing(connect_timeout=0.7))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["h2"])
    CA.issue_cert("127.0.0.1").configure_cert(context)
    with Gate(str(Endpoint(*mute_listener.getsockname())), "shop@2", ca_file=file(CA.cert_pem.bytes())) as gate:
        connection, _ = mute_listener.accept()
        connection.settimeout(PATIENCE)
        if stage == "after":
            connection = context.wrap_socket(connection, server_side=True)
        with connection, suppress(ConnectionResetError):
            while connection.recv(4096):
                pass
        assert outages(gate) == ["server_unreachable"]
