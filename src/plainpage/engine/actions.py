"""Tell the links that act, such as "Log out" and "Delete", from those that only lead to a page.

Following one may do harm that cannot be undone, while a page that is skipped is reported. So any
one sign is enough: the address, the words or the markup.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

import turbohtml
from turbohtml import Element

from plainpage.model.urls import web_url

_SIGN_OUT = (
    r"(?:log|sign) ?(?:me )?(?:out|off)|(?:end|close|destroy|kill) ?session|session (?:end|destroy)"
    r"|deauth\w*|disconnect|abmelden|abmeldung|ausloggen|(?:se |me )?deconne[cx]\w+|cerrar sesion"
    r"|salir|desconectar\w*|sair|(?:encerrar|terminar) sessao|esci|disconnetti\w*|uitloggen|afmelden"
    r"|logg?a? u[td]|kirjaudu ulos|wyloguj\w*|odhlasit|kijelentkezes|deconectare|c[iı]k[iı]s"
    r"|выити|выход|виити|вихід|αποσυνδεση|keluar|đang xuat|(?:تسجيل )?(?:ال)?خروج|התנתק\w*"
)
_DESTROY = (
    r"delete|remove|destroy|erase|purge|discard|cancel|revoke|unsubscribe|deactivate|terminate"
    r"|mark ?(?:all ?)?(?:as ?)?(?:un)?read|add ?to ?(?:cart|basket)|(?:close|disable) (?:my )?account"
    r"|loschen|loeschen|entfernen|kundigen|abbestellen|stornieren|supprimer|effacer|annuler|resilier"
    r"|(?:se )?desabonner|eliminar?|borrar|cancelar|excluir|apagar|remover|rimuovi|annulla|cancella"
    r"|verwijder\w*|annuleren|usun|anuluj|radera|slett?|smazat|sil|hapus|xoa|удалить|отменить"
    r"|отписаться|видалити|حذف"
)
# Titles have these words too, as in "Block storage". So these count only when they stand alone, and
# the next only if the address does not spell the title out.
_ALONE = (
    r"del|trash|drop|clear|empty|reset|close|subscribe|activate|disable|enable|toggle|approve|reject"
    r"|accept|decline|confirm|(?:un)?(?:publish|follow|like|star|watch|block|lock|ban|pin)|leave"
    r"|(?:up|down)?vote|suspend|restart|reboot|shutdown|refund|impersonate|switch user|exit"
)
_WITH_AN_OBJECT = (
    r"(?:archive|empty|leave|reset|regenerate|rotate|disable|clear|close|suspend)(?: \w+){1,2}"
)
# In these scripts no space shows where a word ends.
_UNSPACED_SIGN_OUT = "ログアウト|サインアウト|退出|登出|注销|註銷|로그아웃|ออกจากระบบ"
_UNSPACED_DESTROY = "削除|退会|解除|删除|刪除|移除|取消|清空|삭제|탈퇴|취소"
# A manual has pages about deleting.
_IN_A_MANUAL = (
    r"(?i)/(?:docs?|documentation|guides?|help|manual|reference|tutorials?|blog|kb|faq)/[^?\d]*$"
)
_FORM_TOKEN = r"(?i)[?&][\w-]*(?:csrf|xsrf|nonce|sesskey|authenticity.token|form.?key)[\w-]*="
_ACTING_ATTRIBUTE = r"(?:data-)?(?:turbo-|hx-|ajax-)?(?:method|confirm|post|delete|put)"
_MAX_COMMAND_WORDS = 5


class Controls(NamedTuple):
    actions: Sequence[str] = ()
    can_sign_out: bool = False
    asks_for_password: bool = False


def controls_of(html: str, url: str) -> Controls:
    root = turbohtml.parse(html)
    stated = root.select_one("base[href]")
    base = (web_url(url, stated.attr("href")) if stated is not None else None) or url
    actions, can_sign_out = dict[str, None](), False
    for control in root.select("a[href], area[href], form, button"):
        href = control.attr("href")
        target = web_url(base, (href or control.attr("action") or "").partition("#")[0]) or ""
        # An icon has names in place of words.
        parts = [] if control.tag == "form" else [control, *control.select("*")[:5]]
        labels = [part.attr(name) for part in parts for name in ("alt", "title", "aria-label")]
        phrases = [_words(label) for label in [control.text, *labels] if label and parts]
        classes = _words(" ".join([p.attr(name) or "" for p in parts for name in ("class", "id")]))
        phrases += _names_in(target)
        signs_out = _signs_out(phrases) or bool(_pattern(rf"\b(?:{_SIGN_OUT})\b").search(classes))
        can_sign_out |= signs_out
        if href and (signs_out or _acts(phrases, target) or _is_marked(control, classes)):
            actions[target] = None
    has_password = root.select_one("input[type=password i]") is not None
    return Controls(tuple(filter(None, actions)), can_sign_out, has_password)


def address_acts(url: str) -> bool:
    """For a URL that comes without a link, from a sitemap or a redirect."""
    names = _names_in(url)
    return _signs_out(names) or _acts(names, url)


def _names_in(url: str) -> list[str]:
    path = url.partition("://")[2].partition("/")[2]
    names = [re.sub(r"\.\w{2,5}$", "", name) for name in re.split("[/;?=&]", path) if name]
    return [_words(unquote(name)) for name in names]


def _signs_out(phrases: list[str]) -> bool:
    return _has_command(phrases, _SIGN_OUT, _UNSPACED_SIGN_OUT)


def _acts(phrases: list[str], url: str) -> bool:
    if re.search(_IN_A_MANUAL, url):
        return False
    return (
        bool(re.search(_FORM_TOKEN, url))
        or any(map(_pattern(_ALONE).fullmatch, phrases))
        or any(map(_pattern(_WITH_AN_OBJECT).fullmatch, {*phrases} - {*_names_in(url)}))
        or _has_command(phrases, _DESTROY, _UNSPACED_DESTROY)
    )


def _has_command(phrases: list[str], verbs: str, unspaced: str) -> bool:
    """A command is short, and begins or ends with its verb."""
    command = _pattern(rf"^(?:{verbs})\b|\b(?:{verbs})$|^.{{0,8}}(?:{unspaced}).{{0,4}}$")
    return any(command.search(words) for words in phrases if words.count(" ") < _MAX_COMMAND_WORDS)


def _is_marked(link: Element, classes: str) -> bool:
    """As one that robots must not follow, that scripts send with another method, or that warns."""
    return (
        "nofollow" in (link.attr("rel") or "").lower()
        or "confirm(" in (link.attr("onclick") or "")
        or not {"delete", "remove", "trash", "danger", "destructive"}.isdisjoint(classes.split())
        or any(
            re.fullmatch(_ACTING_ATTRIBUTE, name) and (link.attr(name) or "").lower() != "get"
            for name in link.attrs
        )
    )


def _words(text: str) -> str:
    """In lower case and without accents, so that `logOut`, `log_out` and "Log out" are alike."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", text.strip()[:500])
    return " ".join(re.findall(r"[^\W_]+", _unaccented(spaced.lower())))


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    return "".join([letter for letter in letters if unicodedata.category(letter)[0] != "M"])


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(_unaccented(source))
