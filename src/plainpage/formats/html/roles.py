"""What the parts of a page are for, by the names that their authors gave them.

This is the one vocabulary of such names. The network learns its own; rules, metadata, offers,
placeholders, the next page and the omitted parts all ask here.
"""

from enum import Enum
from functools import cache, lru_cache

from turbohtml import Element

from plainpage.formats.html.layout import Layout, Run
from plainpage.model.lazy import lazy

_SEPARATORS = bytes.maketrans(b"-_:./0123456789\t\n\r", b" " * 18)
_MAX_NAME_CHARS = 300


class Role(Enum):
    """Each has parts of tags, classes, ids and ARIA roles. A space stands for a word's edge."""

    __hash__ = object.__hash__  # Enum's own is written in Python, and slow

    MENU = (" nav", "nav ", "menu", "crumb", " toc ")
    CONTENTS = (" toc ", " menu ")
    HEADER = (" header ", "masthead", " banner ")
    FOOTER = ("footer", "contentinfo", "colophon")
    SIDEBAR = (" aside ", "sidebar", "side bar", "complementary")
    DIALOG = ("dialog", "modal", "popup", "drawer", "dropdown", "tooltip")
    CONSENT = ("cookie", "consent")
    SUBSCRIPTION = ("newsletter", "subscri", "paywall")
    STATUS = (
        *("loader", "spinner", "error", "success", "unsupported", "offline", "newsletter"),
        *("nojs", "no js", "noscript", "no script"),
    )
    SEARCH = ("search",)
    COMMENTS = (
        *("comment ", "comments", "commentlist", "commentaire", "comentario", "kommentar"),
        *("disqus", "replies", "коммент", "コメント", "评论", "댓글"),
    )
    REVIEWS = (" review", "rating", "testimonial")
    RELATED = (
        *("related", "recommend", "similar", "trending", "popular", "recent", "more stories"),
        *("upsell", "up sell", "crosssell", "cross sell", " also ", "accessor"),
    )
    ADVERT = (
        *(" ad ", " ads", "advert", "sponsor", "promo"),
        *("werbung", "anzeige", "publici", "реклама"),
    )
    SHARING = ("share", "sharing", "social", " like ", " likes ", " tags ")
    CONTROL = ("button", " btn", "pagina", "pager", " more ", " chat")
    FILTER = ("filter", "facet")
    BASKET = (
        *("minicart", "mini cart", "minibasket", "mini basket"),
        *("cart total", "carttotal", "cart drawer", "subtotal"),
    )
    CART = ("cart", "basket", "warenkorb", "panier", "payment")
    MEDIA = (
        *("figure", "caption", "image", " img", "photo", "gallery", "video", "player", "lazy"),
        *("carousel", "slider"),
    )
    DECORATION = ("avatar", "icon", "logo", "badge", "sprite")
    LOGO = (
        *("logo", "masthead", "site title", "site name", "sitetitle", "sitename"),
        *("project name", "projectname", "menu title", "book title"),
    )
    TITLE = ("title", "headline", "heading", " h ")
    AUTHOR = ("author", "byline", " user ", "username", "userlink", "nick", "poster ", "creator")
    QUOTATION = ("quote",)
    WARNING = (
        *(" alert ", "warning", "admonition", " notice ", " banner "),
        *("deprecat", "outdated", "version"),
    )


CHROME = (Role.MENU, Role.FOOTER, Role.SIDEBAR, Role.DIALOG, Role.CONSENT, Role.SUBSCRIPTION)
"""What a site puts around every page."""
EXTRAS = (Role.COMMENTS, Role.RELATED, Role.ADVERT, Role.SHARING)
"""What gathers beside the content."""


def _words(names: str) -> str:
    """Bytes are much quicker to translate than text is."""
    return f" {names} ".encode(errors="replace").lower().translate(_SEPARATORS).decode()


@cache
def _parts(roles: tuple[Role, ...]) -> list[str]:
    return [part for role in roles for part in role.value]


# A page repeats its few names again and again.
@lru_cache(maxsize=256)
def _says(names: str, roles: tuple[Role, ...]) -> bool:
    return any(map(_words(names).__contains__, _parts(roles)))


def says(names: str, *roles: Role) -> bool:
    """Whether these names give any of the roles."""
    return _says(names[:_MAX_NAME_CHARS], roles)


def plays(element: Element, *roles: Role) -> bool:
    value = element.attr
    return says(f"{element.tag} {value('class', '')} {value('id', '')} {value('role', '')}", *roles)


class Roles:
    """The roles of a page's boxes.

    A wrapper of the content is often named for what it has beside it, as "with-sidebar". So the
    boxes around the headline, and the body, have none.
    """

    def __init__(self, layout: Layout, headline: list[Run]) -> None:
        self._layout = layout
        self._wrappers = {0, *(layout.boxes_around(headline[0]) if headline else ())}
        if layout.box_tags[1:2] == ["body"]:
            self._wrappers.add(1)

    @lazy
    def _names(self) -> str:
        """Those of all boxes, parted by a character that the parser lets no page have."""
        return _words(" \0 ".join(self._layout.box_hints))

    def boxes(self, *roles: Role) -> list[int]:
        """Those with any of the roles, in page order."""
        names, tags = self._names, self._layout.box_tags
        found: set[int] = set()
        for part in _parts(roles):
            box, passed, at = 0, 0, names.find(part)
            while at >= 0:
                box += names.count("\0", passed, at)
                found.add(box)
                passed, at = at, names.find(part, at + 1)
        if telling := {tag for tag in set(tags) if says(tag, *roles)}:
            found.update([box for box, tag in enumerate(tags) if tag in telling])
        return sorted(found - self._wrappers)

    def has(self, box: int, *roles: Role) -> bool:
        names = f"{self._layout.box_tags[box]} {self._layout.box_hints[box]}"
        return box not in self._wrappers and says(names, *roles)
