"""A sheet as any of the three formats describes it. Rows and columns count from zero."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from plainpage.formats.office.grid import Merged, Place
from plainpage.formats.office.looks import Look

MAX_COLUMNS = 16_384
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|.)')
_HEADER_CODES = {"&&": "&", "&L": "\n", "&C": "\n", "&R": "\n", "&P": "1", "&N": "1"}


class Number(NamedTuple):
    value: float
    code: str | int
    """Its number format: a code such as "0.0%", or the id of a built-in one."""


@dataclass(slots=True)
class Sheet:
    name: str
    is_hidden: bool = False
    rows: defaultdict[int, dict[int, str | Number]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """Only the cells that hold something. Text may have marks."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: Merged = field(default_factory=dict)
    looks: dict[Place, Look] = field(default_factory=dict)
    """They hold up to a text's first LEVEL mark, after which its runs have their own."""
    links: dict[Place, str] = field(default_factory=dict)
    comments: dict[Place, str] = field(default_factory=dict)
    """Their marks."""
    text_boxes: list[str] = field(default_factory=list)
    running: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    lacks_results: bool = False
    """Some formulas were saved without their values."""


def header_text(coded: str) -> str:
    """Excel writes fonts, alignment and fields in a header as codes after "&"."""
    return _HEADER_CODE.sub(lambda code: _HEADER_CODES.get(code[0], ""), coded)


class Workbook(NamedTuple):
    sheets: list[Sheet]
    counts_from_1904: bool = False
