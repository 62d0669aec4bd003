"""`Page`, the public face of a document."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

from plainpage.model.document import (
    CHUNK_SIZE,
    Chunk,
    Document,
    Link,
    Metadata,
    Omitted,
    Quote,
    metadata_of,
)
from plainpage.model.lazy import lazy

if TYPE_CHECKING:
    from plainpage.reading.quotes.finder import Finder


@dataclass(frozen=True, kw_only=True)
class Page(Metadata):
    """A page's content and metadata. Each format is written when it is first asked for."""

    _document: Document = field(repr=False)
    _whole: Document = field(repr=False, compare=False)

    @classmethod
    def _of(cls, part: Document, whole: Document | None = None) -> Self:
        metadata = {item.name: getattr(part, item.name) for item in fields(Metadata)}
        return cls(**metadata, _document=part, _whole=whole or part)

    @property
    def markdown(self) -> str:
        return self._document.markdown

    @property
    def text(self) -> str:
        return self._document.text

    @property
    def html(self) -> str:
        """The content as allow-listed HTML: no scripts, styles or event handlers."""
        return self._document.html

    @property
    def jsonld(self) -> list[dict[str, Any]]:
        return self._document.jsonld

    @property
    def links(self) -> list[Link]:
        """Every link of the whole page, once each, in page order."""
        return self._document.links

    @property
    def omitted(self) -> list[Omitted]:
        """The sizeable parts that choosing left out, in page order."""
        return self._document.omitted

    @property
    def words(self) -> int:
        """Of all the content, even if this is only a part of it."""
        return self._document.words

    @property
    def reading_time_min(self) -> int:
        return self._document.reading_time_min

    def chunks(self, size: int = CHUNK_SIZE, length: Callable[[str], int] = len) -> list[Chunk]:
        """All the content, along its sections, in parts whose `length` is at most `size`."""
        from plainpage.reading.chunks import chunks_of

        return chunks_of(self._document, size, length)

    def find_quote(self, text: str) -> Quote:
        """Check a quote against the page, including the parts that were left out of its content."""
        return self._finder.find(text)

    @lazy
    def _finder(self) -> "Finder":
        from plainpage.reading.quotes.finder import Finder

        return Finder(replace(self._document, warnings=self.warnings))

    def to_dict(self) -> dict[str, Any]:
        """Every public field, as values that JSON can hold."""
        content = {name: getattr(self, name) for name in ("markdown", "text", "html", "jsonld")}
        links = [{"url": link.url, "text": link.text} for link in self.links]
        omitted = [asdict(part) for part in self.omitted]
        return metadata_of(self) | content | {"links": links, "omitted": omitted}
