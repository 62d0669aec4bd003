"""How text is painted decides what a person sees of it. Each format gives its runs a Look.

What anydoc's model has no place for is written into the text as marks, which `context.py` reads.
Unicode sets their code points aside for such private use inside a program.
"""

import re
from functools import lru_cache

from plainpage.formats.symbol_fonts import symbols

RAISED, LOWERED, STRUCK = "\ufdd0", "\ufdd1", "\ufdd2"
LEVEL = "\ufdd3"
"""Ends raised, lowered or struck text, as the end of a paragraph does."""
KEY = "\ufdd4"
"""Stands before the number of an inset, and on both sides of a comment's."""
MARK = re.compile(f"({KEY}[0-9]{{1,9}}{KEY}|[{RAISED}-{KEY}])")
SHIFTS: dict[object, str] = {"superscript": RAISED, "subscript": LOWERED, 1: RAISED, 2: LOWERED}

Look = dict[str, str]
"""With `|`, a run's own look overrules what it inherits. An empty value switches a key off.

hidden, struck; shift: a mark; color, fill: RRGGBB, or UNKNOWN; font; private_font: one that only
draws the codes from U+F020, where symbol fonts repeat their signs; stands_out: something may show
the text whatever its colour and fill, such as a shadow or a picture behind it.
"""
WHITE, BLACK, UNKNOWN = "FFFFFF", "000000", "?"
STANDS_OUT = {"stands_out": "on"}
_COLOURS = re.compile("[0-9A-F]{6} [0-9A-F]{6}", re.I)
_FAINTEST = 8  # of the 255 steps of a colour


def is_unseen(look: Look) -> bool:
    fill = UNKNOWN if look.get("stands_out") else look.get("fill") or WHITE
    return bool(look.get("hidden")) or blends_in(look.get("color", ""), fill)


@lru_cache(256)
def is_plain(*look: tuple[str, str]) -> bool:
    """Whether it leaves any text as it is. Most do, and knowing so saves time."""
    return not is_unseen(dict(look)) and styled("a\uf061", dict(look)) == "a\uf061"


def styled(text: str, look: Look) -> str:
    """With its symbols and marks."""
    if signs := symbols(look.get("font", "")) or symbols(look.get("private_font", ""), 0xF000):
        text = text.translate(signs)
    opening = look.get("shift", "") + (STRUCK if look.get("struck") else "")
    return f"{opening}{text}{LEVEL}" if opening and text.strip() else text


@lru_cache(256)
def blends_in(colour: str, fill: str) -> bool:
    steps = bytes.fromhex(colour + fill) if _COLOURS.fullmatch(f"{colour} {fill}") else b""
    return bool(steps) and all(abs(steps[at] - steps[at + 3]) < _FAINTEST for at in range(3))
