"""The replies and failures that several dialects share, and the wording of warnings in theirs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

from fastapi import Response

from plainpage.engine.result import Result
from plainpage.engine.search.query import Query
from plainpage.model.data import Item, Post, Product, Table
from plainpage.model.document import metadata_of
from plainpage.model.errors import Code, Error, Notice, codes_of
from plainpage.server.http.calls import Call, json_reply, present
from plainpage.server.http.fields import Described, Json, Models, about, maybe, spelt

SITE_FAILURES = (*(code for code in Code if code.status == 502), Code.RATE_LIMITED)
"""Billed, but with a status that other services' clients repeat by themselves, and pay for again."""
_WARNINGS = "Sentences that say what was ignored or may be missing."
_EXTRAS = ("links", "html", "omitted", "chunks", "screenshot")
# The option that a warning or an error of this code names. No other dialect has sections.
_OPTION_OF = {
    "NO_MATCH": "select",
    "SELECT_UNMATCHED": "select",
    "EXCLUDE_IGNORED": "exclude",
    "WAIT_FOR_UNMATCHED": "wait_for",
    "FOCUS_UNMATCHED": "focus",
}


class Failure(Described):
    success: bool = about("Always false.", False)
    error: str = about("The cause, in words that may change.")
    code: Code = about("The error code. Branch on this.")
    status_code: int | None = maybe("The site's own HTTP status, if it answered.")


def flat(error: Error) -> Json:
    return Failure.written(error, success=False, error=error.message)


class Problem(Described):
    LIKE = (Failure,)

    code: Code
    error: str = spelt("message", ...)


class NestedFailure(Described):
    error: Problem = about("What went wrong.")


def nested(error: Error) -> Json:
    return {"error": {"code": error.code, "message": error.message}}


class Success(Described):
    success: Literal[True] = about("Always true. A failure has false.")


class Warned(Described):
    warnings: list[str] = about(_WARNINGS)
    warning_codes: list[str] = about("Their codes, in the same order. Branch on these.")


def warned(warnings: Sequence[Notice]) -> Json:
    return {"warnings": warnings, "warning_codes": codes_of(warnings)}


class Timed(Warned, Success):
    took_ms: int = about("Milliseconds that the server spent.")

    @classmethod
    def reply(cls, call: Call, source: object = None, /, **values: Any) -> Response:
        """Its warnings too are those of `source`, unless they are given."""
        reply = cls.written(source, success=True, took_ms=call.took_ms, **values)
        return json_reply(reply | warned(reply["warnings"]))


class OfPage(Timed):
    final_url: str | None = about("The URL after redirects.")
    title: str | None = about("The page's title, if it has one.")
    cached: bool = about("Whether the page came from the cache.")


class LinkReply(Described):
    url: str = about("The absolute URL, without a fragment unless that is a route.")
    text: str = about("The link's words, which may be empty.")


class OmittedReply(Described):
    id: str = about("Pass it as `section` to read the part.")
    chars: int = about("Its length in characters.")
    preview: str = about("Its first words, as plain text.")


class ChunkReply(Described):
    id: str = about("It stays the same for as long as the other three fields do.")
    text: str = about("The chunk, as Markdown.")
    headings: list[str] = about("The headings that it begins under, the outermost first.")
    url: str | None = about("The page's URL, with the nearest anchor or `#page=N`.")


def _with_data(meaning: str, kind: Any) -> str:
    return f"With `data`, {meaning}. The fields are `{'`, `'.join(kind.__dataclass_fields__)}`."


class PageReply(OfPage):
    url: str | None = about("The URL that was asked for. An upload may have none.")
    status_code: int | None = about("The site's HTTP status. Null for an upload.")
    content_type: str = about("The media type that the page was read as.")
    description: str | None = about("The page's own summary, if it has one.")
    lang: str | None = about("The language that the page declares, such as `en`.")
    site_name: str | None = about("The site's name, if the page gives it.")
    image: str | None = about("The URL of the page's preview image, if it has one.")
    canonical: str | None = about("The URL that the page names as its own, if any.")
    author: str | None = about("The author, if the page names one.")
    published: str | None = about(
        "The date of publication in ISO 8601. Null if it is absent or ambiguous."
    )
    content: str = about(
        "The content, in the format that was asked for. Empty with `json` and `chunks`."
    )
    format: str = about("The format that was asked for.")
    chars: int = about("The length of `content` in characters.")
    total_chars: int = about("The length in characters before `max` cut it.")
    truncated: bool = about("Whether some of the content is not in this reply.")
    next_cursor: str | None = about(
        "Pass it as `cursor` to get the next part, which is free. Null if there is none."
    )
    words: int = about("The number of words in all the content, even if this is only a part.")
    reading_time_min: int = about("Minutes that all the content takes to read.")
    source_bytes: int = about(
        "The size of the source in bytes. It is 0 when a cursor is continued."
    )
    links: list[LinkReply] | None = maybe("With `links`, every link of the whole page.")
    screenshot: str | None = maybe("With `screenshot`, a link to it, which expires.")
    html: str | None = maybe("With `include_html`, the content as safe HTML.")
    omitted: list[OmittedReply] | None = maybe(
        "With `omitted`, the sizeable parts that are not in the content."
    )
    chunks: list[ChunkReply] | None = maybe(
        "With the format `chunks`, the content in pieces for an index."
    )
    next_url: str | None = about("The next page of the same article, thread or listing, if any.")
    tables: list[Json] | None = maybe(_with_data("the tables of the content", Table))
    product: Json | None = maybe(_with_data("null or the one product for sale", Product))
    posts: list[Json] | None = maybe(_with_data("the messages of a thread", Post))
    items: list[Json] | None = maybe(_with_data("the entries of a listing", Item))
    csv: Json | None = maybe("With `include_csv`, each kind's CSV, or one for each table.")


def page_reply(result: Result, format_name: str, took_ms: int) -> Json:
    """Not `written`, since the metadata goes first, and data that was asked for may be null."""
    return {
        "success": True,
        **metadata_of(result),
        **present({name: getattr(result, name) for name in _EXTRAS}),
        **(result.data or {}),
        "source_bytes": result.source_bytes,
        "content": result.content,
        "format": format_name,
        "chars": len(result.content),
        "warning_codes": codes_of(result.warnings),
        "cached": result.cached,
        "took_ms": took_ms,
    }


class NamedHit(Described):
    title: str = about("The hit's title.")
    url: str = about("The hit's URL.")


class WebHit(NamedHit):
    snippet: str = about("The search provider's excerpt, as plain text.")


class HitReply(WebHit):
    published: str | None = about("Its date in ISO 8601 and UTC, if the provider gives one.")
    source: str | None = about("The publisher's name, or else the host.")
    content: str | None = maybe(
        "With `fetch`, the page's Markdown, by default the passages that best match the search."
    )
    truncated: bool | None = maybe("With `fetch`, whether some of the page is not in `content`.")
    warnings: list[str] | None = maybe(
        "With `fetch`, sentences that say what may be missing from the page."
    )
    warning_codes: list[str] | None = maybe("Their codes, in the same order.")
    omitted: list[OmittedReply] | None = maybe(
        "With `fetch` and `omitted`, the sizeable parts that are not in the content."
    )
    error: str | None = maybe("With `fetch`, why the page could not be read.")
    code: str | None = maybe("The error code that goes with `error`.")


class Answer(Warned):
    query: str = about("The words that were searched for.")
    params: dict[str, str] = about("The country, language, period and domains that applied.")
    count: int = about("The number of hits in this reply.")


def answer(query: Query, count: int, warnings: Sequence[Notice]) -> Json:
    params = {name: getattr(query, name) for name in ("country", "lang", "when")}
    params |= {n: ",".join(getattr(query, n)) for n in ("include_domains", "exclude_domains")}
    given = {name: value for name, value in params.items() if value}
    return {"query": query.text, "params": given, "count": count, **warned(warnings)}


class ForeignReply(Described):
    LIKE: ClassVar[Models] = (Failure, PageReply)


class WarnedInOneText(ForeignReply):
    warning: str | None = maybe(_WARNINGS)


def renamed(said: Error | str, names: Mapping[str, str]) -> str:
    """An error's message or a warning, with the dialect's name for the option that it is about."""
    text, option = (said.message, said.option) if isinstance(said, Error) else (said, None)
    option = option or _OPTION_OF.get(getattr(said, "code", ""))
    return text.replace(option, names[option], 1) if option and option in names else text


def worded(sentences: Iterable[Error | str | None], names: Mapping[str, str]) -> str | None:
    """As one text, in the dialect's words."""
    return " ".join(renamed(each, names) for each in dict.fromkeys(sentences) if each) or None
