"""The identifiers in a query, and the passages that define them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from plainpage.model.words import UNSPACED
from plainpage.reading.focus.context import Passage

_PART = f"[^\\W{UNSPACED}]+"
_NAME = re.compile(rf"-{{0,2}}{_PART}(?:(?:[.#-]|::){_PART})*(?:\(\))?")
_LIKE_CODE = re.compile(r"^-+[a-zA-Z]|_|[a-z][A-Z]|[a-zA-Z]\w(?:[.#]|::)[a-zA-Z]|\(\)")
_SEPARATOR = re.compile(r"::|#|\.")
_GENERICS = re.compile(r"(?<=\w)<[^()]*>")
_OPTIONAL_PREFIX = re.compile(r"--\[([\w-]+)\]([\w-]+)")
_EXPLANATION = re.compile(r" [-–—|] |: |\t")
_MAX_HEAD_CHARS = 200
_MAX_NAME_WORDS = 3
_MAX_SIGNATURE_WORDS = 6
# How sure a definition is, if it is not of exactly the name that was asked for.
_NO_OWNER = 0.8
_OTHER_CASE = 0.7
_OTHER_OWNER = 0.2
_AMONG_WORDS = 0.3


class Defined(NamedTuple):
    sureness: float
    passages: list[Passage]
    mentions: Sequence[Passage] = ()
    """Only of an identifier that has no definition of its own."""


def is_identifier(name: str) -> bool:
    return bool(_LIKE_CODE.search(name))


def names_in(query: str) -> list[str]:
    return list(dict.fromkeys(_NAME.findall(query)))


def definitions(passages: list[Passage], names: list[str]) -> dict[str, Defined]:
    """For each name, its surest definitions."""
    by_last_part = defaultdict(list)
    for name in names:
        by_last_part[_parts(name)[-1].casefold()].append(name)
    # Nearly every head fails this quick test. A bracket may be that of --[no-]color.
    may_define = re.compile("|".join(map(re.escape, ["[", *by_last_part]))).search
    found = dict.fromkeys(names, Defined(0, []))
    heads = ((p, head) for p in passages for head in p.heads if may_define(head.casefold()))
    for passage, head in heads:
        for defined, weight in _defined_by(head[:_MAX_HEAD_CHARS]).items():
            for name in by_last_part.get(_parts(defined)[-1].casefold(), ()):
                sureness = weight * _likeness(_parts(name), _parts(defined))
                if sureness > found[name].sureness:
                    found[name] = Defined(sureness, [passage])
                elif sureness == found[name].sureness:
                    found[name].passages.append(passage)
    for name in names:
        if is_absent(name, found[name]):
            spelling = name.removesuffix("()").casefold()
            mentions = [p for p in passages if spelling in _spelt_out(p.text).casefold()]
            found[name] = found[name]._replace(mentions=mentions)
    return found


def is_absent(name: str, defined: Defined) -> bool:
    return is_identifier(name) and defined.sureness <= _OTHER_OWNER and not defined.mentions


def _parts(name: str) -> list[str]:
    return _SEPARATOR.split(name.removesuffix("()"))


def _spelt_out(text: str) -> str:
    """Manuals write --color and --no-color as --[no-]color."""
    return _OPTIONAL_PREFIX.sub(r"--\2 --\1\2", text)


def _defined_by(head: str) -> dict[str, float]:
    """A line's options, the name before a signature's bracket, or the words that open the line."""
    before, bracket, _ = _GENERICS.sub("", _spelt_out(head)).partition("(")
    lead, *explanation = _EXPLANATION.split(before, maxsplit=1)
    names = _NAME.findall(lead)
    if names and names[0].startswith("-"):
        return {name: 1 for name in names if name.startswith("-")}
    is_call = bracket and not explanation and len(names) <= _MAX_SIGNATURE_WORDS
    if names and is_call and (is_identifier(names[-1]) or not before.endswith(" ")):
        return {names[-1]: 1}
    every = _NAME.findall(before)
    opening = every if len(every) <= _MAX_NAME_WORDS else every[:1]
    return {name: 1 if is_identifier(name) or names == [name] else _AMONG_WORDS for name in opening}


def _likeness(asked: list[str], defined: list[str]) -> float:
    """Either may leave out the owner: `glob` and `pathlib.Path.glob` are both `Path.glob`."""
    pairs = list(zip(reversed(asked), reversed(defined), strict=False))
    if any(ours.casefold() != theirs.casefold() for ours, theirs in pairs):
        return _OTHER_OWNER
    likeness = 1 if all(ours == theirs for ours, theirs in pairs) else _OTHER_CASE
    return likeness if len(asked) <= len(defined) else likeness * _NO_OWNER
