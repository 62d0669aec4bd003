"""What text cannot show leaves a trace: a video, frame or gist its link, a diagram its labels."""

import re
from itertools import chain
from urllib.parse import unquote

from turbohtml import Element, Text
from turbohtml.build import E

from plainpage.formats.html.normalise.hidden import concealed, lengths
from plainpage.formats.html.normalise.rules import Found, each, index_styles, keys_of, rule
from plainpage.formats.html.tree import EMBED, ancestors, names, replace, style_of
from plainpage.model.lazy import pattern
from plainpage.model.words import collapse

_YOUTUBE = "https://www.youtube.com/watch?v={}"
# Players that are given only the id of their video.
_PLAYERS = {
    **dict.fromkeys(("lite-youtube", "amp-youtube", "youtube-video", "devsite-video"), _YOUTUBE),
    **dict.fromkeys((".youtube-player", ".rll-youtube-player", ".yt-lite", ".lazyyt"), _YOUTUBE),
    **dict.fromkeys(("lite-vimeo", "amp-vimeo", "vimeo-video"), "https://vimeo.com/{}"),
    "amp-dailymotion": "https://www.dailymotion.com/video/{}",
    "amp-gist": "https://gist.github.com/{}",
    ".codepen": "https://codepen.io/pen/{}",
    ".flourish-embed": "https://public.flourish.studio/{}/",
}
_ID_ATTRIBUTE = pattern(r"(?:data-)?(?:video|youtube|gist)-?id|data-(?:slug-hash|id|src)")
_AD_SIZE = pattern(r"300x(250|600)|336x280|728x90|970x(90|250)|320x(50|100)|468x60|1[26]0x600")
_ID = pattern(r"\w[\w/-]{3,60}")
_YOUTUBE_ID = pattern(r"[\w-]{11}")
_ADDRESS = pattern(r"(?:https?:|[^:#]*(?:[/?]|$))(?<=.)", re.I)
_BLANK = pattern(r"(?:blank|empty|placeholder|spacer)\.\w+$")
_IMAGE = pattern(r"[^?#]*\.(?:svg|png|jpe?g|gif|webp)(?:[?#]|$)", re.I)
_WRAPPED = pattern(r"embedly\.com/.*?[?&]url=(http[^&]+)")
_SCRIPT_EMBED = pattern(
    r"((?:https?:)?//(?:gist\.github\.com/[\w/-]+|asciinema\.org/a/\w+|[\w./-]+/-/snippets/\d+))\.js"
    r"|((?:https?:)?//(?:pastebin\.com/embed_js/\w+|jsfiddle\.net/[\w/-]+/embed/))"
)
_WORDS = (
    (pattern(r"youtu|vimeo|dailymotion|wistia|loom\.com|twitch|bilibili|video|\.mp4"), "Video"),
    (pattern(r"spotify|soundcloud|bandcamp|podcast|acast|libsyn|audio|\.mp3"), "Audio"),
    (pattern(r"gist\.|/snippets/|codepen|jsfiddle|codesandbox|stackblitz|pastebin"), "Code"),
    (pattern(r"/maps|//maps\.|openstreetmap"), "Map"),
    (pattern(r"\.pdf"), "PDF"),
)
# Frames that are the page's machinery, by their host and path, their names, or their title.
_MACHINERY_ADDRESS = pattern(
    r"doubleclick|syndication|googletag|adsystem|adnxs|criteo|taboola|outbrain|captcha|consent"
    r"|privacy-mgmt|cookiebot|challenges\.cloudflare|js\.stripe|disqus|trustpilot|newsletter"
    r"|/plugins/(?:like|share|page|follow|comments)|(?:tweet|follow|share|like)[_-]?button|ghbtns"
    r"|widget_like|/likes/|jetpack-comment|subscribe|/(?:ns|search)\.html"
    r"|(?<![a-z])(?:ads?|adserver|cmp|pixel|beacon|(?:user)?sync|tracking|login|signin)[./]"
)
_MACHINERY_NAME = pattern(
    r"(?<![a-z])(?:ads?|advert[a-z]*|sponsored|newsletters?|consent|cmp)(?![a-z])"
    r"|(?:like|share|follow)[_-](?:button|widget)"
)
_MACHINERY_TITLE = pattern(
    r"(?:\S+ ){0,3}(?:advertisement|ad|ad content|captcha|recaptcha|button|chat|widget)"
    r"|ads(?: by \w+)?|empty|blank"
)
# A video that plays by itself, with no controls, is decoration unless an article shows it.
_BACKDROP = (
    "[aria-hidden=true], [class*=background i], [id*=background i],"
    " :is([autoplay], [loop]):not(figure *, article *, p *)"
)
_SMALLEST_SIDE = 30
_MOST_SOURCES = 4
_MAX_LABEL_CHARS = 200
_NOT_LABELS = (
    'style, script, title, desc, defs, symbol, [hidden], [display="none"], [visibility="hidden"],'
    ' [opacity="0"], .tick, [class*="axis" i], [id*="axis" i], [class*="tooltip" i], .xtick, .ytick'
)
_DIAGRAM_NAME = pattern(r"mermaid|graphviz|pikchr|diagram|flowchart|plantuml|drawio|mxgraph")
_DECORATION_NAME = pattern(r"logo|icon|brand|badge|avatar|mathjax")
_WORD = pattern(r"[^\W\d_]{2}")
_ENOUGH_TO_BE_SURE = 4


@rule("text foreignobject foreignObject", early=True)
def _leave_labels(texts: list[Element], _: Found) -> None:
    """Of diagrams that are drawn in SVG. Icons, logos and a chart's axes leave none."""
    for drawing in dict.fromkeys([text.closest("svg:not(svg svg)") for text in texts]):
        if drawing and (labels := _labels_of_diagram(drawing)):
            # The element itself stays, so that whatever hides it hides its labels too.
            drawing.clear()
            if holder := drawing.closest("pre"):
                holder.tag = "div"
            drawing.tag = "div"
            drawing.append(E.span({"class": EMBED}, f"Diagram: {'; '.join(labels)}"))


def _labels_of_diagram(drawing: Element) -> list[str]:
    if drawing.closest("pre:not(.mermaid), button, h1, h2, h3, h4, h5, h6, mjx-container"):
        return []
    called = " ".join([names(element) for element in (drawing, *ancestors(drawing, 2))])
    if _DIAGRAM_NAME.search(called) or drawing.select_one("g.node"):
        return _labels(drawing)
    labels = _labels(drawing)
    words = [label for label in labels if _WORD.search(label)]
    is_decoration = _DECORATION_NAME.search(f"{called} {drawing.attr('aria-label')}".lower())
    is_aside = drawing.attr("aria-hidden") == "true" or drawing.closest("a, header, nav, footer")
    enough = _ENOUGH_TO_BE_SURE if is_decoration or is_aside else 2
    # Where numbers prevail it is a chart, whose numbers say nothing apart from their places.
    is_chart = 2 * len(words) < len(labels)
    return [] if is_chart or len(words) < enough else words


def _labels(drawing: Element) -> list[str]:
    """In the order drawn, and once each: a shadow or an outline repeats its label."""
    # Of a <switch> only one child is drawn. The others are for viewers that cannot draw it.
    drawing.remove(_NOT_LABELS).remove("switch > * + *")
    for element in chain(*concealed(index_styles(drawing))):
        element.extract()
    for line in drawing.select("tspan[x], tspan[dy], br, div, p, td, li"):
        line.insert_before(Text(" "))
    labels = drawing.select(":is(text, foreignObject):not(text *, foreignObject *)")
    texts = dict.fromkeys([collapse(label.text) for label in labels])
    return [text for text in texts if any(map(str.isalnum, text))]


@each("script", "[src]", early=True)
def _link_script(script: Element) -> None:
    """A script that writes a gist, a paste or a recording in its own place."""
    if found := _SCRIPT_EMBED.match(script.attr("src") or ""):
        _leave_link(script, found[1] or found[2].replace("embed_js/", ""))


@each(" ".join(_PLAYERS), ":not(iframe)")
def _link_player(player: Element) -> None:
    if player.tag not in _PLAYERS and player.select_one("iframe, a[href], p, h2, h3"):
        return
    template = next(filter(None, map(_PLAYERS.get, keys_of(player))), "")
    values = [player.attr(name) or "" for name in player.attrs if _ID_ATTRIBUTE.fullmatch(name)]
    shape = _YOUTUBE_ID if template == _YOUTUBE else _ID
    name = next(filter(shape.fullmatch, [value.partition("?")[0] for value in values]), None)
    if template and (address := template.format(name) if name else _address(player, "iframe")):
        _leave_link(player, address)


@each("video amp-video audio amp-audio", f"[controls], :not({_BACKDROP})")
def _link_media(media: Element) -> None:
    if address := _address(media, "source"):
        _leave_link(media, address, media.tag.removeprefix("amp-").title())


@each("iframe amp-iframe amp-video-iframe object embed")
def _link_frame(frame: Element) -> None:
    address = _address(frame, 'embed, iframe, param[name="movie" i], param[name="src" i]')
    if not address or is_machinery(frame, address):
        return
    if _IMAGE.match(address):
        replace(frame, Element("img", {"src": address, "alt": _title(frame)}))
    else:
        wrapped = _WRAPPED.search(address[:2048])
        _leave_link(frame, unquote(wrapped[1]) if wrapped else address)


def _address(element: Element, inner: str) -> str | None:
    """Lazy loaders and consent tools park the real address in an attribute of their own."""
    for holder in (element, *element.select(inner)[:_MOST_SOURCES]):
        parked = [name for name in holder.attrs if "-src" in name and "srcset" not in name]
        for name in (*parked, "src", "data", "value", "data-url"):
            address = (holder.attr(name) or "").strip()
            is_usable = ("/" in address or "." in address) and _ADDRESS.match(address)
            is_poster = name not in ("src", "data") and _IMAGE.match(address)
            if is_usable and not is_poster and not _BLANK.search(address):
                return address
    return None


def is_machinery(frame: Element, address: str) -> bool:
    sizes = lengths(f"width:{frame.attr('width')};height:{frame.attr('height')};{style_of(frame)}")
    width, height = (
        max(sizes[side], sizes.get(f"min-{side}", 0)) if side in sizes else _SMALLEST_SIDE
        for side in ("width", "height")
    )
    # An AMP frame may give only its proportions, such as 16 by 9.
    is_tiny = min(width, height) < (2 if frame.tag.startswith("amp-") else _SMALLEST_SIDE)
    place = address.lower().partition("?")[0]
    if is_tiny or frame.attr("aria-hidden") == "true" or _MACHINERY_ADDRESS.search(place):
        return True
    if any(_MACHINERY_NAME.search(names(element)) for element in (frame, *ancestors(frame, 1))):
        return True
    # A film may have any title and any size.
    is_titled = _MACHINERY_TITLE.fullmatch(_title(frame).lower())
    return bool(is_titled or _AD_SIZE.fullmatch(f"{width:g}x{height:g}")) and not _word_for(place)


def _word_for(address: str) -> str | None:
    return next((word for hosts, word in _WORDS if hosts.search(address.lower())), None)


def _title(element: Element) -> str:
    stated = map(element.attr, ("title", "aria-label", "videotitle", "data-pen-title", "playlabel"))
    title = collapse(next(filter(None, stated), ""))
    return title if len(title) <= _MAX_LABEL_CHARS else ""


def _leave_link(element: Element, address: str, word: str | None = None) -> None:
    if element.closest("a[href], head, pre, h1, h2, h3, h4, h5, h6") is None:
        label = _title(element) or word or _word_for(address) or "Embedded page"
        replace(element, E.div(E.a({"class": EMBED, "href": address}, label)))
