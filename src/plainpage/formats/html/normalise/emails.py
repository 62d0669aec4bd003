"""Cloudflare scrambles whatever looks like an e-mail address, and a script restores it."""

import re
from html import unescape

from turbohtml import Element, Text

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.tree import replace

_LINK = "/cdn-cgi/l/email-protection#"
_SCRAMBLED = re.compile(r"(?:[0-9a-fA-F]{2}){2,}")


def reveal(classes: ClassIndex, fragment_links: list[Element]) -> None:
    for link in fragment_links:
        href = link.attr("href") or ""
        if _LINK in href and (address := _unscramble(href.partition(_LINK)[2])):
            link.attrs["href"] = f"mailto:{unescape(address)}"
    for stand_in in classes.named(["__cf_email__"]):
        if text := _unscramble(stand_in.attr("data-cfemail") or ""):
            replace(stand_in, Text(text))


def _unscramble(digits: str) -> str | None:
    """The first byte is a key, with which the others were XORed."""
    if not _SCRAMBLED.fullmatch(digits):
        return None
    key, *scrambled = bytes.fromhex(digits)
    return bytes([byte ^ key for byte in scrambled]).decode(errors="replace")
