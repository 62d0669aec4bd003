"""Rewrite the many ways in which sites mark something up into one way each."""

from turbohtml import Element

from plainpage.extract.classes import ClassIndex
from plainpage.extract.normalise import anchors, code, hidden, maths, widgets


def normalise(root: Element, classes: ClassIndex) -> None:
    # Maths goes first: its source usually sits in markup that is hidden.
    maths.normalise(root, classes)
    hidden.remove(root, classes)
    code.normalise(root, classes)
    anchors.normalise(root, classes)
    widgets.normalise(root, classes)
