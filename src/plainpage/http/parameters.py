"""The reading options, as query parameters, JSON fields and headers."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from plainpage.options import (
    MAX_CHARS,
    MIN_CHARS,
    OptionArguments,
    Options,
    Render,
    invalid,
    read_options,
)
from plainpage.service.core import Ask
from plainpage.service.tasks import Extra, Wanted

_MAX_PATTERNS = 50

Url = Annotated[str, Field(min_length=1, description="A bare host gains https://.")]
Max = Annotated[int, Field(ge=MIN_CHARS, le=MAX_CHARS, description="Characters of content.")]


class Reading(BaseModel):
    main: bool = Field(True, description="0 keeps the whole page.")
    select: str | None = Field(None, description="CSS: keep exactly these elements.")
    exclude: str | None = Field(None, description="CSS: drop these elements.")
    images: bool = Field(True, description="0 drops images.")
    link_urls: bool = Field(True, description="0 drops the targets of links.")
    max: Max | None = None
    cursor: str | None = Field(None, description="Continue a cut reply. Free.")
    outline: bool = Field(False, description="Only the headings, with ids and sizes.")
    section: str | None = Field(
        None, description="One section by id or heading, or an omitted part by id."
    )
    focus: str | None = Field(None, description="The passages that best match these words.")
    render: Render | None = Field(None, description="Use the browser, if the operator allows.")
    fresh: bool = Field(False, description="1 bypasses the cache.")
    omitted: bool = Field(False, description="1 lists the parts left out, for section to read.")

    def options(self, **overrides: Any) -> Options:
        given: Any = {
            name: getattr(self, name)
            for name in self.model_fields_set | {"max"}
            if name in _OPTIONS
        }
        return read_options(given | overrides)

    @property
    def extras(self) -> tuple[Extra, ...]:
        return ("omitted",) if self.omitted else ()

    @property
    def max_age(self) -> float | None:
        return 0 if self.fresh else None


_OPTIONS = OptionArguments.__annotations__.keys() - {"format"}


class ReadingHeaders(Reading):
    """On the path routes the query string is the target's, so options come as headers."""

    model_config = ConfigDict(alias_generator=lambda name: f"x-{name.replace('_', '-')}")

    block_patterns: str = Field("", description="Comma-separated phrases that mark a block page.")

    def options(self, **overrides: Any) -> Options:
        texts = {
            name: _utf8(value)
            for name in ("select", "exclude", "section", "focus")
            if (value := getattr(self, name))
        }
        return super().options(**texts, **overrides)


class Output(Reading):
    format: Literal["markdown", "text", "html", "json"] = Field(
        "markdown", description="json is metadata only."
    )
    links: bool = Field(False, description="1 adds every link of the page.")
    include_html: bool = Field(False, description="1 adds the content as HTML too.")

    def wanted(self) -> Wanted:
        extras: tuple[Extra, ...] = (*self.extras, "links") if self.links else self.extras
        if self.format == "json":
            return Wanted(self.options(), "none", extras)
        return Wanted(
            self.options(format=self.format),
            "page",
            (*extras, "html") if self.include_html else extras,
        )

    def ask(self, url: str, block_patterns: str = "", max_redirects: int | None = None) -> Ask:
        return Ask(url, self.wanted(), self.max_age, split_patterns(block_patterns), max_redirects)


def _utf8(header: str) -> str:
    """Starlette reads headers as Latin-1, and clients send UTF-8."""
    return header.encode("latin-1").decode(errors="replace")


def split_patterns(header: str) -> tuple[str, ...]:
    patterns = tuple(filter(None, map(str.strip, _utf8(header).split(","))))
    if len(patterns) > _MAX_PATTERNS:
        raise invalid("X-Block-Patterns", f"has more than {_MAX_PATTERNS} patterns")
    return patterns
