"""One entry of the operator's allow or deny list."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network

from plainpage.errors import Error
from plainpage.urls import Address, literal_address, parse_target

_WITH_PORT = re.compile(r"(\[.+\](?:/\d+)?|[^:]+):(\d+)")
_HOST_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")


@dataclass(frozen=True, slots=True)
class Rule:
    """A host name or a range of addresses, on one port or (None) on all."""

    name: str | None
    network: IPv4Network | IPv6Network | None
    port: int | None

    def covers_port(self, port: int) -> bool:
        return self.port in (None, port)

    def covers_address(self, address: Address) -> bool:
        return self.network is not None and address in self.network


def parse_rule(entry: str) -> Rule:
    """Read `host`, `address` or `range`, each with an optional `:port`."""
    with_port = _WITH_PORT.fullmatch(entry)
    place, port = (with_port[1], int(with_port[2])) if with_port else (entry, None)
    if port is not None and not 0 < port < 65536:
        raise ValueError(f"{entry!r} has a port outside 1 to 65535")
    place = place.replace("[", "").replace("]", "")
    problem = ValueError(f"{entry!r} is not a host, address or range with an optional port")
    try:
        if "/" in place or ":" in place:
            return Rule(None, ip_network(place, strict=False), port)
        target = parse_target(f"http://{place}/")
    except (ValueError, Error):
        raise problem from None
    if target.path != "/" or not _HOST_NAME.fullmatch(target.host):
        raise problem
    if address := literal_address(target.host):
        return Rule(None, ip_network(address), port)
    return Rule(target.host, None, port)
