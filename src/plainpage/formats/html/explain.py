"""An HTML view of which blocks were kept and dropped, and how they scored."""

from html import escape
from itertools import islice, pairwise
from string import Template

from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.choose.arrays import indices
from plainpage.formats.html.choose.network import Network
from plainpage.formats.html.layout import Kind, Layout, Run
from plainpage.formats.html.scan import Scan
from plainpage.model.options import Options
from plainpage.model.words import tidy

_SHOWN_BOXES = 4
_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Blocks of $title</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
td, th { border-top: 1px solid #ddd; padding: .3rem .6rem; text-align: left; vertical-align: top }
td:nth-child(4) { width: 55%; overflow-wrap: anywhere }
td:last-child { font: 12px/1.6 monospace; color: #555; overflow-wrap: anywhere }
.kept, .headline { background: #e7f6ea } .headline { font-weight: bold } .dropped { color: #666 }
#only-kept:checked ~ table .dropped { display: none }
</style>
<h1>$title</h1>
<p>$kept of $count blocks were kept. The score is the model's belief that a block is main content.
Where a rule decided against the score, it is named.
Hidden text and large menus are not listed.
To get a dropped block back, use <code>--select</code> or <code>--no-main</code>.</p>
<input type="checkbox" id="only-kept"> <label for="only-kept">Show only what was kept</label>
<table>
<tr><th>Decision<th>Score<th>Overruled by<th>Text<th>Inside
$rows
</table>
</html>""")


def explain(scan: Scan, options: Options, network: Network | None = None) -> str:
    choice, rows = choose(scan, options, network), []
    judged = zip(scan.layout.runs, choice.scores, choice.kept, _overruling(choice), strict=True)
    for run, score, is_kept, rule in judged:
        decision = "kept" if is_kept else "dropped"
        decision = "headline" if run in scan.headline else decision
        text = tidy(run.text) or ("(rule)" if run.kind == Kind.RULE else "(image)")
        rows.append(
            f'<tr class="{decision}"><td>{decision}<td>{score:.2f}<td>{rule}'
            f'<td dir="auto">{escape(text)}<td>{escape(_path(scan.layout, run))}'
        )
    title = escape(scan.title or "an untitled page")
    kept = len({*indices(choice.kept).tolist(), *scan.headline_indices})
    return _PAGE.substitute(title=title, kept=kept, count=len(rows), rows="\n".join(rows))


def _overruling(choice: Choice) -> list[str]:
    """For each run that did not end as its score had it, the last rule that changed it."""
    names = [""] * len(choice.kept)
    for (_, before), (name, after) in pairwise(choice.steps):
        for index in indices((before != after) & (choice.kept != choice.steps[0][1])).tolist():
            names[index] = name.replace("_", " ")
    return names


def _path(layout: Layout, run: Run) -> str:
    boxes = [*islice(layout.boxes_around(run), _SHOWN_BOXES)][::-1]
    steps = [" ".join([layout.box_tags[box], *layout.box_hints[box].split()[:2]]) for box in boxes]
    return tidy(" › ".join(steps))
