"""A crawl with the caller's headers does no harm, and stops when its sign-in ends."""

import pytest

import plainpage
from plainpage.engine.actions import controls_of
from tests.crawling import Mirror, command
from tests.folders.sites import Prose, html
from tests.helpers import fails
from tests.origin import article

COOKIE = "--header", "Cookie: session=opensesame"
FORM = article("Welcome", "<form><input name=u><input type=PASSWORD name=p></form><p>Who are you?")
WALLS = {
    "a form": lambda h: h.send(FORM),
    "a redirect": lambda h: h.send("", 302, location=f"/login?next={h.path}"),
    "a redirect elsewhere": lambda h: h.send("", 302, location="https://sso.test/"),
    "a notice": lambda h: h.send(article("Hinweis", "<p>Bitte melden Sie sich an.")),
    "401": lambda h: h.send("", 401),
    "404": lambda h: h.send("", 404),
}


class Private(Prose):
    """Its pages need the cookie, which holds for `left` more requests."""

    def __init__(self, origin, wall="a form", extra="", is_start_public=False):
        self.wall, self.extra, self.is_start_public, self.left = wall, extra, is_start_public, 999
        super().__init__(origin, "en")
        origin.add("/login", FORM)

    def serve(self, path, title, paragraphs):
        def reply(handler):
            self.left -= 1
            is_known = self.left >= 0 and "opensesame" in (handler.headers["Cookie"] or "")
            if is_known or (path == "/" and self.is_start_public):
                handler.send(html(title, paragraphs, self.paths) + self.extra * is_known)
            else:
                WALLS[self.wall](handler)

        self.origin.handle(path, reply)


@pytest.mark.parametrize(
    "link",
    [
        "<a href=/logout>Bye</a>",
        "<a href=/x>Log out</a>",
        "<a href='/index.php?do=SignOut'>Bye</a>",
        "<a href=/auth/log_off.aspx>Bye</a>",
        "<a href=/x>Se déconnecter</a>",
        "<a href=/x>Выйти</a>",
        "<a href=/x>退出登录</a>",
        "<a href=/x>로그아웃</a>",
        "<a href=/x><i class='fa fa-sign-out'></i></a>",
        "<a href=/x><img src=i.png alt=Abmelden></a>",
        "<a href=/item/3/delete>Item 3</a>",
        "<a href='/item.php?action=removeItem&id=3'>Go</a>",
        "<a href=/x>Konto löschen</a>",
        "<a href=/x>Cancel my subscription</a>",
        "<a href=/x>Approve</a>",
        "<a href=/x rel='noopener nofollow'>Go</a>",
        "<a href=/x data-method=delete>Go</a>",
        "<a href=/x onclick='return confirm(1)'>Go</a>",
        "<a href=/x class='btn btn-danger'>Go</a>",
        "<a href='/x?_wpnonce=1'>Go</a>",
    ],
)
def test_links_that_act(link):
    assert len(controls_of(link, "https://a.test/").actions) == 1


@pytest.mark.parametrize(
    "link",
    [
        "<a href=/docs/sql/delete>DELETE</a>",
        "<a href=/guide/delete-files.html>Delete files</a>",
        "<a href=/kb/how-to-log-out-safely>How to log out safely</a>",
        "<a href=/wiki/123/Block+storage>Block storage</a>",
        "<a href=/catalog/outlets>Catalog outlets</a>",
        "<a href=/logs/output>Log output</a>",
        "<a href=/x data-method=get>Deleted scenes</a>",
    ],
)
def test_links_that_only_lead_to_a_page(link):
    assert controls_of(link, "https://a.test/").actions == ()


def test_no_link_that_acts_is_followed_and_each_is_listed(origin, settings, tmp_path):
    acting = ["/bye", "/item/3/delete", "/go"]
    Private(
        origin, extra="<a href=/bye>Log out</a> <a href=/item/3/delete>3</a> <a href=/go>Go</a>"
    )
    origin.redirect("/go", "/session/logout")
    origin.add("/sitemap.xml", f"{origin.url}/signout\n")
    said = Mirror(origin, tmp_path / "site").crawl(*COOKIE, "--sitemap").stderr
    assert not {"/bye", "/item/3/delete", "/session/logout", "/signout"} & {*origin.paths}
    assert all(f"skipped: {origin.url}{path}: It may sign you out" in said for path in acting)
    assert "11 read" in said and "Every page" not in said
    # A stranger can end nobody's sign-in.
    origin.add("/", article(body="<p>A page about <a href=/logout rel=nofollow>this</a>."))
    assert len(list(plainpage.crawl(origin.url, settings))) == 2


@pytest.mark.parametrize("wall", WALLS)
@pytest.mark.parametrize("is_start_public", [False, True])
def test_a_sign_in_that_ends_stops_the_crawl(origin, tmp_path, monkeypatch, wall, is_start_public):
    monkeypatch.setenv("PLAINPAGE_CRAWL_CONCURRENCY", "1" if is_start_public else "8")
    site, mirror = Private(origin, wall, "", is_start_public), Mirror(origin, tmp_path / "site")
    site.left = 4
    result = mirror.crawl(*COOKIE)
    assert result.returncode == 1 and "sign-in seems to have ended" in result.stderr
    assert all(len(data) > 600 for data, _ in mirror.files().values()) and mirror.files()
    site.left = 999
    assert mirror.crawl(*COOKIE).returncode == 0 and len(mirror.files()) == 11


def test_a_cookie_that_never_worked_saves_nothing(origin, settings, tmp_path):
    Private(origin, "a redirect").left = 0
    mirror = Mirror(origin, tmp_path / "site")
    assert mirror.crawl(*COOKIE).returncode == 1 and mirror.files() == {}
    crawl = plainpage.crawl(origin.url, settings, headers={"Cookie": "a=b"})
    assert list(crawl) == [] and crawl.stopped == "signed_out"


def test_a_page_that_needs_other_rights_is_only_skipped(origin, tmp_path):
    site, mirror = Private(origin), Mirror(origin, tmp_path / "site")
    origin.redirect(site.paths[2], "/login")
    origin.add(site.paths[3], "", 403)
    result = mirror.crawl(*COOKIE)
    assert result.returncode == 0 and "9 read, 1 failed, 1 skipped" in result.stderr


@pytest.mark.parametrize("wall", WALLS)
def test_a_refresh_needs_the_headers_and_a_sign_in_that_holds(origin, tmp_path, wall):
    site, mirror = Private(origin, wall, is_start_public=True), Mirror(origin, tmp_path / "site")
    for path in site.paths[3:]:  # only two pages are private
        Prose.serve(site, path, *site.texts[path])
    mirror.crawl(*COOKIE)
    before = mirror.files()
    with fails("MISSING_PARAM", "was read with headers (Cookie)"):
        mirror.refresh("--trust-site")
    assert origin.requests == []
    site.left = 0
    assert mirror.refresh(*COOKIE).keys() == {"kept"} and mirror.files() == before
    site.left = 999
    origin.add(site.paths[5], "", 404)
    assert mirror.refresh(*COOKIE) == {"removed": "docs/eee.md"}


def test_a_list_of_private_pages_keeps_its_files(origin, tmp_path):
    site, flags = Private(origin), ["--out", tmp_path / "out", "--workers", 1]
    fetch = ["fetch", *(origin.url + path for path in site.paths[:2]), *flags]
    command(origin, *fetch, *COOKIE)
    before = Mirror(origin, tmp_path).files()
    assert "read with headers (Cookie)" in command(origin, *fetch).stderr
    site.left = 0
    assert "a page for signing in" in command(origin, *fetch, *COOKIE).stderr
    assert Mirror(origin, tmp_path).files() == before and len(before) == 2
