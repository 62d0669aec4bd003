"""Lists that editors write in their own ways: task lists, and Word's paragraphs with a glyph."""

from itertools import islice
from typing import NamedTuple

from turbohtml import Comment, Element, Text

from plainpage.formats.html.normalise.rules import Found, rule
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import ancestors, first_element, names, opens, text_nodes

_STATE_ATTRIBUTES = ("data-checked", "aria-checked", "data-list", "data-task-state")
_DONE = ("true", "checked", "done")
_TASK_NAME = pattern(r"task|to-?do|checklist")
_WORD_LEVEL = pattern(r"mso-list:\s*l\d+\s+level(\d)")
# Word pads its marker with no-break spaces, in place of a tab.
_PADDED_MARKER = pattern(r"\s*(?:[^\w\s]|[oünvlØq]|\(?\w{1,4}(?:\.\d+)*[.)]) ?\xa0\s")
_COUNTER = pattern(r"(\d{1,6})[.)]?")


class _Item(NamedTuple):
    element: Element
    level: int
    list_tag: str


@rule("{mso-list} ~msolist")
def _make_lists(paragraphs: list[Element], _: Found) -> None:
    items = {
        paragraph: item
        for paragraph in paragraphs
        if paragraph.tag in ("p", "div") and (item := _word_item(paragraph))
    }
    for first in [e for e in items if first_element(e.previous_siblings) not in items]:
        group = [items[first]]
        while (following := first_element(group[-1].element.next_siblings)) and following in items:
            group.append(items[following])
        _nest(group)


@rule(
    "input li[data-checked] li[data-list] li[data-task-state] li[aria-checked]"
    " li[data-inline-task-id] .checkbox-on .checkbox-off"
)
def _mark_tasks(elements: list[Element], _: Found) -> None:
    done: dict[Element, bool] = {}
    for element in elements:
        if element.tag == "input":
            if element.attr("type") == "checkbox" and (task := _task_of(element)):
                done[task] = done.get(task) or element.attr("checked") is not None
                element.extract()
        # With no checkbox, only Confluence's and Notion's own markup says that an item is a task.
        elif element.attr("data-inline-task-id"):
            done[element] = element.has_class("checked")
        elif element.matches(".to-do-list > li > *") and (task := element.closest("li")):
            done[task] = element.has_class("checkbox-on")
        elif element.attr("role") in (None, "checkbox", "listitem"):
            state = next(filter(None, map(element.attr, _STATE_ATTRIBUTES)), "").lower()
            if state in (*_DONE, "false", "unchecked", "todo"):
                done[element] = done.get(element) or state in _DONE
    for item, is_done in done.items():
        if first := next((node for node in text_nodes(item) if node.data.strip()), None):
            mark = Text("[x] " if is_done else "[ ] ")
            # Outside any link or emphasis, but inside the item's first paragraph.
            inline = [p for p in ancestors(first, 4) if p.tag in ("a", "b", "strong", "em", "s")]
            (inline[-1] if inline and item in inline[-1].ancestors else first).insert_before(mark)


def _task_of(box: Element) -> Element | None:
    """The item that a checkbox opens, unless the box is a form's field or a menu's switch."""
    item = box.closest("li")
    if item is None or item not in islice(box.ancestors, 3):
        return None
    is_bare = box.parent == item and not any(map(box.attr, ("name", "id", "value", "class")))
    called = " ".join([names(item), *map(names, ancestors(item, 1)), item.attr("data-type") or ""])
    is_task = box.attr("disabled") is not None or bool(_TASK_NAME.search(called))
    is_task = is_task or (is_bare and box.closest("form, nav") is None)
    return item if is_task and opens(item, box) else None


def _word_item(paragraph: Element) -> _Item | None:
    """Takes the marker out. Without a level or a marker, it is just an indented paragraph."""
    level = _WORD_LEVEL.search((paragraph.attr("style") or "").lower())
    nodes = _marker_nodes(paragraph)
    padded = None if nodes else _PADDED_MARKER.match(paragraph.text)
    if not (level or nodes or padded):
        return None
    marker = padded[0] if padded else "".join([node.data for node in nodes])
    counter = _COUNTER.fullmatch(marker.strip())
    # A label such as "(b)", "2.1" or "Article 4" is cited by that name, so it stays in the text.
    if counter or len(marker.strip()) <= 1:
        chars = len(marker)
        for node in nodes or list(text_nodes(paragraph)):
            node.data, chars = node.data[chars:], max(0, chars - len(node.data))
    if counter:
        paragraph.attrs["value"] = counter[1]
    return _Item(paragraph, int(level[1]) if level else 1, "ol" if counter else "ul")


def _marker_nodes(paragraph: Element) -> list[Text]:
    if marker := paragraph.select_one(
        '[style*="mso-list:ignore" i], [style*="mso-list: ignore" i]'
    ):
        return list(text_nodes(marker))
    nodes: list[Text] | None = None
    for node in paragraph.descendants:
        if type(node) is Comment and "supportLists" in node.data:
            nodes = []
        elif type(node) is Comment and "endif" in node.data and nodes is not None:
            return nodes
        elif type(node) is Text and nodes is not None:
            nodes.append(node)
    return []


def _nest(items: list[_Item]) -> None:
    open_lists: list[tuple[Element, _Item]] = []  # each with its latest item
    for item in items:
        while len(open_lists) > 1 and open_lists[-2][1].level >= item.level:
            open_lists.pop()
        holder = None
        if open_lists and open_lists[-1][1].level >= item.level:
            holder, previous = open_lists.pop()
            holder = holder if previous.list_tag == item.list_tag else None
        if holder is None:
            holder = Element(item.list_tag)
            if open_lists:
                open_lists[-1][1].element.append(holder)
            elif item.element.parent is None:
                return
            else:
                item.element.insert_before(holder)
        item.element.tag = "li"
        holder.append(item.element.extract())
        open_lists.append((holder, item))
