import pytest

from readygate import AsyncGate, Gate
from readygate._options import parse_servers


def test_servers_may_be_names_or_addresses_and_repeats_count_once():
    servers = ["readygate.svc.:7", "127.0.0.1:8", "[0::1]:9", "[::1]:9"]
    assert [str(server) for server in parse_servers(servers)] == ["readygate.svc.:7", "127.0.0.1:8", "[::1]:9"]


def test_one_string_is_one_server():
    assert parse_servers("localhost:7") == [("localhost", 7)]


@pytest.mark.parametrize(
    "server", ["", "a", "a:", ":1", "a:0", "a:65536", "http://a:1", "::1:1", "a:1,b:2", "a..b:1", " a:1", "a:1\n"]
)
def test_a_server_that_is_not_host_and_port_is_refused(server):
    with pytest.raises(ValueError, match="HOST:PORT"):
        parse_servers([server])


@pytest.mark.parametrize("kind", [Gate, AsyncGate])
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"servers": []}, ValueError, "servers is empty"),
        ({"servers": [7]}, TypeError, "must be a string"),
        ({"contract": "shop"}, ValueError, "NAME@VERSION"),
        ({"digest": "abc"}, ValueError, "64 hexadecimal"),
        ({"role": None}, TypeError, "role must be a string"),
    ],
)
def test_bad_options_raise_at_once(kind, options, error, words, server):
    with pytest.raises(error, match=words):
        kind(**{"servers": server.name, "contract": "shop@2"} | options)
