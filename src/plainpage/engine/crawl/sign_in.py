"""Notice when a site stops taking the caller for signed in.

A site may then redirect, refuse, or answer with a form. No such answer proves it, since one page
may need other rights. What proves it is that a page which was read before now reads otherwise.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from plainpage.engine.result import Result, UnmatchedError
from plainpage.engine.trail import Trail
from plainpage.model.errors import Code, Error
from plainpage.model.headers import PrivateHeaders
from plainpage.model.request import BeforeHop
from plainpage.model.urls import Target, parse_target
from plainpage.web.pacing import Pacer

_REFUSALS = (401, 403, 404)
_MAX_FORM_BYTES = 700
_MAX_FORMS_IN_A_ROW = 3


def is_sign_in_page(trail: Trail) -> bool:
    """A page with content of its own may have a box to sign in beside it."""
    return trail.asks_for_password and not trail.can_sign_out and trail.size < _MAX_FORM_BYTES


def has_lapsed(before: Trail, now: Trail | Error) -> bool:
    """Whether a page now reads as it would for a stranger."""
    if isinstance(now, Error):
        return now.status_code in _REFUSALS
    if now.can_sign_out:
        return False
    is_asked = now.asks_for_password and not before.asks_for_password
    return before.can_sign_out or is_asked or 2 * now.size < before.size


async def trail_from(reading: Awaitable[Result]) -> Trail | Error:
    try:
        trail = (await reading).trail
    except Error as error:
        return error.trail if isinstance(error, UnmatchedError) else error
    assert trail  # a crawl that follows links asks for it
    return trail


class SignIn:
    def __init__(
        self, headers: PrivateHeaders, read_afresh: Callable[[Target, BeforeHop], Awaitable[Result]]
    ) -> None:
        self.covers = headers.covers
        self._read_afresh = read_afresh
        self._known: dict[str, Trail] = {}
        """The first and the latest page that were read while signed in."""
        self._forms_in_a_row = 0

    def remember(self, url: str, trail: Trail) -> None:
        if self.covers(trail.final_url):
            if len(self._known) > 1 and url not in self._known:
                self._known.popitem()
            self._known[url] = trail

    def doubts(self, url: str, answer: Trail | Error) -> bool:
        """Whether the answer may be one for a stranger."""
        if isinstance(answer, Error):
            return answer.status_code in _REFUSALS
        is_repeat = any(answer.pattern == known.pattern for known in self._known.values())
        is_odd = is_repeat or answer.final_url != url or answer.asks_for_password
        is_less = any(has_lapsed(known, answer) for known in self._known.values())
        return not answer.can_sign_out and (is_odd or is_less)

    async def has_ended(self, url: str, answer: Trail | Error | None, pacer: Pacer) -> bool:
        """After an answer that is in doubt, or a redirect that could not be followed."""
        for known_url, before in list(self._known.items()):
            read = partial(self._read_afresh, parse_target(known_url))
            now = (
                answer
                if known_url == url and answer
                else await trail_from(pacer.fetch(read, self.stay))
            )
            if has_lapsed(before, now):
                return True
            if isinstance(now, Error):
                continue
            if now.can_sign_out:
                return False
            says_the_same = isinstance(answer, Trail) and now.pattern == answer.pattern
            if says_the_same and known_url != url and now.pattern != before.pattern:
                return True
        return False

    async def stay(self, hop: Target) -> float:
        """A page that now leads away from the headers' origin has refused us."""
        if not self.covers(hop.url):
            raise Error(Code.UPSTREAM_BLOCKED, "It redirects to another site.", status_code=401)
        return 0

    @property
    def can_sign_out(self) -> bool:
        return any(known.can_sign_out for known in self._known.values())

    def is_shut_out(self, answer: Trail | Error) -> bool:
        """Takes every answer. Where the earlier pages are public, only a run of forms can tell."""
        is_form = (
            answer.status_code == 401 if isinstance(answer, Error) else is_sign_in_page(answer)
        )
        self._forms_in_a_row = self._forms_in_a_row + 1 if is_form else 0
        most = _MAX_FORMS_IN_A_ROW if self._known else 1
        return self._forms_in_a_row >= most and not self.can_sign_out
