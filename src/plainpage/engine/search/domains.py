"""A search's domain filters: as callers write them, and as search engines do."""

import re
from collections.abc import Sequence

from plainpage.model.errors import Error
from plainpage.model.options import invalid
from plainpage.model.rules import HOST_NAME, MAX_DOMAIN_CHARS
from plainpage.model.urls import literal_address, parse_target, within_domain

MAX_DOMAINS = 300
# A bare name, or the address of a site's home page. A leading "*." says what is so anyway.
_WRITTEN = re.compile(r"(?:https?://)?(?:\*?\.)?([^/:?#@\\]+)/?", re.I)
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
    written = _WRITTEN.fullmatch(entry)
    try:
        host = parse_target(f"http://{written[1]}/").host if written else ""
    except Error:
        host = ""
    if len(host) > MAX_DOMAIN_CHARS or not HOST_NAME.fullmatch(host):
        problem = "which is not a domain: give a name such as example.com, without a port or path"
        raise invalid(name, f"has {entry[:100]!a}, {problem}")
    return host


def is_within(host: str, domains: Sequence[str]) -> bool:
    return any(within_domain(host, domain) for domain in domains)


def site_operators(include: Sequence[str], exclude: Sequence[str]) -> str:
    """Empty if there are too many included domains, since a part of them would hide the rest."""
    if len(include) > _MAX_OPERATORS or any(map(literal_address, include)):
        return ""
    if include:
        return " OR ".join(f"site:{domain}" for domain in include)
    return " ".join(f"-site:{domain}" for domain in exclude[:_MAX_OPERATORS])
