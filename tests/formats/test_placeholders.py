"""Which pages are taken to be waiting for their scripts."""

import pytest

from plainpage import convert
from tests.origin import PROSE, article

SCRIPT = "<script>fetch('/data').then(r => document.getElementById('out').append(r))</script>"
HEAD = "<thead><tr><th>Port<th>Height</thead>"
LONG = "".join(f"<p>{PROSE} That was year {n}.</p>" for n in range(12))
SHORT = f"<p>{PROSE}</p><p>The heights for this week are below, in metres above the datum.</p>"
NOTICES = [
    "<p>Loading...</p>",
    "<div>Loading the tide table…</div>",
    "<div class=spinner><span>Loading</span></div>",
    "<p>Daten werden geladen …</p>",
    "<p>Загрузка...</p>",
    "<p>読み込み中…</p>",
    # No list of ours has Latvian or Welsh.
    "<div id=out>Ielādē…</div>",
    "<div role=status>Wrthi'n llwytho...</div>",
]
TABLES = [
    f"<table>{HEAD}<tbody></tbody></table>",
    f"<table>{HEAD}<tr><td><td><tr><td><td></table>",
    f"<table>{HEAD}<tr><td colspan=2>Ielādē…</table>",
    f"<table><tfoot><tr><td><td></tfoot>{HEAD}</table>",
    "<table id=out></table>",
]
HINTS = [
    "<div class=spinner></div>",
    "<div class='MuiSkeleton-root'></div>",
    "<section aria-busy=true></section>",
    "<div role=progressbar></div>",
    "<ul id=out></ul>",
]


def is_flagged(html, **options):
    return any("placeholder" in warning for warning in convert(html, **options).warnings)


@pytest.mark.parametrize("sign", NOTICES + TABLES + HINTS)
def test_a_placeholder_counts_only_in_the_main_content_of_a_page_with_scripts(sign):
    page = article(body=SHORT + sign, head=SCRIPT)
    assert is_flagged(page) and is_flagged(page, main=False) and is_flagged(page, select="article")
    assert is_flagged(page.replace("<main>", "<div class=with-sidebar>"))
    assert is_flagged(article(body=LONG + sign, head=SCRIPT)) == (sign not in HINTS)
    assert not is_flagged(page, select="h1") and not is_flagged(page, exclude="p + p ~ *")
    assert not is_flagged(article(body=SHORT + sign))
    for aside in (
        "<section id=comments>{}</section>",
        "<section><h2>Kommentare</h2>{}</section>",
        "<div class=ad-slot>{}</div>",
        "<aside>{}</aside>",
        "<div hidden>{}</div>",
    ):
        assert not is_flagged(article(body=SHORT + aside.format(sign), head=SCRIPT)), aside


@pytest.mark.parametrize(
    "content",
    [
        "<ul><li>Packing<li>Loading<li>Driving</ul>",
        "<h2>Loading...</h2><p>That is what the screen says.</p>",
        "<pre>Loading...</pre>",
        "<p><samp>Loading...</samp></p>",
        "<p>Loading comments…</p>",
        "<p id=end>And so it goes on...</p>",
        "<p>Downloading is free...</p>",
        f"<table>{HEAD}<tr><td>Dover<td>6.1</table>",
        f"<table>{HEAD}<tr><td colspan=2>No tides today.</table>",
        # Grids, as Tabulator and DataTables draw them.
        "<div id=out role=grid><div role=rowgroup><div role=rowgroup><div role=row>"
        "<div role=columnheader>Port</div><div role=columnheader>Height</div></div></div></div>"
        "<div><div role=rowgroup><div role=row>"
        "<div role=gridcell>Dover</div><div role=gridcell>6.1</div></div></div></div></div>",
        f"<div><table>{HEAD}</table></div><div><table><tr><td>Dover<td>6.1</table></div>",
        "<p class=is-loading>£24.50</p>",
        "<img class=loading src=a.png>",
        "<div role=progressbar aria-valuenow=40></div>",
        "<div id=other></div>",
    ],
)
def test_content_that_only_looks_like_one(content):
    assert not is_flagged(article(body=SHORT + content, head=SCRIPT))


def test_a_selector_neither_makes_nor_hides_a_shell():
    shell = f"<div id=root></div>{SCRIPT}"
    assert "shell" in convert(shell, exclude=".ad").warnings[0]
    assert "shell" in convert(shell, select="#root").warnings[0]
    page = article(body=f"{LONG}<p id=note>Uses JavaScript.</p>", head=SCRIPT)
    assert convert(page, select="#note").warnings == []
