"""Many markups for one thing, and exactly the Markdown that each should give."""

import random

import pytest

import plainpage
from plainpage.formats.html.scan import scan_page
from plainpage.formats.html.tree import EMBED
from plainpage.model.options import Options
from tests.helpers import markdown
from tests.origin import PROSE

FILM = "https://www.youtube.com/watch?v=AAAAAAAAAAA"
EMBEDS = [
    ("<iframe src=/m title=' A  [map]'></iframe>", r"[A \[map\]](https://example.com/m)"),
    ("<p>a<iframe src=/m></iframe>b", "a\n\n[Embedded page](https://example.com/m)\n\nb"),
    (f"<iframe src=about:blank data-src='{FILM}'></iframe>", f"[Video]({FILM})"),
    (f"<iframe src=/wait.mp4 data-src-cmplz='{FILM}'></iframe>", f"[Video]({FILM})"),
    (f"<iframe src='{FILM}' width=300 height=250 title=Ad></iframe>", f"[Ad]({FILM})"),
    ("<iframe src=/c style='width:0;min-width:100%'>", "[Embedded page](https://example.com/c)"),
    ("<iframe src='//cdn.embedly.com/m?url=https%3A%2F%2Fvimeo.com%2F1'>", "[Video](https://vimeo.com/1)"),
    ("<video controls><source src=/a.webm><source src=/a.mp4>No.</video>", "[Video](https://example.com/a.webm)"),
    ("<video data-poster-src=/a.jpg src=/a></video>", "[Video](https://example.com/a)"),
    ("<figure><video autoplay loop src=/a></video></figure>", "[Video](https://example.com/a)"),
    ("<audio src=/a.ogg></audio>", "[Audio](https://example.com/a.ogg)"),
    ("<object data=/a.pdf><embed src=/a.pdf></object>", "[PDF](https://example.com/a.pdf)"),
    (f"<object><param name=movie value='{FILM}'></object>", f"[Video]({FILM})"),
    ("<object data=/g.svg title=Graph></object>", "![Graph](https://example.com/g.svg)"),
    ("<lite-youtube videoid=AAAAAAAAAAA>Play</lite-youtube>", f"[Video]({FILM})"),
    ("<amp-youtube data-videoid=AAAAAAAAAAA></amp-youtube>", f"[Video]({FILM})"),
    ("<amp-iframe width=16 height=9 src=/m></amp-iframe>", "[Embedded page](https://example.com/m)"),
    ("<div class=rll-youtube-player data-id=AAAAAAAAAAA></div>", f"[Video]({FILM})"),
    ("<p class=codepen data-slug-hash=abcd></p>", "[Code](https://codepen.io/pen/abcd)"),
    ("<p class=codepen data-slug-hash=abcd><a href=/p>Pen</a>", "[Pen](https://example.com/p)"),
    ("<body><script src=//gist.github.com/a/1f.js?file=b></script>", "[Code](https://gist.github.com/a/1f)"),
    ("<body><script src=//pastebin.com/embed_js/a1></script>", "[Code](https://pastebin.com/a1)"),
]  # fmt: skip
TRACELESS = [
    "<iframe src=/t width=1 height=1></iframe>",
    "<iframe src=/t style='height:0'></iframe>",
    "<iframe src=/t hidden></iframe>",
    "<iframe src=/t aria-hidden=true></iframe>",
    "<iframe src=/t width=728 height=90></iframe>",
    "<iframe src=/t title='3rd party ad content'></iframe>",
    "<div class=ad-slot><iframe src=/t></iframe></div>",
    "<iframe src=//x.doubleclick.net/t></iframe>",
    "<iframe src=//www.facebook.com/plugins/like.php></iframe>",
    "<iframe src=//consent.example.com/></iframe>",
    "<iframe src=javascript:a.b()></iframe>",
    "<iframe src=/blank.html></iframe>",
    "<video src=blob:https://example.com/1></video>",
    "<video autoplay muted src=/hero.mp4></video>",
    "<div class=youtube-player data-id=1234></div>",
    "<div hidden><script src=//gist.github.com/a/1f.js></script></div>",
    "<svg><text>New</text></svg>",
    "<svg class=logo><text>Valley</text><text>Notes</text></svg>",
    "<a href=/><svg><text>Valley</text><text>Notes</text></svg></a>",
    "<svg><g class=x-axis><text>Jan</text><text>Feb</text></g></svg>",
    "<svg><text>Rain</text><text>Year</text><text>1</text><text>2</text><text>3</text></svg>",
    "<svg class=hidden><text>Pump</text><text>Tank</text></svg>",
    "<i class=material-icons>expand_more</i>",
    *(
        f"<div style='{style}'>b</div>"
        for style in (
            "position:absolute;left:-5000px",
            "position:absolute; RIGHT: -999em",
            "position:absolute;left:10000px",
            "top:-200vh",
            "margin-left:-3000pt",
            "margin:0 0 0 -4000px",
            "text-indent:-5000px;width:9000px",
            "height:1px;overflow:hidden",
            "max-height:0;overflow:hidden",
            "clip-path:inset(50%)",
        )
    ),
]
VISIBLE = [
    f"<div style='{style}'>b</div>"
    for style in (
        "left:-20px",
        "position:absolute;top:5000px",
        "margin-left:-100%",
        "left:-2400px;width:6000px",
        "margin:0 -9999px;padding:0 9999px",
        "height:0;overflow:hidden;padding-bottom:56%",
        "height:0;overflow:hidden;transition:height 1s",
    )
]
DIAGRAMS = [
    (
        "<svg><g class=node><title>n1</title><text>A</text></g><text>A</text><text>2</text></svg>",
        "Diagram: A; 2",
    ),
    (
        "<svg><text><tspan x=0>Rain</tspan><tspan x=0>gauge</tspan></text><text>Tank</text>"
        "<text>10</text><g style=display:none><text>Secret</text></g></svg>",
        "Diagram: Rain gauge; Tank",
    ),
    (
        "<svg><switch><foreignObject><div>Water<br>pump</div></foreignObject><text>Wat...</text>"
        "</switch><text>Tank</text><switch><g></g><a><text>Cannot display</text></a></switch></svg>",
        "Diagram: Water pump; Tank",
    ),
    ("<pre class=mermaid><svg><foreignObject><p>Pump</p></foreignObject></svg>", "Diagram: Pump"),
]


def word(marker, text, level=1):
    return (
        f"<p style='mso-list:l0 level{level} lfo1'><![if !supportLists]><span>{marker}"
        f"<span>&nbsp; </span></span><![endif]>{text}</p>\n"
    )


LISTS = [
    ("<ul><li data-checked=true><label><input type=checkbox></label><div><p>a", "- [x] a"),
    ("<ul class=todo-list><li><label><input type=checkbox id=c></label><p><b>a</b>", "- [ ] **a**"),
    ("<ul><li><input type=checkbox checked> a", "- [x] a"),
    ("<ul><li role=checkbox aria-checked=false>a<li data-list=checked>b", "- [ ] a\n- [x] b"),
    ("<ul class=inline-task-list><li class=checked data-inline-task-id=1>a", "- [x] a"),
    ("<ul class=to-do-list><li><div class='checkbox checkbox-off'></div>a", "- [ ] a"),
    ("<ul><li><label><input type=checkbox>a</label><li><input type=checkbox name=b>b", "- a\n- b"),
    (word("·", "a") + word("o", "b", 2) + word("·", "c") + "<p>d", "- a\n  - b\n- c\n\nd"),
    (word("3.", "a") + word("a)", "b", 2) + word("4.", "c"), "3. a\n   - a) b\n4. c"),
    (word("2.1", "a"), "- 2.1 a"),
    ("<p style='mso-list:l0 level1'><span style='mso-list:Ignore'>§</span>a", "- a"),
    ("<p class=MsoListParagraph>1.&nbsp;&nbsp; a<p class=MsoListParagraph>b", "1. a\n\nb"),
    ("<p class=MsoListParagraph><![if !supportLists]>2. <![endif]>a", "2. a"),
    ("<p class=MsoListParagraph>€&nbsp;100", "€ 100"),
    ("<p style='mso-list:l0 level1'>−&nbsp;5 °C", "- − 5 °C"),
    ("<ul><li data-checked=True><button>Drag</button>a", "- [x] a"),
    (
        "<ul><li data-task-state=later>a<li aria-checked=mixed>b<li class=checkbox-off>c",
        "- a\n- b\n- c",
    ),
    ("<ul><li><input type=checkbox checked><math><mi>x</mi></math> a", "- [x] $x$ a"),
    ("<ul><li><input type=checkbox><pre>ls</pre>", "- [ ]\n\n  ```\n  ls\n  ```"),
    ("<pre><pre><li data-checked=true>a", "```\na\n```"),
    ("<ul class=blockList><li><p>a<h3>b</h3><p>c", "a\n\n### b\n\nc"),
]
CLOUDFLARE = "/cdn-cgi/l/email-protection"
EMAILS = [
    (f"<code>i <a class=__cf_email__ href={CLOUDFLARE} data-cfemail=01604163>x</a>", "`i a@b`"),
    (
        f"<a href={CLOUDFLARE}#01604163><span class=__cf_email__ data-cfemail=01604163>x</span></a>",
        "[a@b](mailto:a@b)",
    ),
    ("<span class=__cf_email__ data-cfemail=016>x</span>", "x"),
]
X, Y = "<math alttext='\\displaystyle x'></math>", "<math alttext='=y'></math>"
EQUATIONS = [
    (f"<table class=ltx_eqn_table><tr><td><td>{X}<td>{Y}<td>(A.1)", r"$$x =y \qquad (A.1)$$"),
    (f"<table class=equation><tr><td>{X}<tr><td>so<tr><td>{Y}", "$$x$$\n\nso\n\n$$=y$$"),
    (f"<table><tr><td>(2)<td>{X}", r"$$x \qquad (2)$$"),
    (f"<table><tr><th>a<th>b<tr><td>(2)<td>{Y}", "| a | b |\n| --- | --- |\n| (2) | $=y$ |"),
]
CODE = [
    ("<div><pre>6*7</pre><div class=copy><p>42", "```\n6*7\n```\n\n42"),
    (
        "<div class=syntaxhighlighter><table><tr><td class=gutter>1<td class=code>"
        "<div class=container><div class=line>a<img src=/smile.png></div>",
        "```\na\n```",
    ),
    ("<pre><code>a</code><code><br></code><code>&nbsp;b</code></pre>", "```\na\n\n b\n```"),
    ("<pre><code class=k>def</code><code class=n> f</code></pre>", "```\ndef f\n```"),
    (
        "<pre><code class=language-js>a</code><code class=language-ts>b</code></pre>",
        "```js\na\n```\n\n```ts\nb\n```",
    ),
    (
        "<div class=fragment><div class=line><span class=lineno>1</span>a</div>\n"
        "<div class=line> b</div><div class=ttc><div>a.h:12</div></div></div>",
        "```\na\n b\n```",
    ),
    ("<div class=poem><div class=line>a</div><div class=line>b</div></div>", "a\n\nb"),
    ("<div style='font-family:Consolas;white-space:pre'><div>a</div><div> b", "```\na\n b\n```"),
    ("<p><code>\n  a\n  b<br>\n  c<br>\n</code>", "```\na b\nc\n```"),
]
REFERENCES = [
    (
        "<div class=memproto><div class=memtemplate>template&lt;T&gt;</div><table class=memname>"
        "<tr><td>void f <td>(<td>int&nbsp;<td>a, <tr><td>T<td>b&nbsp;<tr><td>)<td> const</table>"
        "<span class=mlabel>inline</span><span class=mlabel>static</span></div>",
        "```\ntemplate<T>\nvoid f(int a, T b) const\n```\n\n*inline, static*",
    ),
    ("<table><tr><td><h2>A</h2><tr><td class=memItemLeft>int<td>f()", "## A\n\nint f()"),
    (
        "<ul class=member-list><li><section><h3>f</h3><div class=member-signature>@A\n"
        "int&nbsp;f(int a,\n int b)</div></section></ul>",
        "### f\n\n```java\n@A\nint f(int a, int b)\n```",
    ),
    (
        "<div class=table-tabs><button role=tab>All</button></div><div><div class=summary-table>"
        "<div class=table-header>a</div><div class=table-header>b</div>"
        "<div><code>f(x,\n y)</code></div><div>c</div></div></div>",
        "| a | b |\n| --- | --- |\n| `f(x, y)` | c |",
    ),
]
NOTE = "> **Note**\n>\n> a"
ADMONITIONS = [
    ("<div class=warning><h3>Note</h3><p>a</div>", NOTE),
    ("<div class='admonition note'><p class=admonition-title>Note<p>a</div>", NOTE),
    ("<dl class='section note'><dt>Note<dd>a</dl>", NOTE),
    ("<div class=admonitionblock><table><tr><td class=icon><i title=Note></i><td>a", NOTE),
    ("<div class=tip><table><tr><td rowspan=2><img src=/i alt=N><th>Note<tr><td>a", NOTE),
    ("<div class=note><h1>Diary</h1><p>a</div>", "# Diary\n\na"),
]
HEADING_CONTROLS = [
    "<button>Copy item path</button>",
    "<button aria-expanded=false>Tides</button>",
    "<span class=permalink><a href=#t>◆&nbsp;</a></span>",
    "<span aria-hidden=true>#</span>",
    "<a href=#t>Link to this section</a>",
    "<a href=#t>link</a>",
    "<a href=/edit>[edit]</a>",
    "<span class=editsection>[<a href=/e>bearbeiten</a>]</span>",
    "<a class=src href=/s>Source</a>",
    "<span class=accordion-icon>+</span>",
    "<span role=tooltip>Click to copy</span>",
    "<a href=#t><span class=material-symbols-outlined>tag</span></a>",
]
WORDS_THAT_STAY = [
    ("<h2><button>Why <span class=icon>+</span></button></h2>", "## Why"),
    ("<h2>Q: <button>Why?</button></h2>", "## Q: Why?"),
    ("<h2>Q <button aria-expanded=false>Returns</button></h2>", "## Q Returns"),
    ("<h2>What <button>APR</button> means</h2>", "## What APR means"),
    ("<h2>Shelf, <button>30 cm</button></h2>", "## Shelf, 30 cm"),
    ("<h2>Open <a href=/s>source</a></h2>", "## Open [source](https://example.com/s)"),
    ("<h2>C<span class=sharp>#</span></h2>", "## C#"),
    ("<div><button>Can I return the shoes later?</button></div>", "Can I return the shoes later?"),
    ("<ul><li><i class=material-icons>close</i> Support", "- ✗ Support"),
    (
        "<table><tr><th>a<th>b<tr><td class=material-icons>check<td><b class=mat-icon>remove</b>",
        "| a | b |\n| --- | --- |\n| ✓ | – |",
    ),
    ("<h3>Returns</h3><div style='height:0;overflow:hidden'>a</div>", "### Returns\n\na"),
]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        *(EMBEDS + DIAGRAMS + LISTS + EMAILS + EQUATIONS + CODE + REFERENCES + ADMONITIONS),
        *WORDS_THAT_STAY,
        *[(f"<h2 id=t>Tides {control}</h2>", "## Tides") for control in HEADING_CONTROLS],
        *[(f"<p>a</p>{html}", "a") for html in TRACELESS],
        *[(f"<p>a</p>{html}", "a\n\nb") for html in VISIBLE],
    ],
    ids=lambda value: ascii(value)[1:60],
)
def test_fragment(html, expected):
    assert markdown(html) == expected


def test_a_control_is_no_part_of_the_title():
    assert plainpage.convert("<h1>Tides <button>Copy link</button></h1><p>a").title == "Tides"


@pytest.mark.parametrize("html", ["<p>a<video src=/v></video>", f"<p>a</p>{DIAGRAMS[0][0]}"])
def test_what_stands_in_for_an_embed_is_a_marked_run_of_its_own(html):
    runs = scan_page(html, None, Options()).layout.runs
    assert [EMBED in run.hints for run in runs] == [False, True]


STORY = "<p>We weigh each hive twice before the winter, and write the figure on its lid.</p>" * 3
CHROME = (
    "<style>.cloak{display:none}</style><nav><a href=/>Home</a></nav><h1>Hives</h1>"
    "<p>Please enable JavaScript to go on.</p><div class=cookie-bar><p>We value your privacy a lot."
    "</div><footer><p>All rights reserved by the publisher.</footer>"
)
WAYS_TO_HIDE = ["style='visibility:hidden;opacity:0'", "hidden", "class=cloak", "class=d-none"]


@pytest.mark.parametrize("hiding", WAYS_TO_HIDE)
def test_a_hidden_body_is_read_when_the_page_has_nothing_else(hiding):
    body = f"<div hidden><div {hiding}>{STORY}<p hidden>Secret</p></div></div><p hidden>Secret"
    shown = markdown(CHROME + body)
    assert shown.count("each hive") == 3
    assert "Secret" not in shown


def test_sections_that_are_hidden_alike_are_read_together():
    section = "<section class=wow style=visibility:hidden>{}</section>"
    assert "Spring" in markdown(CHROME + section.format(STORY) + section.format("Spring"))


@pytest.mark.parametrize("hiding", WAYS_TO_HIDE)
@pytest.mark.parametrize(
    "visible",
    [
        "<p>The shop is shut on Mondays.",
        "<p>" + "honey " * 50,
        "<a href=/j>A jar of honey</a>" * 30,
    ],
)
def test_hidden_text_beside_visible_content_stays_out(hiding, visible):
    assert "each hive" not in markdown(f"{CHROME}<div>{visible}</div><div {hiding}>{STORY}</div>")


@pytest.mark.parametrize(
    "hidden",
    [
        f"<div class=modal hidden>{STORY}</div>",
        f"<aside><div hidden>{STORY}</div></aside>",
        f"<div style=left:-5000px>{STORY}</div>",
        f"<div hidden>{'each hive ' * 30}</div>",
    ],
)
def test_not_all_that_an_empty_page_hides_is_its_body(hidden):
    assert "each hive" not in markdown(CHROME + hidden)


@pytest.mark.parametrize("seed", range(4))
def test_these_markups_convert_when_cut_and_mixed(seed):
    rng = random.Random(seed)
    kinds = EMBEDS + DIAGRAMS + LISTS + EMAILS + EQUATIONS + CODE + REFERENCES + ADMONITIONS
    fragments = [html for html, _ in kinds + WORDS_THAT_STAY] + TRACELESS + HEADING_CONTROLS
    pieces = [[f"<{tag}" for tag in html.split("<")[1:]] for html in fragments]
    for _ in range(150):
        cuts = [tags[: rng.randint(1, len(tags))] for tags in rng.choices(pieces, k=8)]
        html = "<p>Tides</p>" + "".join([tag for tags in cuts for tag in tags])
        assert markdown(html).startswith("Tides"), html


@pytest.mark.parametrize(
    "table",
    [
        "<tr><td>404<td><td>{}",
        "<tr><td>404<td>{}",
        "<tr><td><td>{}<td>404",
        "<tr><td><img src=/404.png><td>{}",
        "<caption>404</caption><tr><td><td>{}",
        "<thead><tr><th>404<th></thead><tr><td><td>{}",
        "<tbody><tr><td><td>{}</tbody><tbody><tr><td>404<td></tbody>",
        "<tr><td><td>{}<tfoot><tr><td>404",
    ],
)
def test_a_table_around_code_loses_no_other_part(table):
    written = markdown("<table>" + table.format("<pre>first\nsecond</pre>"))
    assert all(word in written for word in ("404", "first", "second"))


SECRET = f"<p>Secret. {PROSE}</p>" * 3


@pytest.mark.parametrize("main", [True, False])
@pytest.mark.parametrize("selector", [{"exclude": ".shown, style"}, {"select": "#box"}])
@pytest.mark.parametrize(
    "hidden",
    [
        f"<div id=box><div class=content hidden>{SECRET}</div></div>",
        f"<div id=box hidden>{SECRET}</div>",
        f"<div id=box><div class=z>{SECRET}</div></div>",
    ],
    ids=["a body", "all that main holds", "by a style sheet"],
)
def test_a_selector_reveals_nothing_hidden(hidden, selector, main):
    html = f"<style>.z{{display:none}}</style><main><p class=shown>{PROSE}</p>{hidden}</main>"
    page = plainpage.convert(html, main=main, **selector)
    assert "Secret" not in page.text and page.omitted == []


@pytest.mark.parametrize("selector", [{"exclude": "h1"}, {"select": ".content"}])
def test_a_selector_keeps_a_body_that_waits_for_a_script(selector):
    html = f"<h1>Tides</h1><div class=content style='visibility:hidden'>{SECRET}</div>"
    assert "Secret" in plainpage.convert(html, **selector).text


def test_a_style_sheet_may_hide_many_classes():
    rules = "".join(f".h{n}{{display:none}}" for n in range(100, 200))
    hidden = "".join(f"<p class=h{n}>Secret</p>" for n in range(100, 200))
    assert plainpage.convert(
        f"<style>{rules}</style><p>It is shown to all.</p>{hidden}", main=False
    ).text == ("It is shown to all.")


def test_a_hidden_page_is_read_though_a_sentence_stands_outside_it():
    html = f"<p>This site counts its visitors.</p><div style=display:none>{STORY * 70}</div>"
    assert "each hive" in markdown(html)
    assert "each hive" not in markdown(f"<p>{PROSE}</p>" * 9 + html)


def test_the_words_of_a_link_are_no_markup():
    html = "<p><a href=/a><noscript><img src=/i></noscript>Tides <b>{today}</b></a>"
    assert plainpage.convert(html, "https://example.com/").links[0].text == "Tides {today}"


@pytest.mark.parametrize(
    "html",
    [
        "<p><sup><a href=#n>*</a></sup><dl><dt id=n>" + "*" * 200_000 + "a<dd>",
        "<table><tr>" + "<td>" * 40_000 + "<tr><td>1 2<td>" + "<pre>a</pre>" * 4000 + "<tr><td>",
        "<div role=table>" * 400 + "<div role=row></div>" * 20_000,
    ],
    ids=["a note's term", "listings in one table", "tables in tables"],
)
def test_no_part_is_read_again_for_each_of_many_others(html):
    """Each would take minutes if it were."""
    assert "Tides" in markdown(f"{html}Tides")


def test_a_million_list_items_are_refused_before_they_are_parsed():
    with pytest.raises(plainpage.Error, match="counts twice"):
        plainpage.convert("<ul>" + "<li>a" * 1_000_000)
