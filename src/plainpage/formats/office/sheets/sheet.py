"""A sheet as any of the three formats describes it. Rows and columns count from zero."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

Place = tuple[int, int]
MAX_COLUMNS = 16_384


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
    merged: dict[Place, Place] = field(default_factory=dict)
    """The first and the last place of each merged cell."""
    links: dict[Place, str] = field(default_factory=dict)
    comments: dict[Place, str] = field(default_factory=dict)
    """Their marks."""
    text_boxes: list[str] = field(default_factory=list)
    lacks_results: bool = False
    """Some formulas were saved without their values."""


class Workbook(NamedTuple):
    sheets: list[Sheet]
    counts_from_1904: bool = False
