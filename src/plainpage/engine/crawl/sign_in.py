"""Notice when a site stops taking the caller for signed in.

A site may then redirect, refuse, or answer with a form. No such answer proves it, since one page
may need other rights. What proves it is that a page which was read before now reads otherwise.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from plainpage.engine.crawl.visits import Outcome, SkipError
from plainpage.engine.result import Result, UnmatchedError
from plainpage.engine.trail import Trail
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeHop, PrivateHeaders
from plainpage.model.urls import Target
from plainpage.web.pacing import Pacer

_REFUSALS = (401, 403, 404)
_MAX_FORM_BYTES = 700
_MAX_FORMS_IN_A_ROW = 3

_Read = Callable[[str, BeforeHop], Awaitable[Result]]


class SignedOutError(Exception):
    pass


class SignIn:
    def __init__(self, headers: PrivateHeaders, read_afresh: _Read, pacer: Pacer) -> None:
        self.covers, self._read_afresh, self._pacer = headers.covers, read_afresh, pacer
        self._known: dict[str, Trail] = {}
        """The first and the latest page that were read while signed in."""
        self._forms_in_a_row = 0

    @property
    def can_sign_out(self) -> bool:
        return any(known.can_sign_out for known in self._known.values())

    def remember(self, url: str, trail: Trail) -> None:
        if self.covers(trail.final_url):
            if len(self._known) > 1 and url not in self._known:
                self._known.popitem()
            self._known[url] = trail

    async def check(self, url: str, answer: Trail | Error) -> None:
        """Takes every answer. Skips a page that asks for a sign-in although ours holds."""
        if not self.covers(url):
            return
        is_form = (
            is_sign_in_page(answer) if isinstance(answer, Trail) else answer.status_code == 401
        )
        self._forms_in_a_row = self._forms_in_a_row + 1 if is_form else 0
        # Where the earlier pages are public, only a run of forms can tell.
        most = _MAX_FORMS_IN_A_ROW if self._known else 1
        if self._forms_in_a_row >= most and not self.can_sign_out:
            raise SignedOutError
        if self._may_be_for_a_stranger(url, answer):
            await self.confirm(url, answer)
        if isinstance(answer, Trail):
            if is_form:
                raise SkipError(Outcome.SIGN_IN, "It is a page for signing in.")
            self.remember(url, answer)

    def _may_be_for_a_stranger(self, url: str, answer: Trail | Error) -> bool:
        if isinstance(answer, Error):
            return answer.status_code in _REFUSALS
        is_repeat = any(answer.pattern == known.pattern for known in self._known.values())
        is_odd = is_repeat or answer.final_url != url or answer.asks_for_password
        is_less = any(has_lapsed(known, answer) for known in self._known.values())
        return not answer.can_sign_out and (is_odd or is_less)

    async def confirm(self, url: str, answer: Trail | Error | None) -> None:
        """Raise unless it holds, after an answer in doubt or a redirect that was not followed."""
        for known_url, before in list(self._known.items()):
            is_this_page, afresh = known_url == url, partial(self._read_afresh, known_url)
            now = answer if is_this_page and answer else await self.read(afresh)
            if has_lapsed(before, now):
                raise SignedOutError
            if isinstance(now, Trail):
                if now.can_sign_out:
                    return
                says_the_same = isinstance(answer, Trail) and now.pattern == answer.pattern
                if says_the_same and not is_this_page and now.pattern != before.pattern:
                    raise SignedOutError

    async def read(self, fetch: Callable[[BeforeHop], Awaitable[Result]]) -> Trail | Error:
        async def stay(hop: Target) -> float:
            """A page that now leads away from the headers' origin has refused us."""
            if not self.covers(hop.url):
                raise Error(Code.UPSTREAM_BLOCKED, "It redirects to another site.", status_code=401)
            return 0

        try:
            trail = (await self._pacer.fetch(fetch, stay)).trail
        except Error as error:
            return error.trail if isinstance(error, UnmatchedError) else error
        assert trail  # a crawl that follows links asks for it
        return trail


def is_sign_in_page(trail: Trail) -> bool:
    """A page with content of its own may have a box to sign in beside it."""
    return trail.asks_for_password and not trail.can_sign_out and trail.size < _MAX_FORM_BYTES


def has_lapsed(before: Trail, now: Trail | Error) -> bool:
    """Whether a page now reads as it would for a stranger."""
    if isinstance(now, Error):
        return now.status_code in _REFUSALS
    is_asked = now.asks_for_password and not before.asks_for_password
    return not now.can_sign_out and (before.can_sign_out or is_asked or 2 * now.size < before.size)
