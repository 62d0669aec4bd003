"""What was filled into a form. It is stored apart from the page's text."""

from bisect import insort

from liteparse.types import FormField

from plainpage.formats.pdf.lines import Line
from plainpage.formats.pdf.words import Word
from plainpage.model.words import tidy

_PASSWORD_FIELD = 1 << 13
_SIZE = 10


def with_answers(lines: list[Line], fields: list[FormField]) -> list[Line]:
    """Each answer joins the nearest line at its height, which is likely its label."""
    lines = list(lines)
    for word in filter(None, map(_answer, fields)):
        distances = [
            (max(line.left - word.right, word.left - line.right), index)
            for index, line in enumerate(lines)
            if abs(line.baseline - word.baseline) < 0.8 * _SIZE
        ]
        if not distances:
            lines.append(Line([word]))
            continue
        label = lines[index := min(distances)[1]]
        word.baseline, word.size = label.baseline, label.size
        insort(words := list(label.words), word, key=lambda word: word.left)
        lines[index] = Line(words)
    return lines


def _answer(field: FormField) -> Word | None:
    if field.type in ("checkbox", "radio"):
        text = "☒" if field.checked else "☐"
    else:
        text = tidy(", ".join(field.selected_options) or field.value or "")
    if not text or not (box := field.rect) or field.field_flags & _PASSWORD_FIELD:
        return None
    width, y = min(box.width, len(text) * _SIZE / 2), box.y + min(box.height / 2, 1.2 * _SIZE)
    return Word(text, box.x, box.x + width, -y - 0.3 * _SIZE, _SIZE, box.x + width / 2, y)
