"""How a crawl's folder was made, so that a later run needs no option repeated."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from plainpage.engine.crawl.plan import DEFAULT_LIMIT, Plan, crawl_plan
from plainpage.engine.crawl.scope import same_site
from plainpage.model.document import ROW_FORMATS, size_of_chunks
from plainpage.model.errors import Code, Error
from plainpage.model.headers import PrivateHeaders
from plainpage.model.options import DECLARED, Options, for_many_pages, invalid
from plainpage.model.urls import parse_target

RECIPE = ".plainpage-crawl.jsonl"
"""Its first line is the recipe. Formats 1 and 2 have a line for each step below that."""
SCOPE = ("url", "depth", "include_paths", "exclude_paths", "same_host", "sitemap", "all_editions")
FORMATS = ("markdown", "chunks", *ROW_FORMATS)
_PLAN = (*SCOPE, "limit", "delay")


@dataclass(frozen=True)
class Recipe:
    plan: Plan
    options: Options
    save_as: str
    chunk_size: int | None
    local_links: bool
    header_names: str
    """Never their values."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From arguments of `mirror`, which is also how it is stored."""
        save_as = values.get("save_as") or "markdown"
        chunk_size = size_of_chunks(save_as, values.get("chunk_size"))
        if save_as not in FORMATS:
            raise invalid("save_as", "must be markdown or chunks for a crawl, or a format of rows")
        if save_as != "markdown" and values.get("local_links"):
            raise invalid("local_links", f"is for Markdown files, not for {save_as}")
        if values.get("screenshot"):
            raise invalid("screenshot", "is for fetch and crawl, which give pages and not files")
        return cls(
            crawl_plan(**{name: values[name] for name in _PLAN if name in values}),
            for_many_pages(Options.checked(**{k: v for k, v in values.items() if k in DECLARED})),
            save_as,
            chunk_size,
            bool(values.get("local_links")),
            values.get("header_names", ""),
        )

    @classmethod
    def parse(cls, line: bytes) -> Self:
        # A folder from before there was a choice goes on taking every edition.
        values = {"all_editions": True} | json.loads(line)
        if "urls" in values:  # formats 1 and 2
            values |= {"url": values["urls"][0], "sitemap": values["sitemap"] != "skip"}
            values["save_as"] = "chunks" if values.get("chunk_size") else "markdown"
        return cls.of(values)

    @property
    def values(self) -> dict[str, Any]:
        return {
            **{name: getattr(self.plan, name, None) for name in _PLAN},
            "url": self.plan.urls[0],
            "sitemap": self.plan.sitemap != "skip",
            **self.options.stored(),
            "save_as": self.save_as,
            **{name: getattr(self, name) for name in ("chunk_size", "local_links", "header_names")},
        }

    def encode(self) -> bytes:
        return f"{json.dumps(self.values)}\n".encode()

    def with_limit(self, limit: int | None) -> Self:
        return replace(self, plan=replace(self.plan, limit=limit or DEFAULT_LIMIT))

    def differences(self, other: Self) -> list[str]:
        """Of those that change what the files hold. A limit or a pace only carries a crawl on."""
        ours, theirs = self.values, other.values
        return [name for name in (*SCOPE, *DECLARED, "chunk_size") if ours[name] != theirs[name]]

    def check_site(self, other: Self, root: Path) -> None:
        if not same_site(parse_target(url := self.plan.urls[0]), parse_target(other.plan.urls[0])):
            raise Error(Code.FILE_ERROR, f"{root} holds a crawl of {url}. Use another folder.")


def names_of(headers: PrivateHeaders | None) -> str:
    return ", ".join(sorted(name.title() for name, _ in headers.pairs)) if headers else ""


def check_headers(before: str, now: str, what: object) -> None:
    """Without them the site would answer with other pages. Another header may take one's place."""
    if {*filter(None, now.split(", "))} < {*filter(None, before.split(", "))}:
        message = f"{what} was read with headers ({before}). They are not stored: give them again."
        raise Error(Code.MISSING_PARAM, message)
