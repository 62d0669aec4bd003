"""Large menus. They are a quarter of the average page's elements, and never its content.

So they are set aside before normalising, and read only when somebody asks what was left out.
"""

from copy import deepcopy
from typing import NamedTuple

from turbohtml import Element

from plainpage.formats.html.layout import Layout, lay_out
from plainpage.formats.html.normalise import normalise, survey
from plainpage.formats.html.tree import MENU

_MIN_LINKS = 13
_WORDS_AN_ENTRY = 8


class Menu(NamedTuple):
    position: int
    """How many of the page's runs precede it."""
    tag: str
    layout: Layout


class Menus(NamedTuple):
    style_sheets: list[Element]
    """They may hide a menu, or a part of one."""
    by_mark: dict[Element, Element]

    def read(self, page: Layout) -> list[Menu]:
        """Those that the page shows, once each."""
        if not page.menus:
            return []
        holder = Element("div", None, [deepcopy(sheet) for sheet in self.style_sheets])
        copies = {mark: deepcopy(self.by_mark[mark]) for mark in page.menus if mark in self.by_mark}
        wrappers = {mark: Element("div", None, [copy]) for mark, copy in copies.items()}
        holder.extend(wrappers.values())
        normalise(survey(holder))
        shown: dict[str, Menu] = {}
        for mark, wrapper in wrappers.items():
            if words := "".join(wrapper.text.split()):
                shown.setdefault(words, Menu(page.menus[mark], copies[mark].tag, lay_out(wrapper)))
        return list(shown.values())


def take_out_menus(root: Element, excluded: list[Element]) -> dict[Element, Element]:
    """Each menu, by the mark that it has left in its place."""
    taken: dict[Element, Element] = {}
    if root.select_one("p:not(nav p, header p, footer p)") is None:
        return taken
    unwanted = set(excluded)
    for menu in list(root.iter_elements(("nav", "header", "footer"))):
        if (
            menu not in unwanted
            and len(menu.select("a")) >= _MIN_LINKS
            and menu.closest("main, article, [role=main], html") == root
            and menu.select_one("h1, main, article, pre, table") is None
            and (menu.tag == "nav" or _is_all_entries(menu))
        ):
            mark = Element(MENU)
            menu.replace_with(mark)
            taken[mark] = menu
    return taken


def _is_all_entries(menu: Element) -> bool:
    return len(menu.select("li, a")) * _WORDS_AN_ENTRY > len(menu.text.split())
