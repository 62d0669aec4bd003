"""Notice when a site stops taking the caller for signed in.

A site may then redirect, refuse, or answer with a form. No such answer proves it, since one page
may need other rights. What proves it is that a page which was read before now reads otherwise.
"""

from collections.abc import Awaitable, Callable

from plainpage.engine.crawl.trail import Trail
from plainpage.model.errors import Error

_REFUSALS = (401, 403, 404)
_MAX_FORM_BYTES = 700
_MAX_FORMS_IN_A_ROW = 3


def is_sign_in_page(trail: Trail) -> bool:
    """A page with content of its own may have a box to sign in beside it."""
    return trail.asks_for_password and not trail.can_sign_out and trail.size < _MAX_FORM_BYTES


def _has_lapsed(before: Trail, now: Trail | Error) -> bool:
    if isinstance(now, Error):
        return now.status_code in _REFUSALS
    if now.can_sign_out:
        return False
    is_asked = now.asks_for_password and not before.asks_for_password
    return before.can_sign_out or is_asked or 2 * now.size < before.size


class SignIn:
    def __init__(self) -> None:
        self._known: dict[str, Trail] = {}
        """The first and the latest page that were read while signed in."""
        self._forms_in_a_row = 0

    def remember(self, url: str, trail: Trail) -> None:
        if len(self._known) > 1 and url not in self._known:
            self._known.popitem()
        self._known[url] = trail

    def doubts(self, url: str, answer: Trail | Error, *, is_repeat: bool) -> bool:
        """Whether the answer may be one for a stranger."""
        if isinstance(answer, Error):
            return answer.status_code in _REFUSALS
        is_odd = is_repeat or answer.final_url != url or answer.asks_for_password
        is_less = any(_has_lapsed(known, answer) for known in self._known.values())
        return not answer.can_sign_out and (is_odd or is_less)

    async def has_ended(
        self, url: str, answer: Trail | Error, reread: Callable[[str], Awaitable[Trail | Error]]
    ) -> bool:
        """After an answer that is in doubt."""
        for known_url, before in list(self._known.items()):
            now = answer if known_url == url else await reread(known_url)
            if _has_lapsed(before, now):
                return True
            if isinstance(now, Trail) and now.can_sign_out:
                return False
            if isinstance(now, Trail) and isinstance(answer, Trail) and known_url != url:
                if now.pattern == answer.pattern != before.pattern:
                    return True
        return False

    def is_shut_out(self, answer: Trail | Error) -> bool:
        """Takes every answer. Where the earlier pages are public, only a run of forms can tell."""
        is_form = answer.status_code == 401 if isinstance(answer, Error) else is_sign_in_page(answer)
        self._forms_in_a_row = self._forms_in_a_row + 1 if is_form else 0
        if any(known.can_sign_out for known in self._known.values()):
            return False
        return self._forms_in_a_row >= (_MAX_FORMS_IN_A_ROW if self._known else 1)
