"""A page's data as JSON, as flat rows, and as CSV or JSON Lines of those."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from decimal import Decimal
from typing import Any, cast

from plainpage.model.data import Item, Post, Product, Table
from plainpage.model.document import DataKind, Document
from plainpage.model.words import as_json

_OF_A_TABLE = ("caption", "heading", "sheet", "page")
_COLUMNS = {
    kind: ["source", *(field.name for field in fields(record))]
    for kind, record in {"product": Product, "posts": Post, "items": Item}.items()
} | {"tables": ["source", "table", *_OF_A_TABLE, "row", "column", "value"]}
# What a spreadsheet would calculate. A signed amount and a dash only stand for themselves.
_FORMULA = re.compile(
    r"(?![-+][$€£¥]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)? ?[%€]?\Z|-+\Z)\s*[-=+@＝＋－＠]"
)


def data_of(page: Document, kinds: list[str], *, with_csv: bool) -> dict[str, Any]:
    """Plain JSON by kind. `csv` has each kind's text, or for tables a list of texts."""
    data = {kind: _as_plain(getattr(page, kind)) for kind in kinds}
    for kind in kinds if with_csv else ():
        text = _grids(page) if kind == "tables" else write_rows(page, f"{kind}.csv")
        data.setdefault("csv", {})[kind] = text
    return data


def _as_plain(value: Any) -> Any:
    """As values that JSON can hold, where a price is a number."""
    if isinstance(value, list | tuple):
        return value if value and isinstance(value[0], str) else [*map(_as_plain, value)]
    if is_dataclass(value):
        return {field.name: _as_plain(getattr(value, field.name)) for field in fields(value)}
    return float(value) if isinstance(value, Decimal) else value


def rows_of(page: Document, kind: DataKind, source: str | None = None) -> Iterator[dict[str, Any]]:
    """`source` names the page, by default by its URL or its file."""
    about: dict[str, Any] = {"source": source or page.final_url or page.url or page.name}
    if kind != "tables":
        for record in filter(None, [page.product]) if kind == "product" else getattr(page, kind):
            yield about | {name: getattr(record, name) for name in _COLUMNS[kind][1:]}
        return
    for number, table in enumerate(page.tables, 1):
        about |= {"table": number} | {name: getattr(table, name) for name in _OF_A_TABLE}
        names = _names(table)
        for down, row in enumerate(table.rows, 1):
            yield about | {"row": down, "cells": dict(zip(names, row, strict=True))}


def write_rows(
    page: Document, save_as: str, source: str | None = None, *, is_one_of_many: bool = False
) -> str:
    """Among those of other pages, CSV has no header, and a table has a line for each cell."""
    kind, _, syntax = save_as.partition(".")
    rows = rows_of(page, cast(DataKind, kind), source)
    if syntax == "jsonl":
        return "".join([as_json({k: _as_plain(v) for k, v in row.items()}) + "\n" for row in rows])
    if kind != "tables":
        return ("" if is_one_of_many else csv_header(save_as)) + _csv(row.values() for row in rows)
    if is_one_of_many:
        pairs = ((row.pop("cells"), row.values()) for row in rows)
        return _csv([*about, *cell] for cells, about in pairs for cell in cells.items())
    return "\r\n".join(_grids(page))


def _grids(page: Document) -> list[str]:
    return [_csv(filter(None, [table.header, *table.rows])) for table in page.tables]


def csv_header(save_as: str) -> str:
    """The line that the rows of many pages share. Other formats have none."""
    kind, _, syntax = save_as.partition(".")
    return _csv([_COLUMNS[kind]]) if syntax == "csv" else ""


def _names(table: Table) -> list[str]:
    """A column with no name of its own has its number."""
    names: dict[str, None] = {}
    for number, given in enumerate(table.header or [""] * len(table.rows[0]), 1):
        name = given or str(number)
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, tuple | bool):
        return "" if value == () else as_json(_as_plain(value))
    return value
