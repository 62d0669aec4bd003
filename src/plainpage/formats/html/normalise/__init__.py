"""Rewrite the many ways in which sites mark something up into one way each."""

from collections.abc import Iterable
from typing import NamedTuple

from turbohtml import Element

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.normalise import (
    admonitions,
    anchors,
    code,
    diagrams,
    emails,
    embeds,
    equations,
    headings,
    hidden,
    lists,
    maths,
    references,
    styles,
    widgets,
)
from plainpage.formats.html.tree import HEADINGS, by_tag

# The steps share two walks of the page: one before hidden elements go, and one after.
_TAGS_AS_WRITTEN = ("script", "math", *diagrams.TAGS, *hidden.TAGS)
_VISIBLE_TAGS = (*HEADINGS, "input", *code.TAGS, *embeds.TAGS, *equations.TAGS, *widgets.TAGS)


class _Visible(NamedTuple):
    removed: set[Element]
    styled: styles.Styled
    controls: list[Element]
    script_sources: list[str]


def remove_hidden(root: Element, classes: ClassIndex) -> set[Element]:
    """Only the first steps of `normalise`. Returns the elements that were hidden."""
    return _keep_visible(root, classes).removed


def _keep_visible(root: Element, classes: ClassIndex) -> _Visible:
    tags = by_tag(root, _TAGS_AS_WRITTEN)
    scripts = tags["script"]
    script_sources = [script.attr("src") or "" for script in scripts]
    # These go first: their content sits in markup that is hidden, or is never shown.
    maths.normalise(classes, scripts, tags["math"])
    embeds.link_scripts(scripts, script_sources)
    diagrams.normalise(tags)
    styled, controls = styles.index(root), root.select("[aria-controls]")
    removed = hidden.remove(root, classes, tags, styled, controls)
    return _Visible(removed, styled, controls, script_sources)


def normalise(root: Element, classes: ClassIndex, also_hidden: Iterable[Element] = ()) -> None:
    _, styled, controls, script_sources = _keep_visible(root, classes)
    for element in also_hidden:
        element.extract()

    fragment_links = root.select('a[href*="#"]')
    emails.reveal(classes, fragment_links)
    references.normalise(classes)
    tags = by_tag(root, _VISIBLE_TAGS)
    code.normalise(root, classes, tags, styled)
    maths.find_in_prose(root, is_expected=maths.has_typesetter(script_sources))
    equations.normalise(tags)
    anchors.normalise(root, classes, fragment_links)
    references.join_sphinx_signatures(classes)
    headings.clean(tags, classes)
    embeds.normalise(tags, classes)
    lists.normalise(root, classes, tags["input"], styled)
    admonitions.normalise(classes)
    widgets.normalise(root, classes, tags, controls)
    styles.apply(styled, classes)
