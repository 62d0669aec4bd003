"""Each rule of choosing has a page that comes out right with it, and wrong without it.

The network is replaced by one that reads its answer from the text: it doubts a run with a "?",
rejects one with "??" (utterly with "???"), is torn over one with a "~", and is sure of the rest.
It doubts an image, unless that is in an element of the class "sure".
"""

import re
from typing import NamedTuple

import numpy as np
import pytest

from plainpage.formats.html import choose
from plainpage.formats.html.choose.network import Beliefs
from plainpage.formats.html.content import read_content
from plainpage.formats.html.explain import explain
from plainpage.formats.html.scan import scan_page
from plainpage.model.options import Options
from plainpage.model.writers.markdown import write_markdown
from tests.origin import PROSE

TEXTS = [f"Part {name}. {PROSE} {PROSE}" for name in ("one", "two", "three", "four")]
ONE, TWO, THREE, FOUR = (f"<p>{text}</p>" for text in TEXTS)
MENU = "<nav><a href=/>Home?</a></nav>"
TOP = f"<title>Tides</title>{MENU}<h1>Tides</h1>"
NEWS = '<script type=application/ld+json>{"@type": "NewsArticle"}</script>'
QUOTING = f"<div class=quote><div>ann said?</div><blockquote>Is it so?</blockquote></div>{TWO}"
STORY = "Harbour wall to be rebuilt before the winter storms"
TEASER = f"<p>Read also: <a href=/news/harbour-wall-to-be-rebuilt>{STORY}</a></p>"


class Scripted:
    def __init__(self, scan, kind):
        self._texts = [run.text or "sure" * ("sure" in run.hints) for run in scan.layout.runs]
        self._kind = kind

    def beliefs(self, features):
        texts = self._texts[-len(features.runs) :]
        scores = [0.09 if "?" in t or not t else 0.69 if "~" in t else 0.99 for t in texts]
        scores = [0.01 if "??" in t else score for t, score in zip(texts, scores, strict=True)]
        scores = [0.001 if "???" in t else score for t, score in zip(texts, scores, strict=True)]
        kinds = [[self._kind == kind] * len(scores) for kind in ("manual", "thread", "article")]
        return Beliefs(*np.array([scores, scores, *kinds], np.float32))


def read(html, kind="article"):
    scan = scan_page(html, "https://example.com/", Options())
    return scan, read_content(scan, Options(), Scripted(scan, kind))


def chosen(html, kind="article"):
    return write_markdown(read(html, kind)[1].blocks)


class Case(NamedTuple):
    rule: str
    html: str
    kept: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    kind: str = "article"

    def faults(self):
        text = chosen(self.html, self.kind)
        lost = [part for part in self.kept if part not in text]
        return lost + [part for part in self.dropped if part in text]


def post(name, body):
    return f"<div class=entry><div><a href=/user/{name}>{name}?</a></div>{body}<div class=actions>Like?</div></div>"


def dated_post(name, body, day):
    return (
        f"<div class=entry><div class=who><a href=/u/{name}>{name}?</a></div>"
        f"<div class=since>Joined: 1 June 2019~</div><div class=count>Posts: {day}~</div>"
        f"<div class=when>{day} May 2024, 10:0{day}?</div><div class=text>{body}</div></div>"
    )


def cards(*names):
    card = "<div class=card><h3><a href=/{0}>{0}</a></h3><div class=hover>{0}</div><p>£4</p></div>"
    return f"<div>{''.join(map(card.format, names))}</div>"


def links(*names):
    return "<ul>" + "".join(f"<li><a href={n}.html>{n}?</a>" for n in names) + "</ul>"


def between(inner):
    return f"{TOP}<div>{ONE}{inner}{TWO}</div><p>Share?</p><img src=ad>"


CASES = [
    Case("drop_named_chrome", f"{TOP}{ONE}{THREE}<div role=dialog>{TWO}</div>", ("one",), ("two",)),
    Case(
        "drop_named_chrome",
        f"{TOP}{ONE}<aside><p>Be kind~</p></aside>",
        ("one",),
        ("kind",),
        "other",
    ),
    Case(
        "drop_named_chrome",
        TOP
        + "".join(f"<p>Line {n}.</p>" for n in range(50))
        + f"<div class=modal><p>Terms~</p><p>Why? {PROSE}</p></div>",
        ("Line 49",),
        ("Terms",),
        "other",
    ),
    Case(
        "drop_named_chrome",
        f"{TOP}<div>{ONE}<div class=cookie-notice><p>Accept all?</p></div>{TWO}</div>",
        ("two",),
        ("Accept",),
        "manual",
    ),
    Case(
        "keep_version_warning",
        f"<title>Tides</title>{MENU}<div role=alert><p>Is this old version still what you need?</p></div>"
        f"<div role=alert><p>Have you seen our sale of charts?</p></div><h1>Tides</h1>{ONE}",
        ("old version",),
        ("sale",),
    ),
    Case("keep_likely", between(""), ("one", "two"), ("Home", "Share")),
    Case(
        "keep_likely",
        f"{TOP}<div>{ONE}<p>Since 2.1?</p>{TWO}</div><div class=footer>{links('a', 'b')}</div>",
        ("Since 2.1?",),
        ("a?", "Home"),
        kind="manual",
    ),
    Case(
        "keep_likely",
        f"<title>Tides</title><div><h1>Tides</h1>{ONE}{TWO}</div><div><ul>"
        + "".join(f"<li><a href={n}.html>{n} {t}~</a>" for n, t in enumerate(["Winds"] * 9))
        + "<li><a href=9.html>9 Tides</a></ul></div><footer>©?</footer>",
        ("one", "two"),
        ("Winds",),
        kind="manual",
    ),
    Case(
        "keep_like_text",
        f"{TOP}<div class=text>{ONE}{TWO}</div><section><div class=text><p>Why? {PROSE}</p></div></section>"
        f"<div class=about><p>Who? {PROSE}</p></div>",
        ("Why?",),
        ("Who?",),
    ),
    Case(
        "drop_comments",
        f"{MENU}<article><h1>Tides</h1>{ONE}{TWO}{THREE}</article><div id=comments>{FOUR}</div>",
        ("three",),
        ("four",),
    ),
    Case(
        "keep_own_text",
        f"{MENU}<main><h1>Tides</h1>{ONE}<div><p>Was it? Yes.</p></div><div>Print?</div></main><p>Us? No.",
        ("Yes.",),
        ("Print", "No."),
    ),
    Case(
        "drop_field_labels",
        between("<form><p>£4</p><label>Quantity <input value=1></label></form>"),
        ("£4",),
        ("Quantity",),
    ),
    Case("drop_teasers", NEWS + between(TEASER), ("one", "two"), (STORY,)),
    Case(
        "drop_further_stories",
        f"<title>Tides</title>{MENU}<article><h1>Tides</h1>{ONE}{TWO}</article>"
        f"<article><h1>Winds</h1>{THREE}{FOUR}</article>",
        ("two",),
        ("Winds", "three"),
    ),
    Case(
        "drop_repeats",
        f"{MENU}<div>{ONE}{TWO}</div><div>{ONE}{TWO}</div>",
        (f"{TEXTS[0]}\n\n{TEXTS[1]}",),
        (f"{TEXTS[1]}\n\n{TEXTS[0]}",),
    ),
    Case("keep_whole", between("<pre>x?</pre>"), ("```\nx?\n```",)),
    Case("keep_whole", between("<ul><li>a long item<li>b?</ul>"), ("- a long item\n- b?",)),
    Case(
        "keep_whole",
        between("<table><tr><th>a?<th>b<tr><td>c?<td>d?</table>"),
        ("| a? | b |\n| --- | --- |\n| c? | d? |",),
    ),
    Case("keep_whole", between("<figure><img src=i><figcaption>a?</figure>"), ("/i)\n\na?",)),
    Case(
        "keep_whole",
        between(f"<blockquote>{THREE}<footer>— The pilot?</footer></blockquote>"),
        ("The pilot?",),
    ),
    Case(
        "keep_whole",
        f"{TOP}{ONE}<table><tr><th>Year?<th>Port?"
        + "".join(
            f"<tr><td><a href=/{n}>{n}?</a><td><a href=/p>Hull?</a>" for n in range(1950, 1975)
        )
        + "</table><p>Share?</p>",
        ("1974?",),
        ("Share",),
    ),
    Case("drop_repeats", TOP + cards("Mug", "Jug", "Pot"), ("Jug", "£4"), ("Jug)\n\nJug",), "shop"),
    Case(
        "keep_posts",
        TOP + "".join(map(dated_post, ("ann", "bob", "cy"), (ONE, QUOTING, THREE), (1, 2, 3))),
        ("ann?", "2 May 2024, 10:02?", "ann said?", "> Is it so?"),
        ("2019", "Posts"),
        "thread",
    ),
    Case(
        "keep_posts",
        TOP
        + "".join(
            f"<div><p><b>{name}?</b></p><div>{body}</div></div>"
            for name, body in (("ann", ONE), ("bob", TWO), ("cy", THREE))
        ),
        ("ann?", "bob?", "cy?"),
        kind="thread",
    ),
    Case(
        "keep_posts",
        TOP + post("ann", ONE) + post("bob", TWO) + post("ann", "<p>Thanks, all?</p>"),
        (f"/user/bob)\n\n{TEXTS[1]}", "/user/ann)\n\nThanks, all?"),
        ("Like",),
    ),
    Case(
        "keep_posts",
        f"{TOP}<div><span class=author>cy?</span>{FOUR}</div>{post('ann', ONE)}{post('bob', TWO)}",
        ("cy?", "ann?", "bob?"),
    ),
    Case(
        "keep_posts",
        TOP
        + "".join(
            f"<div><h4><a href=/u/{name}>{name}?</a></h4>{links(*'abcdef')}{body}</div>"
            for name, body in (("ann", ONE), ("bob", TWO))
        ),
        ("ann?", "bob?"),
        ("f?",),
    ),
    Case(
        "keep_contents",
        f"{TOP}<p>The chapters follow.</p>{links('a', 'b')}<footer>{links('y', 'z')}</footer>",
        ("a?", "b?"),
        ("z?",),
    ),
    Case(
        "keep_headings_with_sections",
        f"{TOP}{ONE}<h2>Why?</h2>{TWO}<p>Share?</p><h2>Related~</h2>{links(*'abcdef')}{THREE}",
        ("## Why?",),
        ("Related",),
        "other",
    ),
    Case("keep_page_without_chrome", f"<h1>Tides</h1>{ONE}{TWO}<div>The end?</div>", ("The end?",)),
    Case("keep_images_and_rules", between("<img src=i><img src=j><hr>"), ("/i)", "---"), ("/ad",)),
    Case(
        "keep_images_and_rules",
        between("<iframe src=https://example.com/film title=Film></iframe>"),
        ("[Film](https://example.com/film)",),
    ),
    Case(
        "keep_cited_notes",
        f"{MENU}<p>{PROSE}<sup><a href=#n>1</a></sup></p><p>Share?</p><ol><li id=n>Is it so?</ol>",
        ("[^1]: Is it so?",),
    ),
    Case("keep_something", f"{TOP}<ul><li>Open<li>{STORY}?</ul>", ("Open",)),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_a_rule_is_needed_and_enough(case, monkeypatch):
    assert case.faults() == []
    others = [rule for rule in choose.RULES if rule.__name__ != case.rule]
    monkeypatch.setattr(choose, "RULES", others)
    assert case.faults()


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        ("<form><p><label>Capital of Peru <input></label></p></form>", "article"),
        ("<ol><li><label for=a>the dog</label><input id=a></ol>", "article"),
        ("<div><label>Adult £12 <input type=number></label></div>", "other"),
        ("<table><tr><td><label>Quantity <input></label><td>£3<tr><td>A<td>£4</table>", "other"),
        ("<form><label>Quantity <input></label></form>", "manual"),
        ("<div><label>Quantity</label></div><div>12</div>", "other"),
    ],
    ids=["a quiz", "an exercise", "an order", "a cell", "an example", "no field"],
)
def test_a_label_that_is_content_stays(html, kind):
    label = re.search("<label.*?>(.+?) ?<", html)[1]
    assert label in chosen(between(html), kind)


def test_a_post_of_last_week_keeps_its_date():
    posts = "".join(map(dated_post, ("ann", "bo", "cy"), (ONE, TWO, THREE), (1, 2, 3)))
    html = TOP + re.sub(r"\d May 2024,", "last Monday at", posts)
    assert chosen(html, "thread").count("last Monday") == 3


def test_every_rule_has_a_case():
    assert {rule.__name__ for rule in choose.RULES} == {case.rule for case in CASES}


@pytest.mark.parametrize(
    "html",
    [
        between(TEASER),
        NEWS + between(TEASER.replace("/news/", "https://other.example/")),
        NEWS + TOP + "<p>The week's stories.</p>" + TEASER * 2,
    ],
    ids=["not news", "a source", "a round-up"],
)
def test_a_link_that_is_no_teaser_stays(html):
    assert STORY in chosen(html)


def test_a_doubted_box_that_is_named_for_its_sidebar_stays_if_it_is_all_there_is():
    lines = "".join(f"<p>Line {n}?</p>" for n in range(50))
    assert "Line 49" in chosen(f"{TOP}<div class=with-sidebar>{lines}</div>", "other")


def test_a_page_that_is_judged_by_a_sample_keeps_its_roles():
    entries = "".join(f"<div><p>Entry {n}.</p></div>" for n in range(13_000))
    html = f"<main><h1>Index</h1>{entries}</main><div class=footer><p>Copyright~</p></div>"
    text = chosen(html, "manual")
    assert text.count("Entry") == 13_000 and "Copyright" not in text


def test_sections_under_h1s_are_no_further_stories():
    sections = f"<section><h1>Tides</h1>{ONE}{TWO}</section><section><h1>Winds</h1>{THREE}{FOUR}"
    assert "Part four" in chosen(f"<title>Tides</title>{MENU}{sections}")


@pytest.mark.parametrize(
    "field",
    [
        "<label>Size: large</label><select><option>small</select>",
        "<label><input type=radio>Size</label>",
        "<div><label>Size</label></div><div>large</div>",
        "<label>Size <input readonly value=large></label>",
    ],
)
def test_a_label_stays_if_it_has_a_value_or_is_one(field):
    assert "Size" in chosen(between(f"<form>{field}</form>"))


def test_repeated_facts_stay():
    options = "".join(f"{text}<p>Default: false~</p>" for text in (ONE, TWO, THREE))
    assert chosen(TOP + options + FOUR, "other").count("Default: false") == 3


def chapters(mark="~", to="{}.html", names="ABCDEFGH"):
    return "".join(f"<li><a href={to.format(n)}>Chapter {n}{mark}</a>" for n in names)


TITLE_PAGE = "<div><h1>Tides</h1><p>Release 3.1, by the harbour office.</p></div>"
# After this, no list is the first thing to be dropped, which `keep_contents` would bring back.
UP = "<div class=nav><a href=up.html>Up??</a></div>"


@pytest.mark.parametrize("above", [TITLE_PAGE, f"<h1>Tides</h1>{UP}{ONE}{TWO}"])
def test_a_manual_s_page_keeps_the_contents_that_end_it(above):
    html = f"{MENU}<div>{above}<ul class=toc>{chapters()}</ul></div>"
    assert chosen(html, "manual").count("Chapter") == 8


@pytest.mark.parametrize(
    "body",
    [
        f"{UP}{ONE}{TWO}<ul class=toc>{chapters(to='#{}')}</ul>",
        f"{UP}{ONE}<ul class=toc>{chapters()}</ul>{TWO}",
        f"<p>Tides rise.</p><ul class=navigation>{chapters('??')}</ul>",
    ],
)
def test_a_manual_s_page_does_without_its_menus(body):
    assert "Chapter" not in chosen(f"{TOP}{body}", "manual")


def test_a_map_of_the_manual_goes_however_long_and_however_sure_the_network_is():
    entries = chapters(mark="", names=range(200)) + "<li><a href=tides.html>Tides</a>"
    html = f"<div><h1>Tides</h1>{ONE}</div><div id=tocframe><ul class=toc>{entries}</ul></div>"
    assert chosen(html, "manual") == f"# Tides\n\n{TEXTS[0]}"


def test_an_index_that_is_kept_in_part_is_kept_whole():
    entry = "<li>Tides of the place number {0}<li><a href={0}.html>{1} of the harbour {0}???</a>"
    entries = "".join(entry.format(n, "The chart and the tide table") for n in range(60))
    assert chosen(f"{TOP}<ul>{entries}</ul>{UP}", "manual").count("harbour") == 60


def test_a_chapter_keeps_the_list_of_its_pages_above_a_long_introduction():
    html = f"{TOP}<ul class=toc>{chapters('')}</ul>{ONE}{TWO}"
    assert chosen(html, "manual").count("Chapter") == 8


def test_a_thread_s_only_reply_keeps_its_byline():
    question = f"<div class=topic><p class=top><a href=/user/ann>ann?</a></p>{ONE}</div>"
    answer = "<div class=reply><p class=by><a href=/user/bo>bo?</a></p><p>Yes, it is.</p></div>"
    assert chosen(TOP + question + answer, "thread").endswith("/user/bo)\n\nYes, it is.")


def test_a_post_that_only_mentions_someone_keeps_its_byline():
    post = "<div class=post><div class=by><a href=/user/{0}>{0}?</a></div><div>{1}</div></div>"
    texts = [ONE, TWO, "<p><a class=user-mention href=/bo>@bo</a> See the chart.</p>"]
    posts = "".join(map(post.format, ("ann", "bo", "cy"), texts))
    assert "/user/cy)\n\n[@bo]" in chosen(TOP + posts, "thread")


def test_short_replies_are_not_taken_for_ranks_or_buttons():
    post = "<div class=post><div class=by><a href=/user/{0}>{0}?</a></div>{1}</div>"
    texts = [f"<pre>{PROSE}</pre>", "<p>Thanks~", "<p>Same here~", "<p>It works~"]
    posts = "".join(map(post.format, ("ann", "bo", "cy", "di"), texts))
    assert chosen(TOP + posts, "thread").count("~") == 3


def test_a_manual_s_contents_keep_a_doubted_part():
    part = f"<li><a href=x.html>More</a><ul class=toc>{chapters('?', names='XYZ')}</ul>"
    html = f"{TOP}{UP}<ul class=toc>{chapters('')}{part}{chapters('', names='IJ')}</ul>"
    assert chosen(html, "manual").count("Chapter") == 13


def test_doubted_links_below_a_manual_s_title_page_are_part_of_its_text():
    html = f"{MENU}<div>{TITLE_PAGE}{UP}{ONE}<ul>{chapters('?')}</ul>{TWO}</div>"
    assert chosen(html, "manual").count("Chapter") == 8


def test_a_manual_s_table_keeps_a_cell_that_is_a_link():
    rows = "<tr><th>Status<td>Final and approved<tr><th>Contact<td><a href=a.html>Ann?</a>"
    assert "[Ann?]" in chosen(f"{MENU}<table>{rows}</table><h1>Tides</h1>{ONE}", "manual")


def test_a_manual_s_page_may_end_with_a_figure():
    figure = "<p><a class=sure href=chart.txt><img src=chart.png></a></p>"
    html = f"{TOP}{UP}<p>Tides rise.</p>{figure}<ul class=navigation>{chapters('??')}</ul>"
    assert "chart.png" in chosen(html, "manual")


def test_a_manual_keeps_what_it_repeats():
    warning = f"<blockquote>{THREE}</blockquote>"
    assert chosen(TOP + ONE + warning + TWO + warning * 2, kind="manual").count("three") == 3


def test_an_article_with_two_bylines_is_no_thread():
    byline = "<p><a href=/author/ann>Ann?</a></p>"
    assert "Ann" not in chosen(f"{TOP}<div>{byline}{ONE}{TWO}</div><div>{byline}</div>")


def test_a_heading_that_stands_late_keeps_its_place():
    text = chosen(f"<title>Tides</title>{MENU}{ONE}{TWO}<h1>Tides</h1>{THREE}")
    assert f"{TEXTS[1]}\n\n## Tides\n\n{TEXTS[2]}" in text.replace("\n# ", "\n## ")


def test_the_comments_of_a_short_post_are_its_thread():
    assert "four" in chosen(
        f"{MENU}<article><h1>Tides</h1>{ONE}</article><div id=comments>{THREE}{FOUR}"
    )


def test_the_title_is_not_said_twice_unless_a_section_needs_it():
    assert chosen(f"{TOP}<p>Tides</p>{ONE}").count("Tides") == 1
    assert "### Module\n\nTides" in chosen(f"{TOP}<h3>Module</h3><p>Tides</p>{ONE}")


def test_a_banner_that_names_the_site_without_its_version_is_no_headline():
    html = (
        f"<title>Port 3 (3.1.2) - Tides</title><header><h1>Port 3</h1></header><h2>Tides</h2>{ONE}"
    )
    assert chosen(html).startswith("# Tides")


def test_a_listing_gives_each_item_once_with_its_price():
    text = chosen(TOP + cards("Mug", "Jug", "Pot", "Mug"), "shop")
    assert (text.count("Mug]"), text.count("£4")) == (1, 3)


def test_a_quotation_is_no_repeat():
    assert chosen(TOP + ONE + f"<blockquote>{ONE}</blockquote>" + TWO).count("Part one") == 2


def test_posts_can_be_read_from_a_choice():
    thread = TOP + "".join(map(dated_post, ("ann", "bob"), (ONE, TWO), (1, 2)))
    scan, content = read(thread, "thread")
    texts = [run.text for run in scan.layout.runs]
    assert [(texts[p.author], texts[p.date], texts[p.span[-1]]) for p in content.choice.posts] == [
        ("ann?", "1 May 2024, 10:01?", TEXTS[0]),
        ("bob?", "2 May 2024, 10:02?", TEXTS[1]),
    ]


def test_the_explanation_names_the_rule_that_overruled_a_score():
    scan = scan_page(between("<pre>x?</pre>"), None, Options())
    view = explain(scan, Options(), Scripted(scan, "article"))
    assert '<td>kept<td>0.09<td>keep whole<td dir="auto">x?' in view
    assert '<td>kept<td>0.99<td><td dir="auto">Part one' in view


def test_a_headline_keeps_a_link_only_to_another_site():
    for href, is_kept in (("https://example.org/a", True), ("https://www.example.com/a", False)):
        assert (href in chosen(f"<h1><a href={href}>Tides</a></h1>{ONE}")) == is_kept


def test_equal_values_in_a_row_of_boxes_all_stay():
    row = "<div class=row><div>{}</div><div class=pro>Included</div><div class=team>Included</div></div>"
    assert chosen(TOP + "".join(map(row.format, "ABC")), "shop").count("Included") == 6


def test_signed_remarks_amid_a_thread_stay_and_teasers_below_it_go():
    def remarks(word):
        remark = "<li><p>{} {}? " + PROSE + "</p><div class={}><a href=/u/{}>{}?</a></div>"
        return f"<ul>{''.join(remark.format(word, n, word, n, n) for n in ('cy', 'di'))}</ul>"

    html = TOP + post("ann", ONE) + remarks("Remark") + post("bob", TWO) + remarks("Teaser")
    text = chosen(html, "thread")
    assert "Remark di?" in text and "Teaser" not in text
