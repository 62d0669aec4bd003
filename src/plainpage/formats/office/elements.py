"""Elements of XML, whose names are matched in any namespace, as "{*}name"."""

from typing import Any

Element = Any
"""Of lxml, which has no type annotations."""


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def beside(element: Element, name: str) -> str:
    """The tag with this name in the element's namespace."""
    return str(element.tag).removesuffix(name_of(element)) + name


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """An attribute that has a namespace, whichever it is."""
    suffix = f"}}{name}"
    for key, value in () if element is None else element.items():
        if key.endswith(suffix):
            return str(value)
    return default


def text_of(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext())
