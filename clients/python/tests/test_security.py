"""The options for TLS and tokens, and their files."""

import pytest
import trustme
from cryptography.hazmat.primitives import serialization as pem

from readygate import Gate
from readygate._options import parse_servers
from readygate._security import Security

CA = trustme.CA()
LEAF = CA.issue_cert("a.test")
CERT, KEY = LEAF.cert_chain_pems[0].bytes(), LEAF.private_key_pem.bytes()
DAMAGED = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
LOCAL = ["LocalHost:1", "127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"]
ONE_TOKEN = "each line must be one token, of ASCII characters with no spaces"


def encrypted(style):
    key = pem.load_pem_private_key(KEY, None)
    return key.private_bytes(pem.Encoding.PEM, style, pem.BestAvailableEncryption(b"x"))


@pytest.mark.parametrize(
    "options",
    [{"tls": True}, {"ca_file": "a"}, {"server_name": "a"}, {"client_cert_file": "a", "client_key_file": "b"}],
)
def test_tls_is_on_if_it_is_asked_for_or_implied(options):
    assert Security([], **options).tls


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"client_cert_file": "a"}, ValueError, "given together"),
        ({"client_key_file": "a"}, ValueError, "given together"),
        ({"tls": False, "ca_file": "a"}, ValueError, "tls is False"),
        ({"tls": False, "server_name": "a"}, ValueError, "tls is False"),
        ({"tls": "false"}, TypeError, "tls must be"),
        ({"ca_file": ""}, ValueError, "the path of a file"),
        ({"client_key_file": "-----BEGIN"}, ValueError, "the path of a file$"),
        ({"token_file": b"a"}, TypeError, "a string or a path"),
        ({"server_name": "a:1"}, ValueError, "with no port"),
        ({"token_file": "absent"}, ValueError, "absent: No such file"),
        ({"token_file": "."}, ValueError, "must be a regular file"),
    ],
)
def test_options_that_are_malformed_or_contradict_each_other_raise_at_once(server, options, error, words):
    with pytest.raises(error, match=words):
        Gate(server.name, "shop@2", **options)


@pytest.mark.parametrize("remote", ["192.0.2.1:1", "[2001:db8::1]:1", "127.0.0.1.test:1", "localhost.test:1"])
def test_a_token_goes_in_plaintext_only_if_every_server_is_on_loopback(remote):
    assert not Security(parse_servers(LOCAL), token_file="a").tls
    servers = parse_servers([*LOCAL, remote])
    assert Security(servers, token_file="a", tls=True).tls
    with pytest.raises(ValueError, match="token_file needs TLS"):
        Security(servers, token_file="a")


@pytest.mark.parametrize("content", ["new", "new\nold\n", "\ufeffnew\r\nold\r\n", "\n new \t\n\nold\n", "new\rold\r"])
def test_a_token_file_means_the_same_however_it_was_saved(file, content):
    assert Security([], token_file=file(content.encode())).read().metadata == (("authorization", "Bearer new"),)


def test_a_relative_path_survives_a_change_of_directory(file, monkeypatch):
    path = file(b"new")
    monkeypatch.chdir(path.parent)
    security = Security([], token_file=path.name)
    monkeypatch.chdir("..")
    assert security.read().metadata == (("authorization", "Bearer new"),)


@pytest.mark.parametrize(
    ("option", "content", "reason"),
    [
        ("token_file", b" \n", "it holds no token"),
        ("token_file", b"Bearer hunter2", ONE_TOKEN),
        ("token_file", "good\nhünter2".encode(), ONE_TOKEN),
        ("token_file", "hunter2".encode("utf-16"), "it must be text, saved as UTF-8"),
        ("token_file", b"a" * (2**22 + 1), "it may be at most 4 MiB"),
        ("ca_file", KEY, "it holds no PEM certificate"),
        ("ca_file", DAMAGED, "it holds no valid certificate"),
        ("client_cert_file", DAMAGED, "it holds a certificate that is not valid"),
        ("client_key_file", CERT, "it holds no unencrypted PEM private key"),
        ("client_key_file", encrypted(pem.PrivateFormat.PKCS8), "it holds no unencrypted PEM private key"),
        ("client_key_file", encrypted(pem.PrivateFormat.TraditionalOpenSSL), "it holds no unencrypted PEM private key"),
        ("client_key_file", CA.private_key_pem.bytes(), "it is not the key of {client_cert_file}"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_bad_file_raises_at_once_with_its_path_and_the_cause_and_none_of_its_content(
    server, file, option, content, reason
):
    contents = {"ca_file": CA.cert_pem.bytes(), "client_cert_file": CERT, "client_key_file": KEY, option: content}
    files = {option: file(content) for option, content in contents.items()}
    with pytest.raises(ValueError, match=str(files[option])) as raised:
        Gate(server.name, "shop@2", **files)
    assert str(raised.value) == f"{files[option]}: {reason.format(**files)}"
