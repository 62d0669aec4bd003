"""Microdata and RDFa, read into the shape of JSON-LD."""

from itertools import islice

from turbohtml import Element

from plainpage.formats.html.metadata.jsonld import Thing

_SCOPE = "[itemscope], [itemtype], [typeof]"
_MAX_ELEMENTS = 3000
_MAX_STRINGS = 8
_VALUES = frozenset(
    ("name", "price", "lowPrice", "highPrice", "priceCurrency", "priceType", "availability")
)


def read_items(root: Element) -> list[Thing]:
    """The items that are no other item's property, with only the values that offers need."""
    items: dict[Element, Thing] = {}
    tops = []
    for element in root.select(f"{_SCOPE}, [itemprop], [property]")[:_MAX_ELEMENTS]:
        attribute, parent = element.attr, element.parent
        names = (attribute("itemprop") or attribute("property") or attribute("rel") or "").split()
        keys = list(map(_local_name, names))
        scope = parent.closest(_SCOPE) if keys and isinstance(parent, Element) else None
        owner = items.get(scope) if scope is not None else None
        value: Thing | str
        if element.matches(_SCOPE):
            value = items[element] = {
                "@type": _local_name(attribute("itemtype") or attribute("typeof") or "")
            }
            if owner is None or "mainEntity" in keys:
                tops.append(value)
        elif _VALUES.intersection(keys):
            link = attribute("href") or attribute("resource") if "name" not in keys else None
            value = attribute("content") or link or " ".join(islice(element.strings, _MAX_STRINGS))
        else:
            continue
        if owner is not None:
            for key in keys:
                if key != "@type":
                    owner.setdefault(key, []).append(value)
    return tops


def _local_name(name: str) -> str:
    return name.rpartition("/")[2].rpartition(":")[2]
