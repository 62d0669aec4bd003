"""Lists of places: the operator's allow and deny lists, and the domains of a key."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_network

from plainpage.model.errors import Code, Error
from plainpage.model.urls import Address, Target, literal_address, parse_target

MAX_DOMAIN_CHARS = 253
_WITH_PORT = re.compile(r"(\[.+\](?:/\d+)?|[^:]+):(\d+)")
HOST_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")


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
    if target.path != "/" or not HOST_NAME.fullmatch(target.host):
        raise problem
    if address := literal_address(target.host):
        return Rule(None, ip_network(address), port)
    return Rule(target.host, None, port)


def normal_domain(entry: str) -> str:
    """One of a key's domains, spelt as a parsed URL would spell it."""
    problem = ValueError(
        f"{entry[:100]!r} is not a domain or address with an optional port, "
        "such as example.com, which includes its subdomains"
    )
    if not set(entry).isdisjoint("/\\?#@%"):
        raise problem
    try:
        rule = parse_rule(entry)
    except ValueError:
        raise problem from None
    host = str(rule.network.network_address) if rule.network else rule.name or ""
    if len(host) > MAX_DOMAIN_CHARS:
        raise problem
    return _spelt(host, rule.port)


def _spelt(host: str, port: int | None) -> str:
    if port is None:
        return host
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _host_of(entry: str) -> str:
    with_port = _WITH_PORT.fullmatch(entry)
    return with_port[1].strip("[]") if with_port else entry


class RedirectedOutError(Error):
    """A site that the key may read sent us to one that it may not."""


@dataclass(frozen=True, slots=True)
class Domains:
    """The only sites that a key may read. With no entries, it may read none."""

    entries: str
    """As `normal_domain` spells them, with spaces between."""

    def covers(self, target: Target) -> bool:
        entries = _as_set(self.entries)
        labels = target.host[-MAX_DOMAIN_CHARS - 1 :].split(".")  # a page may name a vast host
        # The end of an address is never an entry: "0.1" was spelt "0.0.0.1".
        parents = (".".join(labels[start:]) for start in range(len(labels)))
        return any(host in entries or _spelt(host, target.port) in entries for host in parents)

    def check(self, target: Target, came_from: Target | None = None) -> None:
        if self.covers(target):
            return
        place = target.origin.partition("://")[2]
        if came_from:
            message = f"{came_from.host} redirected to {place}, which this key may not read."
            raise RedirectedOutError(Code.FORBIDDEN, message)
        raise Error(Code.FORBIDDEN, f"{place} is not among the domains that this key may read.")

    @property
    def hosts(self) -> tuple[str, ...]:
        """Without their ports."""
        return tuple(dict.fromkeys(map(_host_of, self.entries.split())))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.entries.encode()).hexdigest()


@lru_cache(maxsize=256)
def _as_set(entries: str) -> frozenset[str]:
    return frozenset(entries.split())
