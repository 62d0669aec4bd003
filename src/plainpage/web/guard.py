"""The policy: may we connect there? Pure; `dialler.py` asks before every connection."""

from ipaddress import IPv4Address, IPv6Address, ip_network

from plainpage.model.errors import Code, Error
from plainpage.model.rules import Rule, parse_rule
from plainpage.model.settings import Settings
from plainpage.model.urls import Address, Target, literal_address, parse_target, within_domain

VPN_RANGE = ip_network("198.18.0.0/15")
# `ipaddress.is_global` is too lax, and varies between builds.
_REFUSED = {
    ip_network(network): reason
    for network, reason in {
        "0.0.0.0/8": "an unspecified",  # RFC 791
        "10.0.0.0/8": "a private",  # RFC 1918
        "100.64.0.0/10": "a carrier-internal",  # RFC 6598
        "127.0.0.0/8": "a loopback",  # RFC 1122
        "168.63.129.16/32": "a cloud metadata",  # Azure's platform address
        "169.254.0.0/16": "a link-local",  # RFC 3927
        "172.16.0.0/12": "a private",  # RFC 1918
        "192.0.0.0/24": "a reserved",  # RFC 6890
        "192.0.2.0/24": "a documentation",  # RFC 5737
        "192.88.99.0/24": "a relay",  # RFC 7526
        "192.168.0.0/16": "a private",  # RFC 1918
        str(VPN_RANGE): "a reserved",  # RFC 2544
        "198.51.100.0/24": "a documentation",  # RFC 5737
        "203.0.113.0/24": "a documentation",  # RFC 5737
        "224.0.0.0/4": "a multicast",  # RFC 5771
        "240.0.0.0/4": "a reserved",  # RFC 1112
        "::1/128": "a loopback",  # RFC 4291
        "2001::/23": "a reserved",  # RFC 2928, with Teredo
        "2001:db8::/32": "a documentation",  # RFC 3849
        "2002::/16": "a relay",  # RFC 3056
        "3fff::/20": "a documentation",  # RFC 9637
    }.items()
}
_GLOBAL_IPV6 = ip_network("2000::/3")  # RFC 4291
_IPV4_WRAPPERS = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))  # RFC 4291, RFC 6052
_LINK_LOCAL_OR_METADATA = tuple(
    ip_network(network)
    for network in (
        "169.254.0.0/16",
        "fe80::/10",
        "168.63.129.16/32",  # Azure
        "100.100.100.200/32",  # Alibaba Cloud
        "192.0.0.192/32",  # Oracle Cloud
        "fd00:ec2::/32",  # AWS
        "fd20:ce::254/128",  # Google Cloud
    )
)
_LOCAL = ("localhost", "localdomain", "local", "internal", "home.arpa")


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._allow = [parse_rule(entry) for entry in settings.allow]
        self._deny = [parse_rule(entry) for entry in settings.deny]
        self._ports = settings.ports
        self._own = parse_target(settings.public_url) if settings.public_url else None

    def check_target(self, target: Target) -> None:
        """Refuse whatever can be refused without asking DNS."""
        own, port = self._own, target.port
        if own and own.host == target.host and (own.port == port or {own.port, port} == {80, 443}):
            raise Error(Code.RECURSIVE_PROXY, "The URL points at this service itself.")
        names = (rule.name for rule in self._deny if rule.covers_port(port))
        if any(name and within_domain(target.host, name) for name in names):
            raise _denied(target)
        if address := literal_address(target.host):
            self.check_address(target, address)
        elif not any(r.covers_port(port) and r.name in (None, target.host) for r in self._allow):
            self._check_port(target)

    def check_address(self, target: Target, address: Address) -> None:
        """Judge one address that the target's host stands for."""
        address = _unwrap(address)
        if any(r.covers_port(target.port) and r.covers_address(address) for r in self._deny):
            raise _denied(target)
        opening = [rule for rule in self._allow if _opens(rule, target, address)]
        if any(rule.covers_port(target.port) for rule in opening):
            return
        if reason := refusal(address):
            verb = "is" if literal_address(target.host) else "resolves to"
            closed = f"the operator has not allowed port {target.port} of {target.host}, which"
            message = f"Refused: {closed if opening else target.host} {verb} {reason}."
            raise Error(Code.INVALID_URL, message, hint=_how_to_allow(target, address))
        self._check_port(target)

    def check_unresolved(self, target: Target) -> None:
        """For a name that only a proxy can resolve. Of its address we can know nothing."""
        self._check_port(target)
        if "." not in target.host or any(within_domain(target.host, end) for end in _LOCAL):
            raise Error(Code.INVALID_URL, f"Refused: {target.host} is a name of a private network.")

    def _check_port(self, target: Target) -> None:
        if target.port not in self._ports:
            message = f"Refused: port {target.port} is not an allowed port."
            raise Error(Code.INVALID_URL, message, hint=_how_to_allow(target))


def refusal(address: Address) -> str | None:
    """Why the address is not public ("a private address"), or None if it is public."""
    address = _unwrap(address)
    for network, reason in _REFUSED.items():
        if address in network:
            return f"{reason} address"
    if isinstance(address, IPv6Address) and address not in _GLOBAL_IPV6:
        return "a non-public address"
    return None


def _unwrap(address: Address) -> Address:
    """The IPv4 address inside an IPv6 wrapping of one; any other address as it is."""
    if any(address in wrapper for wrapper in _IPV4_WRAPPERS):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address


def _holds_secrets(address: Address) -> bool:
    """Whether a cloud may serve credentials here. Only an exact exception opens these."""
    return any(_unwrap(address) in network for network in _LINK_LOCAL_OR_METADATA)


def _opens(rule: Rule, target: Target, address: Address) -> bool:
    """On whatever ports the rule has."""
    if _holds_secrets(address):
        exact = rule.network is not None and rule.network.num_addresses == 1
        return exact and rule.covers_address(address)
    return rule.name == target.host or rule.covers_address(address)


def _how_to_allow(target: Target, address: Address | None = None) -> str:
    if address and address in VPN_RANGE:
        return f"Some VPNs answer so for every name: PLAINPAGE_ALLOW={VPN_RANGE} permits it."
    if address and _holds_secrets(address):
        return "Only its exact address in PLAINPAGE_ALLOW permits it."
    return f"PLAINPAGE_ALLOW={target.authority} permits it."


def _denied(target: Target) -> Error:
    message = f"Refused: {target.host} is on this service's deny list."
    return Error(Code.INVALID_URL, message, hint="PLAINPAGE_DENY holds the list.")
