"""Rewrite the many ways in which sites mark something up into one way each."""

from turbohtml import Element

from plainpage.extract.classes import ClassIndex
from plainpage.extract.normalise import anchors, code, hidden, maths, widgets


def normalise(root: Element, classes: ClassIndex) -> None:
    scripts = root.select("script")
    # Maths goes first: its source usually sits in markup that is hidden.
    maths.normalise(root, classes, scripts)
    has_typesetter = maths.has_typesetter(scripts)
    hidden.remove(root, classes)
    code.normalise(root, classes)
    maths.find_in_prose(root, is_expected=has_typesetter)
    anchors.normalise(root, classes)
    widgets.normalise(root, classes)
