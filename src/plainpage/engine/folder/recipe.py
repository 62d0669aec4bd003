"""How a crawl's folder was made, so that a later run needs no option repeated."""

import json
from collections.abc import Mapping
from typing import Any, Self

from plainpage.engine.crawl.plan import crawl_plan
from plainpage.model.document import ROW_FORMATS, size_of_chunks
from plainpage.model.errors import Code, Error
from plainpage.model.options import DECLARED, Options, for_many_pages, invalid
from plainpage.model.request import PrivateHeaders

RECIPE = ".plainpage-crawl.jsonl"
"""Its first line is the recipe. Formats 1 and 2 have a line for each step below that."""
SCOPE = ("url", "depth", "include_paths", "exclude_paths", "same_host", "sitemap", "all_editions")
FORMATS = ("markdown", "chunks", *ROW_FORMATS)
_PLAN = (*SCOPE, "limit", "delay")
_OWN = ("save_as", "chunk_size", "local_links", "header_names")


class Recipe:
    def __init__(self, given: Mapping[str, Any]) -> None:
        """From arguments of `mirror`. Its `values` are these in full, as they are stored."""
        self._given, save_as = given, given.get("save_as") or "markdown"
        self.save_as, self.chunk_size = save_as, size_of_chunks(save_as, given.get("chunk_size"))
        self.local_links = bool(given.get("local_links"))
        self.header_names: str = given.get("header_names", "")  # never their values
        if save_as not in FORMATS:
            raise invalid("save_as", "must be markdown or chunks for a crawl, or a format of rows")
        if save_as != "markdown" and self.local_links:
            raise invalid("local_links", f"is for Markdown files, not for {save_as}")
        if given.get("screenshot"):
            raise invalid("screenshot", "is for fetch and crawl, which give pages and not files")
        self.plan = crawl_plan(**{name: given[name] for name in _PLAN if name in given})
        options = {name: value for name, value in given.items() if name in DECLARED}
        self.options = for_many_pages(Options.checked(**options))
        self.values = {name: getattr(self.plan, name, None) for name in _PLAN}
        self.values |= {"url": self.plan.urls[0], "sitemap": self.plan.sitemap != "skip"}
        self.values |= self.options.stored() | {name: getattr(self, name) for name in _OWN}

    @classmethod
    def parse(cls, line: bytes) -> Self:
        # A folder from before there was a choice goes on taking every edition.
        values = {"all_editions": True} | json.loads(line)
        if "urls" in values:  # formats 1 and 2
            values |= {"url": values["urls"][0], "sitemap": values["sitemap"] != "skip"}
            values["save_as"] = "chunks" if values.get("chunk_size") else "markdown"
        return cls(values)

    def changed(self, **changes: Any) -> "Recipe":
        return Recipe({**self._given, **changes})

    def differences(self, other: Self) -> list[str]:
        """Of those that change what the files hold. A limit or a pace only carries a crawl on."""
        ours, theirs = self.values, other.values
        return [name for name in (*SCOPE, *DECLARED, "chunk_size") if ours[name] != theirs[name]]


def names_of(headers: PrivateHeaders | None) -> str:
    return ", ".join(sorted(name.title() for name, _ in headers.pairs)) if headers else ""


def check_headers(before: str, now: str, what: object) -> None:
    """Without them the site would answer with other pages. Another header may take one's place."""
    if {*filter(None, now.split(", "))} < {*filter(None, before.split(", "))}:
        message = f"{what} was read with headers ({before}). They are not stored: give them again."
        raise Error(Code.MISSING_PARAM, message)
