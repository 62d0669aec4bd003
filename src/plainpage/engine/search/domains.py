"""A search's domain filters: as callers write them, and as search engines do."""

import re
from collections.abc import Sequence
from contextlib import suppress

from plainpage.model.errors import Error
from plainpage.model.options import invalid
from plainpage.model.rules import HOST_NAME, MAX_DOMAIN_CHARS
from plainpage.model.urls import Target, literal_address, parse_target, within_domain

MAX_DOMAINS = 300
# A name or an address, with or without a path. A leading "*." says what is so anyway.
_WRITTEN = re.compile(
    r"(?:https?://)?(?:\*?\.)?([^/:?#@\\]+)((?:/[\w.~%@+-]{1,100}){0,10})/?", re.I
)
_MAX_OPERATORS = 10


def read_domains(name: str, given: object) -> tuple[str, ...]:
    """Lower-case ASCII names, from a list or from text with commas."""
    texts = [given] if isinstance(given, str) else given or ()
    if not isinstance(texts, list | tuple | set) or not all(isinstance(t, str) for t in texts):
        raise invalid(name, "must be a list of domains, such as example.com")
    entries = [entry.strip() for text in texts for entry in text.split(",", MAX_DOMAINS)]
    if len(entries) > MAX_DOMAINS:
        raise invalid(name, f"must have at most {MAX_DOMAINS} domains")
    return tuple(dict.fromkeys(_domain(name, entry) for entry in entries if entry))


def _domain(name: str, entry: str) -> str:
    with suppress(Error):
        if written := _WRITTEN.fullmatch(entry):
            target = parse_target(f"http://{written[1]}{written[2]}")
            if len(target.host) <= MAX_DOMAIN_CHARS and HOST_NAME.fullmatch(target.host):
                return place_of(target)
    problem = (
        "which is not a domain: give one such as example.com or example.com/blog, with no port"
    )
    raise invalid(name, f"has {entry[:100]!a}, {problem}")


def place_of(target: Target) -> str:
    return target.host + target.path.partition("?")[0].rstrip("/")


def is_within(place: str, domains: Sequence[str]) -> bool:
    """`place` is a host with any path. Paths match by whole segments, as hosts do by labels."""
    host, _, path = place.partition("/")
    return any(
        within_domain(host, domain) and f"{path}/".startswith(below and f"{below}/")
        for domain, _, below in (entry.partition("/") for entry in domains)
    )


def site_operators(include: Sequence[str], exclude: Sequence[str]) -> str:
    """Empty if there are too many included domains, since a part of them would hide the rest."""
    if len(include) > _MAX_OPERATORS or any(map(literal_address, include)):
        return ""
    if include:
        return " OR ".join(f"site:{domain}" for domain in include)
    return " ".join(f"-site:{domain}" for domain in exclude[:_MAX_OPERATORS])
