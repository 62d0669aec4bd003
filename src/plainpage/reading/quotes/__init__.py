"""Whether a page says what it is quoted as saying, and where."""

from plainpage.model.options import invalid

MAX_QUOTE_CHARS = 4000


def checked_quote(text: object) -> str:
    """Before any work is done for it."""
    if not isinstance(text, str) or len(text) > MAX_QUOTE_CHARS:
        raise invalid("text", f"must be a quote of at most {MAX_QUOTE_CHARS:,} characters")
    if not any(map(str.isalnum, text)):
        raise invalid("text", "must have a word or a number in it")
    return text.encode(errors="replace").decode()
