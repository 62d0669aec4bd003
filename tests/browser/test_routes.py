"""Apps whose pages differ only in the fragment."""

import random

import pytest

import plainpage
from plainpage import Settings
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.scope import Scope
from plainpage.model.urls import parse_target, without_anchor
from tests.browser.browsing import routed_app
from tests.helpers import fails
from tests.origin import PROSE, article, linking


@pytest.mark.parametrize(
    ("fragment", "kept"),
    [
        *((route, route) for route in ("#/fees", "#!/fees", "#!fees", "#/item?id=5")),
        *((anchor, "") for anchor in ("#", "#fees", "#/", "#!", "#!/", "#a/b", "#:~:text=/a")),
        ("#/fees#rates", "#/fees"),
        ("#/fees:~:text=a", "#/fees"),
    ],
)
def test_only_a_route_is_part_of_a_pages_address(fragment, kept):
    assert parse_target(f"a.test/b?c=d{fragment}").url == f"https://a.test/b?c=d{kept}"


@pytest.mark.parametrize("start", ["/app", "/app/", "/app/index.html"])
def test_an_apps_routes_are_below_its_page(start):
    scope = Scope(Plan((url := f"https://a.test{start}",), 5, below_start=True))
    scope.start_at(parse_target(url))
    assert scope.covers(parse_target(f"{url}#/fees"))
    assert not scope.covers(parse_target("https://a.test/apple#/fees"))


def test_parsing_an_address_again_changes_nothing():
    chance = random.Random(27)
    for _ in range(2000):
        url = parse_target("a.test/" + "".join(chance.choices([*"#!/?a=é", ":~:"], k=6))).url
        assert parse_target(url).url == without_anchor(url) == url


def test_without_the_browser_a_route_is_never_answered_with_the_home_page(origin, settings):
    url = routed_app(origin, "/")
    for asked in (f"{url}#/fees", f"{url}#!fees", origin.redirect("/old", "/#/fees")):
        with fails("NO_MATCH", "PLAINPAGE_RENDER=auto"):
            plainpage.fetch(asked, settings)
    assert set(origin.paths) == {"/", "/old"}
    assert PROSE in plainpage.fetch(f"{url}#/", settings).text


def test_where_no_script_reads_it_such_a_fragment_needs_no_browser(origin, settings):
    anchored = article(body=f'<p id="/fees">{PROSE}</p><script></script>')
    data = origin.add("/schema", '{"a": "<script>"}', content_type="application/json")
    for url in (origin.add("/plain"), origin.add("/anchored", anchored), data):
        assert plainpage.fetch(f"{url}#/fees", settings).text
    home = origin.add("/", linking("Home", "#!/tab", "/plain#/a") + "<script></script>")
    assert [one.url for one in plainpage.crawl(home, settings=settings)] == [home, f"{home}plain"]


def test_an_app_is_crawled_into_a_file_for_each_route(origin, rendering, tmp_path):
    url, settings = routed_app(origin, "/"), Settings(**rendering, host_rate=10**6)
    origin.add("/robots.txt", "User-agent: *\nDisallow: /*fees", content_type="text/plain")
    plainpage.mirror(f"{url}#/tides", tmp_path, settings=settings, local_links=True)
    files = {file.name: file.read_text() for file in tmp_path.glob("*.md")}
    assert files.keys() == {"index.md", "fees.md", "tides.md"}
    assert "# fees" in files["fees.md"] and "(fees.md)" in files["tides.md"]
    assert origin.paths.count("/") == 5  # no link to a heading was taken for a page
