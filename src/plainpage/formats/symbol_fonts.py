"""Fonts that draw signs in the place of letters, in Office files and in the pages made from them."""

import json
import re
from functools import lru_cache
from pathlib import Path

_FONTS = json.loads(Path(__file__).with_suffix(".json").read_bytes())["fonts"]


@lru_cache(256)
def symbols(font: str, first: int = 0) -> dict[int, str]:
    """What a font such as Symbol or Wingdings draws in the place of each character."""
    table: dict[int, str] = {}
    signs = _FONTS.get(re.sub(r"\W|mt$", "", font.lower()), "")
    for code, sign in enumerate(signs, 0x20):
        typed = ord(bytes([code]).decode("cp1252", "replace"))
        table |= {place: sign for place in (code, typed, 0xF000 + code) if place >= first}
    return table
