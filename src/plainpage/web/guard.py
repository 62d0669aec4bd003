"""The policy: may we connect there? Pure; `dialler.py` asks before every connection."""

from plainpage.model.errors import Code, Error
from plainpage.model.rules import Rule, parse_rule
from plainpage.model.settings import Settings
from plainpage.model.urls import Address, Target, literal_address, parse_target, within_domain
from plainpage.web import addresses

_LOCAL = ("localhost", "localdomain", "local", "internal", "home.arpa")


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._allow = [parse_rule(entry) for entry in settings.allow]
        self._deny = [parse_rule(entry) for entry in settings.deny]
        self._ports = settings.ports
        self._own = parse_target(settings.public_url) if settings.public_url else None

    def check_target(self, target: Target) -> None:
        """Refuse whatever can be refused without asking DNS."""
        if self._is_own(target):
            raise Error(Code.RECURSIVE_PROXY, "The URL points at this service itself.")
        for rule in self._deny:
            if (
                rule.name
                and rule.covers_port(target.port)
                and within_domain(target.host, rule.name)
            ):
                raise _denied(target)
        if address := literal_address(target.host):
            self.check_address(target, address)
        elif target.port not in self._ports and not any(
            rule.covers_port(target.port) and rule.name in (None, target.host)
            for rule in self._allow
        ):
            raise _closed_port(target)

    def check_address(self, target: Target, address: Address) -> None:
        """Judge one address that the target's host stands for."""
        address = addresses.unwrap(address)
        if any(r.covers_port(target.port) and r.covers_address(address) for r in self._deny):
            raise _denied(target)
        opening = [rule for rule in self._allow if _opens(rule, target, address)]
        if any(rule.covers_port(target.port) for rule in opening):
            return
        if reason := addresses.refusal(address):
            verb = "is" if literal_address(target.host) else "resolves to"
            closed = f"the operator has not allowed port {target.port} of {target.host}, which"
            message = f"Refused: {closed if opening else target.host} {verb} {reason}."
            raise Error(Code.INVALID_URL, message, hint=_how_to_allow(target, address))
        if target.port not in self._ports:
            raise _closed_port(target)

    def check_unresolved(self, target: Target) -> None:
        """For a name that only a proxy can resolve. Of its address we can know nothing."""
        if target.port not in self._ports:
            raise _closed_port(target)
        if "." not in target.host or any(within_domain(target.host, end) for end in _LOCAL):
            raise Error(Code.INVALID_URL, f"Refused: {target.host} is a name of a private network.")

    def _is_own(self, target: Target) -> bool:
        own = self._own
        if own is None or own.host != target.host:
            return False
        return own.port == target.port or {own.port, target.port} == {80, 443}


def _opens(rule: Rule, target: Target, address: Address) -> bool:
    """On whatever ports the rule has."""
    if addresses.holds_secrets(address):
        exact = rule.network is not None and rule.network.num_addresses == 1
        return exact and rule.covers_address(address)
    return rule.name == target.host or rule.covers_address(address)


def _how_to_allow(target: Target, address: Address) -> str:
    if address in addresses.VPN_RANGE:
        return (
            f"Some VPNs answer so for every name: PLAINPAGE_ALLOW={addresses.VPN_RANGE} permits it."
        )
    if addresses.holds_secrets(address):
        return "Only its exact address in PLAINPAGE_ALLOW permits it."
    return _allow_hint(target)


def _allow_hint(target: Target) -> str:
    return f"PLAINPAGE_ALLOW={target.authority} permits it."


def _closed_port(target: Target) -> Error:
    message = f"Refused: port {target.port} is not an allowed port."
    return Error(Code.INVALID_URL, message, hint=_allow_hint(target))


def _denied(target: Target) -> Error:
    message = f"Refused: {target.host} is on this service's deny list."
    return Error(Code.INVALID_URL, message, hint="PLAINPAGE_DENY holds the list.")
