"""Whether a task is done, and whether a box that cannot be changed is ticked: `[x]` or `[ ]`."""

from turbohtml import Element
from turbohtml.build import E

from plainpage.formats.html import tree
from plainpage.formats.html.normalise.rules import Found, rule
from plainpage.formats.html.tree import STATE, ancestors, names
from plainpage.model.lazy import pattern

INPUT = "input:is([type=checkbox], [type=radio])"
_FIXED = f'{INPUT}:is([disabled], td [readonly], [onclick^="return false"])'
_TICKED = "input[checked], [data-inline-task-id].checked, .checkbox-on"
_STATE_ATTRIBUTES = ("data-checked", "aria-checked", "data-list", "data-task-state")
_DONE, _TO_DO = ("true", "checked", "done"), ("false", "unchecked", "todo")
# With no checkbox and no state, only Confluence's and Notion's markup says that an item is a task.
_MARKED_TASK = "li[data-inline-task-id], .to-do-list > li > *"
# An item with another role is a menu's switch.
_ITEM = "li:is(:not([role]), [role=checkbox], [role=listitem])"
_TASK_BOX = "[disabled], li > :not([name], [id], [value], [class], form *, nav *)"
_TASK_NAME = pattern(r"task|to-?do|checklist")
_VERBATIM = f"pre, {tree.MATH}, {tree.FORMULA}, {tree.NOTE_REFERENCE}"


@rule(
    "input li:is([data-checked],[aria-checked],[data-list],[data-task-state],[data-inline-task-id])"
    " .checkbox-on .checkbox-off"
)
def _show_states(elements: list[Element], _: Found) -> None:
    done: dict[Element, bool] = {}
    for element in elements:
        if task := _task_of(element):
            done[task] = done.get(task) or is_ticked(element)
        elif element.matches(_FIXED):
            tree.replace(element, E(STATE, state_of(element)))
    # The mark goes inside the item's first paragraph, which the checkbox may stand before.
    for item, is_done in done.items():
        first = next((node for node in tree.text_nodes(item) if node.data.strip()), None)
        start = first and (first.closest(_VERBATIM) or first)
        if start and start.parent:
            start.insert_before(E(STATE, "[x] " if is_done else "[ ] "))


def _task_of(box: Element) -> Element | None:
    """The list item whose state it gives, unless it is a form's field or a menu's switch."""
    item = box.closest("li")
    if box.tag != "input":
        has_state = box.matches(_ITEM) and _stated(box) in (*_DONE, *_TO_DO)
        return item if has_state or box.matches(_MARKED_TASK) else None
    if item is None or box.attr("type") != "checkbox" or item not in ancestors(box, 3):
        return None
    called = " ".join([names(item), *map(names, ancestors(item, 1)), item.attr("data-type") or ""])
    is_task = box.matches(_TASK_BOX) or _TASK_NAME.search(called)
    return item if is_task and tree.opens(item, box) else None


def _stated(box: Element) -> str:
    return next(filter(None, map(box.attr, _STATE_ATTRIBUTES)), "").lower()


def is_ticked(box: Element) -> bool:
    return box.matches(_TICKED) or _stated(box) in _DONE


def state_of(box: Element) -> str:
    mark = "x" if is_ticked(box) else " "
    return f"({mark}) " if box.matches("[type=radio], [role$=radio]") else f"[{mark}] "
