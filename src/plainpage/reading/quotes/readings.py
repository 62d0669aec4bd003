"""What a quote may mean, with its Markdown taken as syntax or as the page's own characters.

A quote starts and ends anywhere, even inside a link, so a Markdown parser cannot read it.
"""

import html
import re
from collections.abc import Container
from itertools import product

from plainpage.model.words import strip_controls
from plainpage.reading.quotes.tokens import ELLIPSIS, Tokens, respell

Reading = tuple[tuple[str, ...], ...]
"""The words of each piece between ellipses."""

_TARGET = r"""\]\((?:[^\s()]|\([^\s()]*+\))*+(?:\ "[^"]*+")?(?:\)|\Z)"""
_SYNTAX = re.compile(
    rf"""
      \\(?P<escaped>[!-/:-@\[-`{{-~])
    | (?P<fence>```++)[\w+\#.-]*+\n(?P<lines>(?s:.*?))(?P=fence)
    | (?P<gap>```++[\w+\#.-]*+$ | <!--.*?--> | \[page\ \d+(?:\ \(printed\ [^\]]*)?\] | <br\ ?/?> | \\$ | :?---++:? )
    | (?P<ticks>`++)(?P<code>.+?)(?P=ticks)
    | (?P<tex>\$(?![\s\d]++[.,\ ])[^$\n]++(?<!\s)\$(?!\d))
    | \[\^(?P<note>[^\]]++)\](?::(?=\ ))?
    | <(?P<address>https?://[^\s<>]++)>
    | (?P<raise><sup>(?=[-−+]?\d))
    | (?P<tag></?(?:su[bp]|em|strong|del)>)
    | (?P<entity>&\#?\w{{1,32}};)
    | \[(?P<initial>[^\W\d])\](?=\w)  # an editor's change of case: "[T]he tide"
    | (?P<open>!?\[) | (?P<target>{_TARGET}) | (?P<label>\]\[[^\]^]*+\]) | (?P<close>\])
    | (?P<start>^[\ \t"“]*+(?:(?:>|[-+*]|\#{{1,6}})(?:[^\S\n]++|$))++ | (?<=\s)\#{{2,6}}\ )
    | (?<![^\s>])(?P<number>\d{{1,9}})\)(?=\ )
    | (?P<emphasis>\*++|_++)
    | (?P<pipe>\|)
    """,
    re.X | re.M,
)
_OMISSION = re.compile(rf"[\[(]\s*+{ELLIPSIS}\s*+[\])]|{ELLIPSIS}")
_LOOSE_START = re.compile(r"""^[\s"']*+[.,;:](?!\w)""")
_SCRIPT = re.compile(r"([_^])(?:\(([^()]+)\)|([-−+]?[^\W_]+))")
_ENDINGS = frozenset(".,;:!।،")
_DOUBTFUL = ("start", "emphasis", "pipe", "bracket")


def readings_of(quote: str, scripts: Container[str]) -> list[Reading]:
    """The literal one first. Each kind of sign that may or may not be syntax is tried both ways.

    `scripts` are the page's raised and lowered texts, which our text format writes after ^ and _.
    """

    def tagged(found: re.Match[str]) -> str:
        tag, script = "sup" if found[1] == "^" else "sub", found[2] or found[3]
        return f"<{tag}>{script}</{tag}>" if script in scripts else found[0]

    quote = strip_controls(quote)
    texts = [quote, without_syntax(_SCRIPT.sub(tagged, quote), ())]
    for choice in product((False, True), repeat=len(_DOUBTFUL)):
        syntax = {name for name, is_syntax in zip(_DOUBTFUL, choice, strict=True) if is_syntax}
        texts.append(without_syntax(quote, syntax))
    if quote.count("`") % 2:  # it may start inside code
        texts.append(without_syntax(f"`{quote}"))
    lines = [" ".join(respell(text).split()) for text in dict.fromkeys(texts)]
    # An ellipsis may also be the page's own.
    splits = dict.fromkeys([*(tuple(_OMISSION.split(line)) for line in lines), *zip(lines)])
    return [reading for reading in dict.fromkeys(map(_reading, splits)) if reading]


def _reading(texts: tuple[str, ...]) -> Reading:
    pieces = []
    for piece in texts:
        words = Tokens(_LOOSE_START.sub("", piece)).words
        while words and words[-1] in _ENDINGS:
            words.pop()
        if words:
            pieces.append(tuple(words))
    has_words = any(word[-1].isalnum() or word[0].isalnum() for piece in pieces for word in piece)
    return tuple(pieces) if has_words else ()


def without_syntax(quote: str, syntax: Container[str] = _DOUBTFUL) -> str:
    parts: list[str] = []
    opened: list[int] = []
    at = 0
    for found in _SYNTAX.finditer(quote):
        parts.append(quote[at : found.start()])
        at = found.end()
        parts.append(_meaning(found, syntax))
        if found.lastgroup == "open":
            opened.append(len(parts) - 1)
        elif found.lastgroup in ("target", "label", "close") and opened:
            index = opened.pop()
            if not parts[-1]:
                gap = " " if parts[index] == "![" else ""
                parts[index], parts[-1] = gap, gap
    for index in opened if "bracket" in syntax else ():  # the quote ends inside a link's words
        parts[index] = " " if parts[index] == "![" else ""
    return "".join([*parts, quote[at:]])


def _meaning(found: re.Match[str], syntax: Container[str]) -> str:
    kind, text = found.lastgroup or "", found[0]
    match kind:
        case "escaped" | "address":
            return found[kind]
        case "lines":
            # In a quotation, each line of the code has its mark.
            is_quoted = found["lines"].rstrip(" ").endswith(">")
            return "\n" + re.sub(r"(?m)^[> ]*?> ?" if is_quoted else "^", "", found["lines"])
        case "code":
            return found["code"].replace("\\|", "|") if "pipe" in syntax else found["code"]
        case "note":
            is_definition = found.string[found.start() - 1 : found.start()] in ("", "\n", " ")
            colon = ":" if text.endswith(":") and not is_definition else ""
            return (" " if "bracket" in syntax else f"[{found[kind]}]") + colon
        case "raise":
            return "^"
        case "entity":
            return html.unescape(text)
        case "number":
            return f"{found[kind]}." if "bracket" in syntax else text
        case "gap":
            return " "
        case "tag" | "target":
            return ""
        case "initial" if "bracket" in syntax:
            return found[kind]
        case "label" if "bracket" in syntax:
            return ""
        case "start" | "pipe" if kind in syntax:
            return " "
        case "emphasis" if kind in syntax:
            around = (
                found.string[found.start() - 1 : found.start()] + found.string[found.end() :][:1]
            )
            is_inside = around.isdigit() or (text[0] == "_" and around.isalnum())
            return text if len(around) == 2 and (is_inside or around == "  ") else ""
    return text
