"""One fragment for each kind of markup, and exactly the Markdown that it should give."""

import pytest

import plainpage
from tests.helpers import markdown

CODE = [
    ("<pre>\n\n  a\n\n\n\tb  \n c\n</pre>", "```\n  a\n\n\n\tb  \n c\n```"),
    ("<pre><code class='hljs python'>```</code></pre>", "````python\n```\n````"),
    ("<pre class='brush: java; gutter: true'>a</pre>", "```java\na\n```"),
    ("<pre class='sourceCode haskell'>a</pre>", "```haskell\na\n```"),
    ("<pre data-language='a`b c'>a</pre>", "```\na\n```"),
    ("<pre><code class=language-föö>a</code></pre>", "```föö\na\n```"),
    ("<div class=lang-en><pre>a</pre></div>", "```\na\n```"),
    (
        "<pre><span class=line>a</span><span class=line></span><span class=line>b</span>",
        "```\na\n\nb\n```",
    ),
    ("<pre><div>a</div><div><br></div><div>&nbsp;b</div></pre>", "```\na\n\n b\n```"),
    ("<pre class=line-numbers>1\n2</pre>", "```\n1\n2\n```"),
    ("<pre><ol><li>a</li><li>b</li></ol></pre>", "```\na\nb\n```"),
    ("<div><code style='white-space:pre'>a\n b</code></div>", "```\na\n b\n```"),
    ("<div class=cm-content><div>a</div><div> b</div></div>", "```\na\n b\n```"),
    (
        "<table class=js-file-line-container><tr><td class=blob-num>1<td>a<tr><td class=blob-num>2<td> b",
        "```\na\n b\n```",
    ),
    ("<table><tr><td><pre>1\n2</pre><td><pre>a\nb</pre></table>", "```\na\nb\n```"),
    ("<table><tr><td><td><pre>1\n2</pre><td><pre>a\nb</pre><td></table>", "```\na\nb\n```"),
    ("<table><caption>c</caption><tr><td>1<br>2<td><pre>a\nb</pre>", "c\n\n```\na\nb\n```"),
    (
        "<div class=language-sh><button>Copy</button><span class=lang>sh</span><pre>ls</pre></div>",
        "```sh\nls\n```",
    ),
    ("<div><p class=copy>Run it:</p><pre>ls</pre></div>", "Run it:\n\n```\nls\n```"),
    ("<p><code>a</code> <code>b <b>c</b></code> <kbd>Esc</kbd>", "`a` `b c` `Esc`"),
    ("<p><a href=/f><code>f()</code></a>", "[`f()`](https://example.com/f)"),
]
TABLES = [
    (
        "<table><tr><th>a<th>b<tr><td><svg aria-label=No></svg><td><i></i><b class=sr-only>Yes</b>",
        "| a | b |\n| --- | --- |\n| No | Yes |",
    ),
    (
        "<div role=table><p role=row><b role=columnheader>a</b><b role=columnheader>b</b>"
        "<p role=row><span role=cell>1</span><span role=cell>2</span>",
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
    (
        "<table><tr><th>a|b<th>c<tr><td><code>x|y</code><td>",
        "| a\\|b | c |\n| --- | --- |\n| `x\\|y` |  |",
    ),
    (
        "<table><caption>Sizes</caption><tr><th>a<th>b<tr><td rowspan=2>x<td>1<tr><td>2",
        "Sizes\n\n| a | b |\n| --- | --- |\n| x | 1 |\n| x | 2 |",
    ),
    (
        "<table><tr><th>a<th>b<tr><td><ul><li>x<li>y</ul><td><table><tr><td>1<td>2<tr><td>3<td>4</table>",
        "| a | b |\n| --- | --- |\n| • x<br>• y | 1; 2<br>3; 4 |",
    ),
    (
        "<table><tfoot><tr><td>sum<td>3<tbody><tr><td>x<td>3<thead><tr><td>a<td>b",
        "| a | b |\n| --- | --- |\n| x | 3 |\n| sum | 3 |",
    ),
    (
        "<table><tr><th>a<th>b<tr><td colspan=99999999999 rowspan=99999999999>x",
        "| a | b |\n| --- | --- |\n| x |  |",
    ),
    (
        "<table><tr><td><b>a</b><td><b>b</b><tr><td>1<td>2",
        "| **a** | **b** |\n| --- | --- |\n| 1 | 2 |",
    ),
    ("<table role=presentation><tr><td>a<td>b<tr><td>c<td>d", "a\n\nb\n\nc\n\nd"),
]
STRUCTURE = [
    (
        "<div class=tabs><label>A</label><label>B</label></div><div><pre>a</pre><pre>b</pre></div>",
        "**A**\n\n```\na\n```\n\n**B**\n\n```\nb\n```",
    ),
    ("<ol start=9><li>a<li>b<ul><li>c</ul></ol>", "9. a\n10. b\n    - c"),
    ("<ol reversed><li>a<li>b</ol><ol><li>c</ol>", "2. a\n\n1) b\n\n1. c"),
    ("<ul><li><input type=checkbox disabled checked> a<li></ul>", "- [x] a"),
    ("<ul><li><hr><li>a</ul>", "- a"),
    ("<dl><dt>Warp<dd>Long threads</dl>", "**Warp**\n\nLong threads"),
    (
        "<dl><dt class=sig>f(<em>a</em>, *b)<a class=headerlink href=#f>¶</a><dd>c",
        "`f(a, *b)`\n\nc",
    ),
    ("<div class=admonition><p class=admonition-title>Note<p>a</div>", "> **Note**\n>\n> a"),
    ("<blockquote>a<pre>b\n\nc</pre></blockquote>", "> a\n>\n> ```\n> b\n>\n> c\n> ```"),
    ("<h2><b>a</b><br>b #</h2><h3> </h3>", "## a b \\#"),
    ("<p>a<br>b<br> <br>c", "a  \nb\n\nc"),
    ("<div style='white-space: pre-wrap'>a\nb</div>", "a  \nb"),
    (
        "<div role=tablist><button role=tab>A</button><button role=tab>B</button></div>"
        "<div role=tabpanel>a</div><div role=tabpanel hidden>b</div>",
        "**A**\n\na\n\n**B**\n\nb",
    ),
]
FOOTNOTES = [
    (
        "<p>a<sup class=reference><a href=#cite_note-1>[1]</a></sup>"
        "<ol><li id=cite_note-1><span class=mw-cite-backlink><a href=#r>^</a></span> A book.</ol>",
        "a[^1]\n\n[^1]: A book.",
    ),
    (
        "<p>a <a class=footnote-reference href=#n id=r>[2]</a><aside class=footnote id=n>"
        "<span class=label>[<a role=doc-backlink href=#r>2</a>]</span><p>One more.<p>And more.</aside>",
        "a [^2]\n\n[^2]: One more.\n\n    And more.",
    ),
    (
        "<p>a<a href=#_ftn1 name=_ftnref1>[1]</a><p><a href=#_ftnref1 name=_ftn1>[1]</a> Ibid.",
        "a[^1]\n\n[^1]: Ibid. <!-- -->",
    ),
]
MATHS = [
    ("<p>$$\\sum_i x_i$$ for $a_ or _b$", "$$\\sum_i x_i$$\n\nfor $a\\_ or \\_b$"),
    (
        "<math><mfrac><mi>π</mi><msqrt><msup><mi>x</mi><mn>2</mn></msup></msqrt></mfrac></math>",
        "$\\frac{\\pi }{\\sqrt{x^{2}}}$",
    ),
    (
        "<mjx-container><mjx-math>x</mjx-math><mjx-assistive-mml><math display=block><mi>x</mi>",
        "$$x$$",
    ),
    ("<p><span class='math inline'>\\(a_1 * b_2\\)</span>", "$a_1 * b_2$"),
    ("<p><img class=latex alt='x^2' src=/x.png>", "$x^2$"),
    ("<script src=/mathjax.js></script><p>$a_1 b_2$ costs $5 or $10", "$a_1 b_2$ costs $5 or $10"),
    ("<p><script type=math/tex><img src=x>[a](b)</script>", "$< img src=x>[a] (b)$"),
    ("<p>10<sup>5</sup> H<sub>2</sub>O 1<sup>st</sup>", "10<sup>5</sup> H<sub>2</sub>O 1st"),
]
LINKS = [
    ("<a href='b c(1'>x</a>", "[x](https://example.com/a/b%20c%281)"),
    ("<a href='https://x.test/'>https://x.test/</a>", "<https://x.test/>"),
    ("<a href=' java\nscript:f()'>a</a> <a href='data:text/html,x'>b</a>", "a b"),
    ("Hi!<a href=/x>[1]</a>", "Hi\\![\\[1\\]](https://example.com/x)"),
    (
        "<a href=/x>one</a><a href=/y>two</a>",
        "[one](https://example.com/x) [two](https://example.com/y)",
    ),
    (
        "<picture><source srcset='/s.png 1x, /l.png 2x'><img alt=a></picture>",
        "![a](https://example.com/l.png)",
    ),
    (
        "<img data-src=/a.png><noscript><img src=/a.png></noscript>",
        "![](https://example.com/a.png)",
    ),
    ("a<img src=/t.gif width=1 height=1> <img class=emoji alt=🙂 src=/e.png>", "a 🙂"),
    ("<figure><img src=/a.png><figcaption>A</figure>", "![](https://example.com/a.png)\n\nA"),
]
TEXT = [
    ("<p style='display:flex'><span>a</span><span>b</span>", "a b"),
    ("<b style='font-weight:normal'>a <span style='font-weight:700'>b</span></b>", "a **b**"),
    ("<span class=sr-only>$5.99</span><span aria-hidden=true>$5<sup>99</sup></span>", "$5.99"),
    ("a<span class=sidenote>b</span> c", "a (b) c"),
    (
        "snake_case, 2 * 3, a[0], AT&T, a < b, C:\\dir, ~5",
        "snake_case, 2 * 3, a[0], AT&T, a < b, C:\\dir, ~5",
    ),
    ("<p>1. a<br># b<br>- c<br>===<br>#1", "1\\. a  \n\\# b  \n\\- c  \n\\===  \n#1"),
    ("hy\xadphen<wbr>ation&nbsp;\x1b[1m\U000e0041", "hyphenation"),
    ("<p>日本\n語 and\nmore", "日本語 and more"),
    ("<span class=k>Weight</span><span class=v>2 kg</span>", "Weight 2 kg"),
    (
        "<span class=cap>T</span><span>he</span> <span>Java</span><span>Script</span>",
        "The JavaScript",
    ),
    ("<b>a <i>b</i></b> <b>注意：</b>水 <q>c</q>", "**a *b*** **注意**：水 “c”"),
]
HIDDEN = [
    ("a<span class=sr-only>b</span><i style='font-size:0'>c</i><dialog>d</dialog>", "a"),
    ("<style>.x{display:none}@media print{.y{display:none}}</style><p class=x>a<p class=y>b", "b"),
    ("<p class=hidden>a<p class='hidden md:block'>b<p hidden=until-found>c", "b\n\nc"),
    (
        "<button aria-controls=x>Why?</button><div id=x hidden>So.</div><button>Buy</button>",
        "**Why?**\n\nSo.",
    ),
    ("<body style='display:none'><p>a", "a"),
    (
        "<x-card><template shadowrootmode=open><h2><slot name=t>no</slot></h2><slot></slot></template>"
        "b<span slot=t>a</span><span slot=unused>c</span></x-card>",
        "## a\n\nb",
    ),
    (
        "<p>a</p><!--$?--><template id=B:0></template>wait<!--/$--><p>d</p>"
        "<div hidden id=S:0><p>b</p><template id=P:1></template></div><div hidden id=S:1>c</div>",
        "a\n\nb\n\nc\n\nd",
    ),
]


@pytest.mark.parametrize(
    ("html", "expected"),
    CODE + TABLES + STRUCTURE + FOOTNOTES + MATHS + LINKS + TEXT + HIDDEN,
    ids=lambda value: ascii(value)[1:40],
)
def test_fragment(html, expected):
    assert markdown(html) == expected


def test_relative_links_stay_when_there_is_no_address():
    assert markdown("<a href='../b'>a</a> <a href='vbscript:x'>b</a>", url=None) == "[a](../b) b"


def test_the_formats_agree():
    html = (
        "<h2 onclick=x()>A &lt;b&gt;</h2><p>10<sup>5</sup> <a href=/l>l</a><img src=/i alt='\"'>"
        "<ol><li>x</ol><table><tr><th>a<th>b<tr><td>1<td>2</table><pre class=lang-c>a<b</pre>"
    )
    page = plainpage.convert(html.replace("a<b<", "a&lt;b<"), "example.com", main=False)
    assert page.text == "A <b>\n\n10^5 l\n\n1. x\n\na\tb\n1\t2\n\na<b"
    assert page.html == (
        '<h2>A &lt;b&gt;</h2>\n<p>10<sup>5</sup> <a href="https://example.com/l">l</a>'
        '<img src="https://example.com/i" alt="&quot;"></p>\n<ol>\n<li value="1">x</li>\n</ol>\n'
        "<table><thead><tr><th>a</th><th>b</th></tr></thead><tbody>\n<tr><td>1</td><td>2</td></tr>\n"
        '</tbody></table>\n<pre><code class="language-c">a&lt;b</code></pre>'
    )
