"""Markup never changes the meaning: many ways to write one thing, and how each must read."""

import random

import pytest
from turbohtml import parse

import plainpage
from plainpage.formats.html.parsed import encode_queries
from tests.helpers import markdown, rendered
from tests.origin import PROSE

STRUCK = [
    ("<p>is <span class='line-through text-gray'>not</span> on", "is ~~not~~ on"),
    (
        "<p>is <span style='TEXT-DECORATION-LINE: underline line-through'>not</span> on",
        "is ~~not~~ on",
    ),
    (
        "<style>.c3{color:#000;text-decoration:line-through}.c4{vertical-align:super}</style>"
        "<p>is <span class=c3>not</span> 10<span class=c4>5</span>",
        "is ~~not~~ 10<sup>5</sup>",
    ),
    (
        "<style>li.done>span,.gone{text-decoration:line-through}</style><ul><li class=done>"
        "<span>a</span><li><span>b</span></ul>",
        "- ~~a~~\n- b",
    ),
    (
        "<style>a:hover{text-decoration:line-through}@media print{p{text-decoration:line-through}}</style>"
        "<p>a <a>b</a>",
        "a b",
    ),
    (
        "<p style='text-decoration:line-through'>a <b>b</b></p>"
        "<p class=strike style='text-decoration:none'>c",
        "~~a **b**~~\n\nc",
    ),
    (
        "<table><tr><th>a<th>b<tr style='text-decoration:line-through'><td>1<td>2</table>",
        "| a | b |\n| --- | --- |\n| ~~1~~ | ~~2~~ |",
    ),
    (
        "<p><code><del>old</del>new</code> <code>2<sup>31</sup></code>",
        "~~`old`~~`new` `2`<sup>`31`</sup>",
    ),
]
RAISED = [
    (
        "<p>2<sup>n</sup> x<sup>a</sup> e<sup><i>i</i>+1</sup> 10<sup>-3</sup> a"
        "<sub>n+1</sub> H<sub>2</sub>O 101<sub>2</sub> 4<sup>th</sup> A<sup>®</sup> x"
        "<sup>2</sup>y",
        "2<sup>n</sup> x<sup>a</sup> e<em><sup>i</sup></em><sup>+1</sup> 10<sup>-3</sup> a"
        "<sub>n+1</sub> H<sub>2</sub>O 101<sub>2</sub> 4th A® x<sup>2</sup>y",
    ),
    (
        "<p><sup>$</sup>1,946<sup>.95</sup>, $19<sup>99</sup>, 19<sup>99</sup> €, 1.299"
        "<sup>95</sup>€, 2<sup>32</sup> $5, $4.<sup>50</sup>",
        "$1,946.95, $19.99, 19.99 €, 1.299,95€, 2<sup>32</sup> $5, $4.50",
    ),
]
LETTERED = [
    ("<ol type=I start=4><li>a<li>b</ol>", "- IV. a\n- V. b"),
    ("<ol style='list-style-type: lower-roman'><li>a<li type=A>b</ol>", "- i. a\n- B. b"),
    (
        "<ol class=loweralpha><li>a<ol class='list-[upper-roman]'><li>b</ol></ol>",
        "- a. a\n  - I. b",
    ),
    ("<style>ol ol{list-style:lower-alpha}</style><ol><li>a<ol><li>b</ol></ol>", "1. a\n   - a. b"),
    ("<ol style='list-style:none'><li>(a) x<li>(b) y</ol>", "- (a) x\n- (b) y"),
    (
        "<ol><li style='list-style-type:none'><span class=ltx_tag>(i)</span> <div><p>x</div></ol>",
        "- (i)\n\n  x",
    ),
    ("<ol type=a><li><h3>A</h3>x<li><h3>B</h3>y</ol>", "### a. A\n\nx\n\n### b. B\n\ny"),
    ("<ul style='list-style-type:upper-latin'><li>x<li>y</ul>", "- A. x\n- B. y"),
]
ICONS = [
    (
        "<table><tr><th>f<th>a<th>b<tr><td>x<td class=yes><td class=no></table>",
        "| f | a | b |\n| --- | --- | --- |\n| x | ✓ | ✗ |",
    ),
    (
        "<ul><li><i class='fa fa-check'></i> Mail<li><i class='fa fa-times'></i> Phone</ul>",
        "- ✓ Mail\n- ✗ Phone",
    ),
    (
        "<ul><li><i class='fa fa-check'></i> Mail<li><i class='fa fa-check'></i> Phone</ul>",
        "- Mail\n- Phone",
    ),
    (
        "<div><div><svg class='lucide lucide-check'></svg><span>Mail</span></div><div>"
        "<svg class='lucide lucide-x'></svg><span>Phone</span></div></div>",
        "✓ Mail\n\n✗ Phone",
    ),
]
ICON_CELLS = [
    ("<i class='fa fa-times'></i> Phone", "✗ Phone"),
    ("<svg class='check hidden'></svg><svg class=cross></svg>", "✗"),
    ("<i class='fa-solid fa-check fa-2x'></i>", "✓"),
    ("<i class='fas fa-times text-muted'></i>", "✗"),
    ("<span class='glyphicon glyphicon-ok'></span>", "✓"),
    ("<i class='bi bi-dash'></i>", "–"),
    ("<svg><use href='/s.svg#icon-tick'/></svg>", "✓"),
    ("<svg data-testid=CloseIcon></svg>", "✗"),
    ("<svg><title>Soon</title></svg>", "Soon"),
    ("<div class='flex'><svg class='h-5 w-5 text-green-500'><path d='M1 2'/></svg></div>", "✓"),
    ("<svg class='size-5'><path d='M6 18 18 6M6 6l12 12'/></svg>", "✗"),
    ("<img src=/i/check.svg>", "✓"),
    ("<img src=/i/a1.png alt=No>", "✗"),
    ("<span class=icon-yes></span>", "✓"),
    ("<button><svg class=lucide-x></svg></button>", ""),
    ("<i class='fa fa-check'></i> 5 GB", "5 GB"),
    ("<img src=/cross-country.jpg>", "![](https://example.com/cross-country.jpg)"),
    ("<span hidden><i class='fa fa-check'></i></span>", ""),
    ("<span class=checkmark></span>", "✓"),
    ("<span class='cross'></span>", "✗"),
    ("<input type=checkbox checked disabled>", "[x]"),
    ("<svg aria-hidden=true></svg><span class=sr-only>Not included</span>", "Not included"),
    ("<i class='fa fa-check' aria-hidden=true>&nbsp;</i>", "✓"),
    ("<i class='far fa-circle-xmark'> </i>", "✗"),
    ("<svg class='octicon octicon-check-circle-fill'></svg>", "✓"),
    ("<iconify-icon icon='mdi:close'></iconify-icon>", "✗"),
]
BOX_CELLS = [
    ("<input type=checkbox checked>", "[x]"),
    ("<input type=CHECKBOX name=sso>", "[ ]"),
    ("<input type=radio name=r checked>", "(x)"),
    ("<input type=radio name=r><input type=radio name=r checked>", "( ) (x)"),
    ("<label><input type=checkbox class=sr-only><span class=checkmark></span></label>", "[ ]"),
    ("<input type=checkbox id=c checked hidden><label for=c></label>", "[x]"),
    ("<input type=checkbox checked><span class=sr-only>Has SSO</span>", "[x]"),
    ("<input type=hidden value=0><input type=checkbox checked>", "[x]"),
    (
        "<button role=switch aria-checked=true></button><input type=checkbox aria-hidden=true>",
        "[x]",
    ),
    ("<span role=radio aria-checked=false></span>", "( )"),
    ("<input type=checkbox checked hidden>", ""),
    ("<div hidden><input type=checkbox checked></div>", ""),
    ("<input type=checkbox checked style='visibility: hidden'>", ""),
    ("<i class='fa fa-check' style='visibility: hidden'></i>", ""),
    ("<input type=checkbox> Compare", "Compare"),
]
MERGED = [
    (
        "<table><tr><th>f<th>Free<th>Pro<th>Team<tr><td>SSO<td>No<td colspan=2>Yes<tr>"
        "<td colspan=3>Total<td>4<tr><td colspan=4>More<tr><td>a<td colspan=2 rowspan=2>b<td>c"
        "<tr><td>d<td>e</table>",
        "| f | Free | Pro | Team |\n| --- | --- | --- | --- |\n| SSO | No | Yes | Yes |\n"
        "| Total |  |  | 4 |\n| More |  |  |  |\n| a | b | b | c |\n| d | b | b | e |",
    ),
    (
        "<table><tr><th>a<th>b<tr><td>1<td rowspan=2>long words long words long words "
        "long words long words long words long words long words long words <tr><td>2</table>",
        "| a | b |\n| --- | --- |\n| 1 | long words long words long words long words "
        "long words long words long words long words long words |\n| 2 | long words long words "
        "long words long words long words long words long words long words long words |",
    ),
    (
        "<table><tr><td colspan=3><a href=?2>2</a><tr><th><table><tr><td>Id<td>↑</table><th>b"
        "<th>c<tr><td>1<td>2<td>3<tr><td>4<td>5<td>6</table>",
        "[2](https://example.com/a/?2)\n\n| Id; ↑ | b | c |\n| --- | --- | --- |\n"
        "| 1 | 2 | 3 |\n| 4 | 5 | 6 |",
    ),
]
CODE = [
    (
        "<pre data-language=js><code><div class='ec-line del'><div>a = 1</div></div>"
        "<div class='ec-line ins'><div>a = 2</div></div><div class=ec-line>"
        "<div>b</div></div></code></pre>",
        "```diff\n- a = 1\n+ a = 2\n  b\n```",
    ),
    ("<pre>x: <del>1</del><ins>2</ins>\ny</pre>", "```diff\n- x: 1\n+ x: 2\n  y\n```"),
    (
        "<pre class=language-diff><span class='token deleted'>-a\n</span>"
        "<span class='token inserted'>+b\n</span></pre>",
        "```diff\n-a\n+b\n```",
    ),
    (
        "<pre><span class='token-line code-block-diff-remove-line'>- a<br></span>"
        "<span class='token-line code-block-diff-add-line'>- b<br></span></pre>",
        "```diff\n- - a\n+ - b\n```",
    ),
    (
        "<table class=diff-table><tr><td class=blob-num>"
        "<td class='blob-code blob-code-deletion'>a<tr><td class=blob-num>"
        "<td class='blob-code blob-code-addition'>b</table>",
        "```diff\n- a\n+ b\n```",
    ),
    (
        "<pre><span class='line' data-diff='-'>a</span>\n"
        "<span class='line' data-diff='+'>b</span></pre>",
        "```diff\n- a\n+ b\n```",
    ),
    (
        "<pre><span style='color:#999;padding-left:5px'>1</span>a = 1\n"
        "<span style='color:#999;padding-left:5px'>2</span>b</pre>",
        "```\na = 1\nb\n```",
    ),
    (
        "<pre><span class=select-none>9</span>a\n<span class=select-none>10</span>b</pre>",
        "```\na\nb\n```",
    ),
    ("<pre><span class=mi>1</span> a\n<span class=mi>2</span> b</pre>", "```\n1 a\n2 b\n```"),
    (
        "<div data-language=ruby>def a\n  1\nend</div><div data-lang=en>one\ntwo</div>",
        "```ruby\ndef a\n  1\nend\n```\n\none two",
    ),
    ("<div class='code-block'>a\n  b</div>", "```\na\n  b\n```"),
    ("<div class='font-mono whitespace-pre'>a\n  b</div>", "```\na\n  b\n```"),
    (
        "<div><div><span>python</span><button>Copy code</button></div><pre>a</pre></div>",
        "```python\na\n```",
    ),
    ("<div class=language-txt><span class=lang>txt</span><pre>a</pre></div>", "```\na\n```"),
    (
        "<div class=language-vue-html><span class=lang>template</span><pre>a</pre></div>",
        "```vue-html\na\n```",
    ),
    ("<dl><dt><code>f(a,\n b)</code><dd>c</dl>", "`f(a, b)`\n\nc"),
    ("<ul><li><code>f(a,\n b)</code></ul>", "- `f(a, b)`"),
]
NOTES = [
    (
        "<p>a<a class=footnote title='It is so here'><i class=material-icons>info</i>1</a>",
        "a[^1]\n\n[^1]: It is so here",
    ),
    ("<p>a<span class=footnote><span class=sr-only>Footnote</span>◊</span>", "a◊"),
    (
        "<p>Rain<span class=footnote>It was <i>measured</i> daily.</span> fell.",
        "Rain[^1] fell.\n\n[^1]: It was *measured* daily.",
    ),
    (
        "<p>Rain<sup class=modern-footnotes-footnote><a href='javascript:void(0)'>1</a></sup>"
        "<span class=modern-footnotes-footnote__note style='display:none'>It was measured daily.</span> fell.",
        "Rain[^1] fell.\n\n[^1]: It was measured daily.",
    ),
    (
        "<p>Rain<d-footnote>It was measured daily.</d-footnote> fell"
        "<d-footnote>Or was not.</d-footnote>.",
        "Rain[^1] fell[^2].\n\n[^1]: It was measured daily.\n\n[^2]: Or was not.",
    ),
    (
        "<p>Rain<sup class=footnote title='It was measured every day.'>3</sup> fell.",
        "Rain[^3] fell.\n\n[^3]: It was measured every day.",
    ),
    (
        "<p>Rain<span class=fn><sup>1</sup>"
        "<span role=tooltip hidden>It was measured daily.</span></span> fell.",
        "Rain[^1] fell.\n\n[^1]: It was measured daily.",
    ),
    (
        "<p>Rain<button class=footnote-button popovertarget=n>1</button>"
        "<span popover id=n>It was measured daily.</span> fell.",
        "Rain[^1] fell.\n\n[^1]: It was measured daily.",
    ),
    (
        "<p>Rain<label class='margin-toggle sidenote-number'></label>"
        "<input type=checkbox class=margin-toggle>"
        "<span class=sidenote>It was measured.</span> fell.",
        "Rain (It was measured.) fell.",
    ),
    (
        "<p>Rain<span class=sidenote-wrapper><sup>1</sup><span class=sidenote>"
        "<sup>1</sup> It was measured.</span></span> fell.",
        "Rain[^1] fell.\n\n[^1]: It was measured.",
    ),
    (
        "<p>a</p><p hidden>b<span class=footnote>Secret words here.</span></p><p>c"
        "<span class=footnote hidden>Secret words here.</span>",
        "a\n\nc",
    ),
    (
        "<table><tr><th>a<th>b<tr><td>x<span class=footnote>In May only.</span><td>y</table>",
        "| a | b |\n| --- | --- |\n| x[^1] | y |\n\n[^1]: In May only.",
    ),
    (
        "<p>a<sup><a href=#n>1</a></sup><ol><li id=n><span class=backlinks>^ "
        "<a href=#r1 class=backref>a</a> <a href=#r2 class=backref>b</a></span> A book.</ol>",
        "a[^1]\n\n[^1]: A book.",
    ),
    (
        "<p>a<sup><a href=#n>1</a></sup><table class=footnote id=n><tr><td class=label>[1]<td>"
        "<em>(<a class=fn-backref href=#r>1</a>, "
        "<a class=fn-backref href=#s>2</a>)</em> A book.</table>",
        "a[^1]\n\n[^1]: A book.",
    ),
]
FIELDS = [
    ("<p>a<span class=shareBox><input readonly value=https://example.com/1></span>", "a"),
    (
        "<p>Key: <input disabled value=abc> <input type=password readonly value=s> "
        "<input type=hidden value=h><form><input value=Search></form>",
        "Key: `abc`",
    ),
    (
        "<p>Size: <select disabled><option>S<option selected>M</select> and <select disabled>"
        "<option>one<option>two</select>",
        "Size: M and one",
    ),
    ("<textarea>a\n b</textarea><textarea><div>t</div></textarea>", "```\na\n b\n```"),
    ("<div class=install><input value='npm i tide' onclick='this.select()'></div>", "`npm i tide`"),
    ("<p>Done: <progress value=7 max=10></progress>, <meter value=.5></meter>", "Done: 7/10, .5/1"),
    ("<p><input type=radio disabled checked> Yes <input type=radio disabled> No", "(x) Yes ( ) No"),
]
MATHS = [
    (
        "<math><mo>(</mo><mfrac linethickness=0><mi>n</mi><mrow><mi>k</mi><mo>+</mo><msub>"
        "<mi>a</mi><mn>1</mn></msub></mrow></mfrac><mo>)</mo></math>",
        "$\\binom{n}{k+a_{1}}$",
    ),
    (
        "<math><mfenced><mfrac linethickness=0pt><mi>n</mi><mi>k</mi></mfrac></mfenced><mroot>"
        "<mi>x</mi><mn>3</mn></mroot><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn>"
        "<mn>14</mn></mmultiscripts><mi mathvariant=double-struck>R</mi>"
        "<menclose notation=updiagonalstrike><mn>2</mn></menclose></math>",
        "$\\binom{n}{k}\\sqrt[3]{x}{}_{6}{}^{14}C\\mathbb{R}\\cancel{2}$",
    ),
    (
        "<p>a <mjx-container><mjx-math><mjx-mfrac><mjx-frac><mjx-num><mjx-nstrut></mjx-nstrut>"
        "<mjx-mn><mjx-c class=mjx-c31></mjx-c></mjx-mn></mjx-num><mjx-dbox><mjx-dtable>"
        "<mjx-line></mjx-line><mjx-row><mjx-den><mjx-msubsup><mjx-mi>"
        "<mjx-c class='mjx-c1D465 TEX-I'></mjx-c></mjx-mi><mjx-script><mjx-mn>"
        "<mjx-c class=mjx-c32></mjx-c></mjx-mn><mjx-spacer></mjx-spacer><mjx-mi>"
        "<mjx-c class=mjx-c1D456></mjx-c></mjx-mi></mjx-script></mjx-msubsup></mjx-den></mjx-ro"
        "w></mjx-dtable></mjx-dbox></mjx-frac></mjx-mfrac></mjx-math></mjx-container> b",
        "a $\\frac{1}{x_{i}^{2}}$ b",
    ),
    (
        "<p>a <mjx-container jax=SVG><svg><g><g data-mml-node=math><g data-mml-node=msup>"
        "<g data-mml-node=mi><use data-c=1D465 /></g><g data-mml-node=mn><use data-c=31 />"
        "<use data-c=30 /></g></g></g></g></svg></mjx-container> b",
        "a $x^{10}$ b",
    ),
    (
        "<p>a <span class=ql-formula data-value='x^2'><span class=katex>"
        "<span class=katex-html aria-hidden=true>x2</span></span></span> <span data-tex='y_1'>"
        "<svg></svg></span> <img src='https://latex.codecogs.com/svg.image?z' alt='z^3'>",
        "a $x^2$ $y_1$ $z^3$",
    ),
    (
        "<p>a <svg role=img aria-label='x squared'></svg> b <span class=math data-math='q'></span>",
        "a x squared b $q$",
    ),
]
PICTURES_AND_FRAMES = [
    ("<img src='data:image/png;base64,AA==' alt='Rain by month'>", "Rain by month"),
    ("<img src='data:image/png;,' alt=a><img src=/a alt=a>", "![a](https://example.com/a)"),
    ("<p>Press <img alt=Save src='data:image/png;base64,AA=='> to end.", "Press Save to end."),
    (
        "<img src=/blank.gif data-hi-res-src=/a.jpg alt=a><img data-full='/b.webp?w=2' alt=b>"
        "<img src='data:image/gif;base64,R0' data-lazyload='https://c.test/img/123' alt=c>",
        "![a](https://example.com/a.jpg)![b](https://example.com/b.webp?w=2)![c](https://c.test/img/123)",
    ),
    (
        "<p>a</p><iframe srcdoc='<style>p{color:red}</style><p>In <b>frame</b></p>"
        "<p hidden>no</p><script>x</script>'></iframe><iframe hidden srcdoc='<p>no'></iframe>",
        "a\n\nIn **frame**",
    ),
]
TOUCHING = [
    (
        "<div class='flex gap-2'><span>red</span><span>blue</span></div><p>"
        "<span class=c1>19</span><span class=c1>94</span> was <span>un</span><span>til</span>",
        "red blue\n\n1994 was until",
    ),
    (
        "<div><span>1994</span><span>2h</span><span>PG</span></div><div class=flex>"
        "<span>H</span><span>i</span></div>",
        "1994 2h PG\n\nHi",
    ),
    (
        "<div class=price-item><span>$</span><span>19</span><span>.</span><span>99</span></div>"
        "<div class=flex><span>5</span><span>kg</span></div>",
        "$19.99\n\n5 kg",
    ),
]
LINKS = [
    (
        "<a href='/a?utm_source=x&id=2&fbclid=3#f'>a</a> "
        "<a href='/b;jsessionid=AB?utm_medium=y'>b</a> <a href='/c?ref=x&sid=4'>c</a>",
        "[a](https://example.com/a?id=2#f) [b](https://example.com/b) [c](https://example.com/c?ref=x&sid=4)",
    ),
]
KINDS = [STRUCK, RAISED, LETTERED, ICONS, MERGED, CODE, NOTES, FIELDS, MATHS, TOUCHING, LINKS]
FRAGMENTS = [fragment for kind in (*KINDS, PICTURES_AND_FRAMES) for fragment in kind]


def short(value):
    return ascii(value)[1:50]


DRAWN = [
    ("<style>/* a{} .a{display:none} */ .b{display:none}</style><p class=a>a<p class=b>b", "a"),
    (
        "<p>10<span class=sup>3</span> H<span class=subscript>2</span>O",
        "10<sup>3</sup> H<sub>2</sub>O",
    ),
    ("<p>a<span style=display:block>b</span><span class=d-block>c</span>", "a b c"),
    ("<p style=white-space:pre-wrap>a\nb", "a  \nb"),
    ("<style>.k{height:1px;overflow:hidden;border:none}</style><p>a<p class=k>b", "a"),
    ("<p style='background-clip:text;shape-outside:inset(50%)'>a", "a"),
    ("<p>a <x-y><input type=checkbox disabled checked>b</x-y> c", "a [x] b c"),
    ("<p>a <x-y><math><mi>x</mi></math></x-y> c", "a $x$ c"),
    (
        "<div role=tablist><a role=tab>A</a><a role=tab>B</a></div>"
        "<div role=tabpanel hidden> </div><div role=tabpanel>b</div>",
        "**A**\n\n**B**\n\nb",
    ),
    ("<p>Tea <span class=sub>new</span>", "Tea new"),
    ("<p>5 <span style='font-family:Symbol'><font face=Symbol>m</font></span>g", "5 μg"),
    ("<p><font face=Wingdings>ü</font> <font face=Symbol>as typed</font>", "✓ as typed"),
    ("<p><span style='font-family:Segoe UI Symbol'>m</span>", "m"),
    ("<p>1<sup>1</sup>⁄<sub>2</sub> cups", "1 1⁄2 cups"),
    ("<p><span class=sfrac>1<span class=sr-only>/</span>2</span> cup", "1/2 cup"),
    ("<p>Rated <span role=img aria-label='4 of 5'><i></i></span> here", "Rated 4 of 5 here"),
    ("<p>I <span role=img aria-label=love>❤</span> it", "I ❤ it"),
    ("<p><input type=checkbox checked onclick='return false'>SSO", "[x] SSO"),
    ("<ul style='list-style:decimal'><li>a<li>b</ul>", "1. a\n2. b"),
    ("<p><span class=compare-at-price>$40</span> $30", "~~$40~~ $30"),
    (
        "<div role=grid><div role=row><b role=columnheader>a</b><b role=columnheader>b</b></div>"
        "<div role=row><div role=gridcell>1</div><div role=gridcell>2</div></div></div>",
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
]


@pytest.mark.parametrize(("html", "expected"), FRAGMENTS + DRAWN, ids=short)
def test_fragment(html, expected):
    assert markdown(html) == expected


@pytest.mark.parametrize(("html", "expected"), ICON_CELLS + BOX_CELLS, ids=short)
def test_an_icon_or_a_checkbox_in_a_cell(html, expected):
    assert markdown(f"<table><tr><th>a<th>b<tr><td>x<td>{html}").endswith(f"| x | {expected} |")


def test_a_cell_that_is_itself_a_checkbox_keeps_its_column():
    html = "<table><tr><th>a<th>b<tr><td aria-checked=true><td>2"
    assert markdown(html).endswith("| [x] | 2 |")


@pytest.mark.parametrize(
    "html",
    [
        "<table><tr><td><input type=checkbox checked><td><p>Remember me</table>",
        "<form><table><tr><th>Wash<th>Dry<tr><td>Hot<td><input type=checkbox></table></form>",
    ],
    ids=["a layout table", "an empty form"],
)
def test_a_checkbox_that_is_only_a_control_leaves_nothing(html):
    assert "[" not in markdown(html)


@pytest.mark.parametrize(
    ("html", "text", "written"),
    [
        ("Dogs are <del>not </del>allowed", "Dogs are ~~not~~ allowed", "<del>not</del>"),
        ("2<sup>n</sup> e<sup>i+1</sup> 10<sup>-3</sup>", "2^n e^(i+1) 10^-3", "2<sup>n</sup>"),
        ("H<sub>2</sub>O a<sub>n</sub> 101<sub>2</sub>", "H2O a_n 101_2", "a<sub>n</sub>"),
        ("<ol type=i start=4><li>a<li>b", "iv. a\nv. b", "<li>iv. a</li>"),
        (
            "<table><tr><th>a<th>b<th>c<tr><td>x<td colspan=2>Yes",
            "a\tb\tc\nx\tYes\tYes",
            "<td>Yes</td><td>Yes</td>",
        ),
        (
            "<table><tr><th>a<th>b<tr><td>x<td><img src=/p.png alt=Paid>",
            "a\tb\nx\tPaid",
            'alt="Paid"',
        ),
        ("<s><math><mi>x</mi></math></s>", "~~x~~", '<del><span class="math">'),
    ],
    ids=short,
)
def test_text_and_html_keep_the_meaning_too(html, text, written):
    page = plainpage.convert(html, "example.com", main=False)
    assert page.text == text
    assert written in page.html


def test_a_long_cell_over_many_rows_is_repeated_by_its_opening_words():
    table = f"<table><tr><th>a<th>b<tr><td>0<td rowspan=0>{'long ' * 100}end" + "<tr><td>1" * 50
    first, *others = [cell.text() for cell in rendered(markdown(table)).css("td + td")]
    assert first.endswith("end")
    assert others == ["long " * 16 + "…"] * 50


def article(body, **options):
    html = f"<main><h1>Tides</h1><p>{PROSE}</p>{body}<p>The end of it all. {PROSE}</p></main>"
    return plainpage.convert(html, "example.com", **options).markdown


CARD = "<p><a href='/{0}?utm_term=i'><img src=/{0}.jpg></a><p><a href=/{0}>Port {0}</a> is calm."


@pytest.mark.parametrize(
    ("body", "kept", "all_of_them"),
    [
        ("".join(map(CARD.format, range(3))), 0, 3),
        (CARD.format(1), 1, 1),
        ("<p><a href=/1><img src=/1.jpg></a><p><a href=/2><img src=/2.jpg></a>", 2, 2),
        ("<p><img class='avatar photo' src=/a.jpg> Ann wrote this.", 0, 1),
        ("<p><img src=/user_avatar/ann/45.png> Ann wrote this.", 0, 1),
        ("<p><img src=/avatar-poster.jpg alt=Avatar>", 1, 1),
        ("<p><img src=/a.jpg>" * 3, 1, 3),
        ("".join(f"<p><img src=/{n}.jpg alt=Red>" for n in range(9)), 6, 9),
        ("".join(f"<p><img src=/{n}.jpg alt='Port {n}'>" for n in range(9)), 9, 9),
        ("".join(f"<p><img src=/{n}.jpg alt=image><p>Then do step {n}." for n in range(9)), 9, 9),
    ],
    ids=short,
)
def test_main_content_does_without_pictures_that_only_repeat_it(body, kept, all_of_them):
    assert article(body).count("![") == kept
    assert article(body, main=False).count("![") == all_of_them


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("cp1251", "/я?q=%FF&r=%26%2326085%3B#я"), ("utf-8", "/я?q=я&r=日#я")],
)
def test_only_a_links_query_takes_the_encoding_of_its_page(encoding, expected):
    root = parse("<a href='/я?q=я&r=日#я'>").root
    encode_queries(root, encoding)
    assert root.select_one("a").attr("href") == expected


@pytest.mark.parametrize("seed", range(4))
def test_these_markups_convert_when_cut_and_mixed(seed):
    rng = random.Random(seed)
    pieces = [[f"<{tag}" for tag in html.split("<")[1:]] for html, _ in FRAGMENTS + ICON_CELLS]
    for _ in range(100):
        cuts = [tags[: rng.randint(1, len(tags))] for tags in rng.choices(pieces, k=6)]
        html = "<p>Tides</p>" + "".join([tag for tags in cuts for tag in tags])
        page = plainpage.convert(html, main=False)
        assert all("Tides" in text for text in (page.markdown, page.text, page.html)), html


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>1/3 = 0.<span style='text-decoration: overline'>3</span>", "1/3 = 0.3\u0305"),
        (
            "<style>.c1{text-decoration:overline}</style><p>pull <span class=c1>CS</span> low",
            "pull C\u0305S\u0305 low",
        ),
        ("<p>a <span style='text-decoration:overline underline'>fancy</span> one", "a fancy one"),
        ("<p><span style='text-decoration:overline'>Chapter one</span>", "Chapter one"),
        ("<p>Total <span style='text-decoration:overline'>1,250</span>", "Total 1,250"),
        ("<p>Above</p><map name=m><area href=a.html><p>Below</p>", "Above\n\nBelow"),
        ("<menu><li>a<li>b</menu>", "- a\n- b"),
        ("<ol><li>a<dir><li>b</dir><li>c</ol>", "1. a\n   - b\n2. c"),
    ],
)
def test_old_markup_reads_as_a_browser_shows_it(html, expected):
    assert plainpage.convert(html, main=False).markdown.strip() == expected
