"""How to reach the servers safely: the options, and the credentials that their files hold."""

import os
import re
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

import grpc

from . import _secrets
from ._options import Endpoint

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Credentials:
    """What the files held at one time. `tls` is None for plaintext."""

    tls: grpc.ChannelCredentials | None
    metadata: tuple[tuple[str, str], ...] = field(repr=False)


class Security:
    """The options of a gate that concern TLS and tokens. See `BaseGate`."""

    def __init__(
        self,
        servers: list[Endpoint],
        *,
        tls: bool | None = None,
        ca_file: FilePath | None = None,
        client_cert_file: FilePath | None = None,
        client_key_file: FilePath | None = None,
        server_name: str | None = None,
        token_file: FilePath | None = None,
    ) -> None:
        self._ca_file = _path("ca_file", ca_file)
        self._cert_file = _path("client_cert_file", client_cert_file)
        self._key_file = _path("client_key_file", client_key_file)
        self._token_file = _path("token_file", token_file)
        self._server_name = _name(server_name)

        if (self._cert_file is None) != (self._key_file is None):
            raise ValueError("client_cert_file and client_key_file must be given together")
        if not isinstance(tls, bool | None):
            raise TypeError("tls must be True, False or None")
        implied = bool(self._ca_file or self._cert_file or self._server_name)
        if implied and tls is False:
            raise ValueError("tls is False, but ca_file, client_cert_file and server_name need it")
        self.tls = tls or implied
        remote = [server.host for server in servers if not _is_loopback(server.host)]
        if self._token_file and remote and not self.tls:
            raise ValueError(f"token_file needs TLS, because {remote[0]} is not a loopback address")

    def expected_name(self, server: Endpoint) -> str:
        """What the certificate of `server` must be for. No certificate has a final dot."""
        return (self._server_name or server.host).removesuffix(".")

    def read(self) -> Credentials:
        """Reads the files afresh, so that they rotate without a restart. Raises SecretError."""
        metadata = (("authorization", f"Bearer {_secrets.first_token(self._token_file)}"),) if self._token_file else ()
        if not self.tls:
            return Credentials(None, metadata)
        roots = _secrets.authorities(self._ca_file) if self._ca_file else _secrets.system_authorities()
        chain = key = None
        if self._cert_file and self._key_file:
            chain, key = _secrets.identity(self._cert_file, self._key_file)
        return Credentials(grpc.ssl_channel_credentials(roots, key, chain), metadata)


def _path(option: str, value: object) -> Path | None:
    """The value is never quoted, since a secret may have been given in place of its file."""
    if value is None:
        return None
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str):
        raise TypeError(f"{option} must be a string or a path")
    if not path or "-----BEGIN" in path:
        raise ValueError(f"{option} must be the path of a file")
    # Absolute, because the application may change its directory before the next read.
    return Path(path).absolute()


def _name(value: object) -> str | None:
    if not isinstance(value, str | None):
        raise TypeError(f"server_name must be a string, not {value!r}")
    if value is None or re.fullmatch(r"[\w-][\w.-]*", value, re.A):
        return value
    if address := _ip(value):
        return str(address)
    raise ValueError(f"server_name must be a name or an IP address, with no port, not {value!r}")


def _is_loopback(host: str) -> bool:
    address = _ip(host)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_loopback if address else host.lower() == "localhost"


def _ip(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
