"""What the feature code makes of one fixed page.

A model file holds the fingerprint of the code that trained it. Other code would feed the weights
numbers that mean something else, and choose wrongly without any sign.
"""

from pathlib import Path

import numpy as np

from plainpage.formats.html.choose.arrays import Columns, Floats
from plainpage.formats.html.choose.features import describe
from plainpage.formats.html.scan import scan_page
from plainpage.model.options import Options

_PAGE = """<title>Spring tides | Harbour</title>
<meta name=description content="Why the sea rises higher at full moon">
<script type=application/ld+json>{"@type": "Article", "description": "High water twice a day",
"articleBody": "The sea rises higher at full moon, when the sun pulls with it."}</script>
<nav id=topMenu><ul><li><a href=/>Home</a> | <a href=/shop>Shop »</a><li><a href=#text>SKIP</a></ul></nav>
<main><article class="post relatedposts"><h1>Spring tides</h1>
<p><b>By A. Pilot</b>, 12 March (updated)
<figure><img src=a.png><figcaption><i>“High water”: £5?</i></figcaption></figure>
<div class=text><p>The sea rises higher at full moon, when the sun pulls with it. High water comes
twice a day, and the <a href=/tide-tables/2>tables</a> give the height of the water for each day.
<h2>Heights</h2><table><tr><th>Day<th>Metres<tr><td>1<td>4.2<tr><td>2<td>4.2</table>
<h3>Code</h3><pre>height(day)</pre><blockquote>潮水每天涨两次。</blockquote>
<h4>Terms</h4><dl><dt>Neap<dd>The least of the tides, which comes at the half moon.</dl></div>
</article><h1>Next</h1></main><footer>© Harbour</footer>"""


def fingerprint() -> Floats:
    """One number for each column and array, which depends on every entry and on their order."""
    scan = scan_page(_PAGE, None, Options())
    sums = []
    for part in describe(scan, Columns(scan.layout))[0]:
        for array in part[:2] if isinstance(part, tuple) else [part]:
            sums.append(np.atleast_1d(np.sqrt(np.arange(len(array)) + 1) @ array))
    return np.concatenate(sums, dtype=np.float32)


def fits_the_features(model: Path) -> bool:
    with np.load(model) as stored:
        trained_on, own = stored["fingerprint"], fingerprint()
    return trained_on.shape == own.shape and np.allclose(trained_on, own, 1e-4, 1e-4)
