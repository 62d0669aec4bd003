"""`X-Set-Cookie`, which has the syntax of `Set-Cookie`, as the `Cookie` header for one site."""

import re

from plainpage.model.urls import within_domain

# The comma in an Expires date is followed by no name and equals sign.
_NEXT_COOKIE = re.compile(r",\s*(?=[^\s;,=]{1,256}=)")
_ATTRIBUTES = {"domain", "path", "expires", "max-age", "samesite", "priority"}


def cookie_header(given: list[str], host: str) -> tuple[str, bool]:
    """Also whether a cookie was left out because it names another domain."""
    pairs: list[str] = []
    is_partial = False
    for cookie in (one for line in given for one in _NEXT_COOKIE.split(line)):
        first, *rest = (part.strip().partition("=") for part in cookie.split(";"))
        domain = next((value for name, _, value in rest if name.lower() == "domain"), host)
        if within_domain(host, domain.lower().lstrip(".")):
            # People also paste a whole Cookie header, whose later pairs are no attributes.
            more = [part for part in rest if part[1] and part[0].lower() not in _ATTRIBUTES]
            pairs += map("".join, [first, *more])
        else:
            is_partial = True
    return "; ".join(filter(None, pairs)), is_partial
