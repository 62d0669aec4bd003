"""What counts as the page's own words, and what a verdict tells."""

import dataclasses
import random

import pytest

import plainpage
from tests.helpers import fails
from tests.origin import PROSE, article, long_article

URL = "https://example.com/a"
NOTED = (
    '<p>The wall fell in 1887<sup><a href="#fn1">1</a></sup> and was rebuilt.</p>'
    '<ol><li id="fn1">See the harbour book.</li></ol>'
)
TABLE = (
    "<table><tr><th>Port<th>Rise<th>Fall<tr><td>Dover<td>6.7<td>-0.4<tr><td>Leith<td>5.6<td>0.8"
    "</table>"
)
STEPS = "<ol><li>Open the <b>gate</b>.<li>Wait for the tide.</ol>"
SALE = "<p>The boat costs <del>$50</del> $40 a day.</p>"


def check(html, quote):
    return plainpage.convert(f"<body>{html}", URL, main=False).find_quote(quote)


@pytest.mark.parametrize(
    ("html", "quote"),
    [
        ("The tide comes in.", "  the TIDE\n comes\u00a0in "),
        ("She said, “it’s late” — and left.", 'She said, "it\'s late"--and left'),
        ("« Il est tard », dit-elle !", '"Il est tard", dit-elle!'),
        ("From 10–20 boats at −5 °C", "From 10 - 20 boats at -5°C"),
        ("A ﬁne café in Straße １２", "a fine cafe\u0301 in STRASSE 12"),
        ("İstanbul ılık bir şehir", "istanbul ILIK BİR ŞEHİR"),
        ("It is 10<sup>5</sup> m<sup>2</sup> of H<sub>2</sub>O", "It is 10⁵ m² of H₂O"),
        ("It is 10<sup>-5</sup> wide", "It is 10<sup>-5</sup> wide"),
        ("Add 1½ cups", "Add 1 1/2 cups"),
        ("The tide comes in twice, and goes.", "“The tide comes in twice.”"),
        ("The tide comes in.", "> **The** _tide_ [comes](https://example.com/a_(b)) `in`."),
        ("The tide comes in twice.", "tide** comes](https://example.com/) [in"),
        ("So the tide comes in.", "[T]he tide comes in"),
        (
            "Use <code>a_b * c[0]</code> or 2*3, <b>not</b> *x*",
            "`a_b * c[0]` or 2\\*3, **not** \\*x\\*",
        ),
        ("Use <code>__init__</code> now", "Use __init__ now"),
        (NOTED, "The wall fell in 1887[^1] and was rebuilt."),
        (NOTED, "The wall fell in 1887[1] and was rebuilt."),
        (NOTED, "The wall fell in 1887 and was rebuilt."),
        ("It fell.<sup>12</sup> It rose.", "It fell. It rose."),
        (TABLE, "| Port | Rise | Fall |\n| --- | --- | --- |\n| Dover | 6.7 | -0.4 |"),
        (STEPS, "1. Open the **gate**.\n2. Wait for the tide."),
        (STEPS, "Open the gate. Wait for the tide."),
        ("<h2>Gates</h2><ul><li>One<li>5 more</ul>", "## Gates\n\n- One\n- 5 more"),
        ("<p>Run:<pre>ls *.c | wc -l\n# done</pre>", "Run:\n\n```sh\nls *.c | wc -l\n# done\n```"),
        ('A <img src="/b.png" alt="buoy"> floats', "A floats"),
        ('A <img src="/b.png" alt="buoy"> floats', "A ![buoy](https://example.com/b.png) floats"),
        (SALE, "The boat costs ~~$50~~ $40 a day."),
        (SALE, "The boat costs $40 a day."),
        (PROSE, "The tide comes in … and the harbour master [...] its height"),
        (PROSE, "...twice a day. . . . Over the years the book..."),
        ("It rose. It did not stop. It fell.", "It rose. … It fell."),
        ("Wait… for it […] now", "Wait... for it [...] now"),
        ("Mr. Smith spoke on Jan. 5 in Rome.", "Mr. Smith spoke … in Rome"),
        ("<ul><li>30 boats sank</ul>", "“- 30 boats sank”"),
        ("<p>And then…<h2>Gates</h2>", "And then…\n\n## Gates"),
        ("Ele mora no Porto hoje", "Ele mora no Porto"),
        ("潮水每天涨两次，港务长都会记录高度。", "每天涨两次, 港务长都会记录"),
        ("น้ำขึ้นวันละสองครั้ง", "วันละสองครั้ง"),
        ("The harbour's wall", "The harbour"),
        ("It holds 5 MW now", "it holds 5 mw now"),
        ('They flew "Apollo 11" there', "They flew 'Apollo 11' there"),
        ("The tide", "tide"),
    ],
)
def test_a_faithful_quote_is_exact(html, quote):
    assert check(html, quote).match == "exact"


@pytest.mark.parametrize(
    ("said", "quoted"),
    [
        ("-5 degrees", "5 degrees"),
        ("5 degrees", "-5 degrees"),
        ("-$5", "$5"),
        ("− 5 degrees", "5 degrees"),
        ("type O- blood", "type O blood"),
        ("1.5 metres", "15 metres"),
        ("1.5 metres", "1,5 metres"),
        (".5 metres", "5 metres"),
        ("1e-5", "1e5"),
        ("10<sup>5</sup>", "105"),
        ("10⁵", "105"),
        ("10⁻⁵", "10⁵"),
        ("1½", "11/2"),
        ("10-20", "1020"),
        ("2-500", "2 500"),
        ("5%", "5"),
        ("$5", "€5"),
        ("5 km", "5 m"),
        ("5 mW", "5 MW"),
        ("5 Mb", "5 MB"),
        ("5' deep", '5" deep'),
        ("&lt; 5", "> 5"),
        ("≠ 5", "= 5"),
        ("2*3", "23"),
        ("2*3", "2**3"),
        ("C++", "C"),
        ("C#", "C++"),
        ("rm -f", "rm f"),
        ("Müller", "Muller"),
        ("not able", "notable"),
        ("nowhere", "now here"),
        ("not safe", "safe"),
        ("not really safe", "… safe"),
        ("what isn't very safe", "what … safe"),
        ("<s>not</s> safe", "not safe"),
        ("5 million euros", "5 … euros"),
        ("good. The thief was caught", "… caught"),
    ],
)
def test_a_change_is_near_and_shows_the_true_words(said, quoted):
    sentence = "The harbour master reported {} during the winter storms."
    page = plainpage.convert(f"<p>{sentence.format(said)}<p>Nothing else happened.", main=False)
    found = page.find_quote(sentence.format(quoted))
    assert (found.match, found.text) == ("near", page.text.partition("\n")[0])


@pytest.mark.parametrize(
    ("html", "quote", "why"),
    [
        ("It rose by 5% today", "It rose by 5", "inside"),
        ("It rose by 5 million today", "It rose by 5", "inside"),
        ("It rose by 5 000 today", "It rose by 5", "inside"),
        ("It rose by 5<sup>3</sup> today", "It rose by 5", "inside"),
        ("It ran at 5 km/h", "It ran at 5 km", "inside"),
        ("It covers 5 m²", "It covers 5 m", "inside"),
        ("At -5 degrees it froze", "5 degrees it froze", "inside"),
        ("In 10–20 days it froze", "20 days it froze", "inside"),
        ("Take &lt; 5 mg a day", "> 5 mg a day", "inside"),
        ("It is written in C++", "It is written in C", "inside"),
        ("It is non-toxic paint", "toxic paint", "inside"),
        ("You can't swim", "You can", "inside"),
        ("Ask Ann Smith-Jones", "Ask Ann Smith", "inside"),
        ("一共有三十五艘船", "一共有三十", "inside"),
        ("损失了5万元", "损失了5", "inside"),
        ("It is not safe to swim", "safe to swim", "negation"),
        ("Das stimmt so nicht.", "Das stimmt so.", "negation"),
        ("这里不允许游泳", "允许游泳", "negation"),
        ("ここでは泳げません", "ここでは泳げ", "negation"),
        ("Is it so? The wall is safe?", "The wall is safe.", "question"),
        (SALE, "$50", "struck"),
        ("It grew from 5 to 9 metres", "It grew from … 9 metres", "number"),
        ("<p>Gates … 16<p>1 boat", "Gates … 1", "number"),
        ("It is 5 km or 3 miles off", "It is 5 … miles off", "number"),
        ("功率为5mW的激光", "功率为5MW", "unit"),
        (TABLE, "Dover … 5.6", "ellipsis"),
        (f"<p>The wall is old.<p>{PROSE * 6}<p>It must go.", "The wall is old … It must go", "ellipsis"),
        ("<p>The wall is old.<h2>Boats</h2><p>It must go.", "The wall is old … It must go", "ellipsis"),
        ("The wall is old. It must go.", "It must go … The wall is old", "ellipsis"),
    ],
)  # fmt: skip
def test_true_words_that_mislead_are_near_and_say_why(html, quote, why):
    found = check(html, quote)
    assert found.match == "near" and why in found.warnings[0]


@pytest.mark.parametrize(
    ("html", "quote"),
    [
        ("It rose by 150", "It rose by 15"),
        ("It rose by 1.5", "It rose by 1"),
        ("It is unsafe to swim", "safe to swim"),
        ("2019. It was the year of the flood", "2020. It was the year of the flood"),
        ("气温降到-5度以下", "气温降到5度以下"),
        ("<p hidden>The secret is out</p>Shown", "The secret is out"),
    ],
)
def test_never_exact(html, quote):
    assert check(html, quote).match != "exact"


def test_a_sound_place_is_preferred_to_an_earlier_one():
    found = check("<h2>A</h2><p>It is not safe here.<h2>B</h2><p>It is Safe here.", "safe here")
    assert (found.match, found.text, found.headings) == ("exact", "Safe here.", ["B"])


@pytest.mark.parametrize(
    ("page", "quote", "code"),
    [
        ("I do not think that the wall is safe.", "the wall is safe", "NEGATION"),
        ("Nobody has shown the wall is safe.", "the wall is safe", "NEGATION"),
        ("There is no proof that it is old and the wall is safe.", "the wall is safe", "NEGATION"),
        ("Ich glaube nicht, dass die Mauer sicher ist.", "die Mauer sicher ist", "NEGATION"),
        ("Never, under any circumstances, mix the two.", "mix the two", "NEGATION"),
        ("It is false that the wall is safe.", "the wall is safe", "NEGATION"),
        ("It is a myth that the wall is safe.", "The wall is safe.", "NEGATION"),
        ("The firm failed to pay its staff.", "The firm … pay its staff", "NEGATION"),
        ("Smoking is allowed nowhere.", "Smoking is allowed", "NEGATION"),
        ("If the pump fails, the wall will collapse.", "The wall will collapse.", "CONDITION"),
        ("If the pump fails, the wall will collapse.", "the pump fails", "CONDITION"),
        ("Mooring is free, but only if you leave by noon.", "Mooring is free", "CONDITION"),
        ("Wenn es stürmt, bleibt der Hafen zu.", "bleibt der Hafen zu", "CONDITION"),
        ("Ann said that Bob stole the boat.", "Ann ... stole the boat", "ATTRIBUTION"),
        ("Bob allegedly stole the boat.", "Bob … stole the boat", "ATTRIBUTION"),
        ("Ann told the police that Bob stole the boat.", "Bob stole the boat", "ATTRIBUTION"),
        ("Ann claims Bob stole the boat.", "Bob stole the boat.", "ATTRIBUTION"),
        ("Bob stole the boat, his neighbour claimed.", "Bob stole the boat.", "ATTRIBUTION"),
        ("Ana dijo que Luis robó el barco.", "Luis robó el barco", "ATTRIBUTION"),
    ],
)
def test_a_quote_that_drops_a_negation_a_condition_or_an_attribution_is_near(page, quote, code):
    found = check(page, quote)
    assert (found.match, found.text) == ("near", page)
    assert [warning.code for warning in found.warnings] == [f"QUOTE_DROPS_{code}"]
    assert check(page, page).match == "exact"


@pytest.mark.parametrize(
    "page",
    [
        "It is not new, but the wall is safe.",
        "No, really, the wall is safe.",
        "if (dry) the wall is safe",
        "Like it or not, in the end, the wall is safe.",
        "It cost nothing, took a week, the wall is safe.",
        "Falls are rare where the wall is safe.",
        "SI units show the wall is safe.",
        "If it rains, we stay. Still the wall is safe.",
        "The pump failed and so the wall is safe.",
        "It is not new and the wall is safe.",
        "It did not rain. The wall is safe.",
        "It didn't. The wall is safe.",
        "At No. 5 the wall is safe.",
        "No boats today<br>The wall is safe",
        "With non-slip paint the wall is safe.",
        "Not only that the wall is safe.",
        "Ann said: “The wall is safe.”",
        "“The wall is safe,” Ann said.",
        "Ann said nothing. The wall is safe.",
    ],
)
def test_direct_speech_and_another_clause_leave_a_quote_exact(page):
    found = check(page, "the wall is safe")
    assert (found.match, found.warnings) == ("exact", [])


@pytest.mark.parametrize(("lang", "match"), [("es", "near"), ("it", "exact")])
def test_a_word_is_a_condition_only_in_its_own_language(lang, match):
    page = plainpage.convert(f"<html lang={lang}><p>Si cambia la marea, il porto chiude.")
    assert page.find_quote("il porto chiude").match == match


def test_the_verdict():
    body = (
        f"<h2>Old</h2><p>{PROSE}<h2>The <code>new</code> wall</h2><h3>Cost</h3><p>“It’s <b>£5</b>.”"
    )
    page = plainpage.convert(article(body=body), URL)
    found = page.find_quote("it's £5")
    link = f"{URL}#:~:text=It%E2%80%99s%20%C2%A35."
    assert found == plainpage.Quote(
        "exact", "“It’s £5.”", ["Tides", "The new wall", "Cost"], link, []
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.match = "near"
    assert page.find_quote("Boats leave at dawn.") == plainpage.Quote("absent", "", [], None, [])
    assert page.find_quote("The tide … each time").text == PROSE.partition(" Over")[0]


def test_a_part_that_was_left_out():
    html = article(body=f"<p>{PROSE}</p>" * 3).replace(
        "</main>", "</main><footer><p>Printed in Leith by the harbour board.</p></footer>"
    )
    page = plainpage.convert(html, URL)
    found = page.find_quote("Printed in Leith")
    assert "Leith" not in page.text and found.match == "exact" and "left out" in found.warnings[0]
    assert page.find_quote("Printed in Dover by the harbour board").match == "near"


def test_a_part_of_a_page_is_checked_against_the_whole():
    for options in ({"max": 500}, {"section": "part-2"}, {"outline": True}):
        found = plainpage.convert(long_article(), URL, **options).find_quote("entry number 31")
        assert (found.match, found.warnings) == ("exact", [])
    text = "\n\n".join(f"Line {number} of the book." for number in range(100))
    assert plainpage.convert(text, content_type="text/plain", max=500).find_quote("Line 99") == (
        plainpage.Quote("exact", "Line 99", [], "#:~:text=Line%2099", [])
    )


def test_the_warnings_of_the_page_come_along():
    found = plainpage.convert('<div id="root"></div><script src="a.js"></script>').find_quote("Hi")
    assert found.match == "absent" and "JavaScript shell" in found.warnings[0]


def test_a_markdown_document():
    page = plainpage.convert(
        "# Tides\n\nThe *tide*\ncomes [in][a].\n\n[a]: /in", content_type="text/markdown"
    )
    for quote in ("The tide comes in.", "The *tide*\ncomes [in][a]."):
        found = page.find_quote(quote)
        assert (found.match, found.text, found.headings) == (
            "exact",
            "The tide comes in.",
            ["Tides"],
        )


@pytest.mark.parametrize("quote", ["", " … ", "![](a.png)", None, b"tide", "a" * 4001])
def test_what_is_no_quote(quote):
    with fails("INVALID_PARAM", "text must"):
        check("The tide", quote)


@pytest.mark.parametrize(
    "quote", ["a " * 1999 + "b", "a … " * 999 + "b", "a a", "[" * 3999 + "a"], ids=range(4)
)
def test_repetitive_text_ends(quote):
    page = plainpage.convert("a-a-" * 20_000, content_type="text/plain")
    assert page.find_quote(quote).match != "exact"


def test_any_block_of_our_markdown_is_exact_and_any_input_has_a_verdict():
    choose = random.Random(14)
    words = "tide 5 -3 a_b x*y 2*3 C# [1] (so) a|b &lt;p&gt; &amp; \\ ` $4 ~ # ! 1. 港 é _ * … &gt;"
    tags = ["b", "i", "code", "a href='/a_(b)'", "s", "span", "span", "span"]
    for _ in range(300):
        parts = [(choose.choice(tags), " ".join(choose.sample(words.split(), 2))) for _ in range(4)]
        line = " ".join(f"<{tag}>{text}</{tag.split()[0]}>" for tag, text in parts)
        shape = choose.choice(["<p>{}", "<ul><li>{}", "<h2>{}</h2>", "<blockquote>{}", "<pre>{}"])
        page = plainpage.convert(shape.format(f"Here {line} ends"), URL, main=False)
        assert page.find_quote(page.markdown).match == "exact", page.markdown
        noise = "a" + "".join(choose.choices("ab1 \n.…*_`[]()\\|$^~<>\x01\x1e\ud800\u0301港", k=12))
        assert page.find_quote(noise).match in ("exact", "near", "absent")


@pytest.mark.parametrize("name", ["text", "markdown"])
@pytest.mark.parametrize(
    "html",
    [
        "<p>So x<sup><i>n</i>+1</sup> and a<sub>i</sub>b and 2<sup>n</sup> hold for my_list.",
        "<p>It is 10<sup>-5</sup>m, or log<sub>2</sub>8 in <del>the old<sup>n</sup></del> units.",
        "<ol type=a><li>One thing<li>Two things</ol>",
    ],
)
def test_our_own_spelling_of_scripts_and_labels_is_exact(html, name):
    page = plainpage.convert(html, main=False)
    assert page.find_quote(getattr(page, name)).match == "exact"


def test_a_script_that_the_page_lacks_is_not_exact():
    assert (
        check("The cost is 2n for each of the boats.", "The cost is 2^n for each").match == "near"
    )


def test_a_condition_in_the_next_sentence_is_not_dropped():
    assert check("Is the wall safe? If you ask me, it is.", "Is the wall safe?").match == "exact"
