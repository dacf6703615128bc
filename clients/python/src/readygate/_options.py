"""Checks what a gate is made from, so that a mistake raises at once and does not pass for an outage."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv6Address
from typing import NamedTuple

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[^]%]+)]|(?P<name>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)):(?P<port>\d+)", re.A)


class Endpoint(NamedTuple):
    """A name or an IP address, with a port."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_servers(servers: str | Iterable[str]) -> list[Endpoint]:
    """Reads one `HOST:PORT`, or several."""
    endpoints = [_parse_server(server) for server in ([servers] if isinstance(servers, str) else servers)]
    if not endpoints:
        raise ValueError("servers is empty: give at least one HOST:PORT")
    return list(dict.fromkeys(endpoints))


def _parse_server(server: object) -> Endpoint:
    if not isinstance(server, str):
        raise TypeError(f"a server must be a string, not {server!r}")
    parts = _HOST_AND_PORT.fullmatch(server)
    if not parts or not 0 < int(parts["port"]) < 65536:
        raise ValueError(f"a server must be HOST:PORT or [IPV6]:PORT, not {server!r}")
    return Endpoint(parts["name"] or str(IPv6Address(parts["ipv6"])), int(parts["port"]))


@dataclass(frozen=True)
class Subject:
    """Who is asking."""

    contract: str
    role: str = ""
    profile: str = ""
    digest: str = ""
    target: str = ""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, str):
                raise TypeError(f"{name} must be a string, not {value!r}")
        if not re.fullmatch(r"[^@\s]+@[^@\s]+", self.contract):
            raise ValueError(f"contract must be NAME@VERSION, not {self.contract!r}")
        if self.digest and not re.fullmatch(r"[0-9a-fA-F]{64}", self.digest):
            raise ValueError(f"digest must be 64 hexadecimal digits, not {self.digest!r}")
