"""A crawl keeps to the version and the language of its start page."""

import random

import pytest

import plainpage
from plainpage.engine.editions import Editions
from tests.crawling import RECIPE, crawl
from tests.origin import linking

PAGES = ("intro", "install", "usage", "faq")


def page(origin, path, links, lang="en", head=""):
    """`links` maps each address to its words."""
    anchors = "".join(f'<a href="{href}">{text}</a> ' for href, text in links.items())
    html = linking(path).replace("<nav>", f"<nav>{anchors}").replace("lang=en", f"lang={lang}")
    origin.add(path, html.replace("</head>", f"{head}</head>"))


def manual(origin, editions, address="/docs{}/{}", languages=None):
    """`editions` maps the name in each one's addresses to the words of the links that switch to it."""
    for name in editions:
        for own in PAGES:
            links = {address.format(other, own): text for other, text in editions.items() if text}
            links |= {address.format(name, other): other for other in PAGES if other != own}
            page(origin, address.format(name, own), links, (languages or {}).get(name, "en"))


def read(origin, settings, start, **arguments):
    return {*crawl(origin, settings, start, **arguments)[0]}


def pages_of(name, address="/docs{}/{}"):
    return {address.format(name, own) for own in PAGES}


VERSIONS = {"/next": "Next", "": "2.0", "/1.9": "1.9", "/v1.8.2": "Version 1.8.2 (LTS)"}
LANGUAGES = {"": "English", "/fr": "Français", "/zh-Hans": "简体中文"}


@pytest.mark.parametrize(
    ("editions", "address"),
    [
        (VERSIONS, "/docs{}/{}"),
        ({"/current": "Current", "/15": "15", "/14": "14"}, "/docs{}/{}"),
        ({"/latest": "latest", "/stable": "stable"}, "/en{}/{}"),
        (LANGUAGES, "{}/guide/{}"),
        ({".en": "English", ".de": "Deutsch"}, "/manual/{1}{0}.html"),
        ({"": "English", "?hl=de": "Deutsch"}, "/{1}{0}"),
    ],
)
def test_a_switcher_shows_the_other_editions(origin, settings, editions, address):
    manual(origin, editions, address)
    for name in editions:
        origin.requests.clear()
        paths, site = crawl(origin, settings, address.format(name, "intro"))
        assert {*paths} == pages_of(name, address) == {*origin.paths} - {"/robots.txt"}
        assert [warning.code for warning in site.warnings] == ["OTHER_EDITIONS"]
        assert site.stopped == "complete"


def test_all_editions_can_be_asked_for_and_so_can_one(origin, settings):
    manual(origin, VERSIONS)
    assert len(read(origin, settings, "/docs/intro", all_editions=True)) == 16
    wanted = read(origin, settings, "/docs/intro", include_paths=r"^/docs/1\.9/")
    assert wanted == {"/docs/intro", *pages_of("/1.9")}


def test_a_home_page_outside_the_editions_takes_the_one_that_it_links_to_most(origin, settings):
    manual(origin, VERSIONS)
    links = {f"/docs{name}/intro": text for name, text in VERSIONS.items()}
    page(origin, "/", links | {"/docs/faq": "FAQ", "/docs/install": "Install", "/blog": "Blog"})
    page(origin, "/blog", {})
    assert read(origin, settings, "/") == {"/", "/blog", *pages_of("")}


def test_hreflang_and_a_declared_language_need_no_switcher(origin, settings):
    manual(origin, {"": "", "/de": "", "/it": ""}, "{}/{}", {"/de": "de", "/it": "it"})
    links = {"/intro": "Intro", "/de/intro": "🇩🇪", "/it/intro": "🇮🇹"}
    page(origin, "/", links)
    assert read(origin, settings, "/") == {"/", *pages_of("", "{}/{}")}
    page(origin, "/", links, head="<link rel=alternate hreflang=de href=/de/>")
    origin.requests.clear()
    assert read(origin, settings, "/") == {"/", *pages_of("", "{}/{}")}
    assert not {"/de/intro", "/it/intro"} & {*origin.paths}


def test_hreflang_tells_a_translation_whose_address_has_no_code(origin, settings):
    twin = '<link rel="alternate" hreflang="de" href="/ueber-uns">'
    page(origin, "/about", {"/ueber-uns": "DE", "/team": "Team"}, head=twin)
    page(origin, "/team", {})
    page(origin, "/ueber-uns", {}, "de")
    assert read(origin, settings, "/about") == {"/about", "/team"}


def test_a_start_page_that_is_only_an_alias(origin, settings):
    manual(origin, {"/en": "", "/de": ""}, "{}/{}", {"/de": "de"})
    twins = "".join(f"<link rel=alternate hreflang={to} href=/{to}/intro>" for to in ("en", "de"))
    page(origin, "/intro", {"/en/faq": "FAQ", "/de/intro": "Deutsch"}, "en-US", twins)
    assert read(origin, settings, "/intro") == {"/intro", *pages_of("/en", "{}/{}")}


def test_parallel_paths_need_no_switcher(origin, settings):
    manual(origin, {"": "", "/v1": ""})
    page(origin, "/docs/", {**dict.fromkeys(pages_of(""), "Read"), "/docs/v1/intro": "Old manual"})
    assert read(origin, settings, "/docs/") == {"/docs/", *pages_of("")}


@pytest.mark.parametrize(
    "links",
    [
        {"/releases/1.0/": "1.0", "/releases/1.1/": "1.1", "/releases/2.0/": "2.0"},
        {"/releases/1.0/notes": "1.0", "/releases/1.1/notes": "1.1", "/releases/2.0/notes": "2.0"},
        {"/it/": "IT", "/hr/": "HR", "/it/help": "Help", "/hr/help": "Help", "/de/help": "Germany"},
        {"/page/1/": "1", "/page/2/": "2", "/page/3/": "3", "/page/4/": "Next"},
        {"/list/1/date": "1", "/list/2/date": "2", "/list/1/name": "By name", "/list/1/": "All"},
        {"/dev/": "Developers", "/dev/intro": "Intro", "/intro": "Intro", "/main/": "Main"},
        {"/book/1.1/": "1.1 Loops", "/book/1.2/": "1.2 Lists", "/book/1.2/a": "Next"},
        {f"/engines/{v}/{p}": p or v for v in ("V6", "V8", "V12") for p in ("", "specs", "prices")},
        {f"/{part}/{p}": p or part for part in ("dev", "main") for p in ("", "intro", "faq")},
    ],
)
def test_names_that_only_look_like_editions(origin, settings, links):
    for path in ("/", *links):
        page(origin, path, links)
    for start in ("/", next(iter(links))):
        paths, site = crawl(origin, settings, start)
        assert {*paths} >= {*links}
        assert not site.warnings


def test_languages_are_no_editions_if_none_is_that_of_the_start_page(origin, settings):
    courses = {"/courses/fr/": "Français", "/courses/de/": "Deutsch"}
    for path in ("/", *courses):
        page(origin, path, courses)
    assert read(origin, settings, "/") == {"/", *courses}


def test_a_folder_carries_on_in_its_edition(origin, settings, tmp_path):
    manual(origin, VERSIONS)
    plainpage.mirror(origin.url + "/docs/intro", tmp_path, settings, limit=2)
    report = plainpage.mirror(
        origin.url + "/docs/intro", tmp_path, settings, limit=9, refresh=False
    )
    assert {file.stem for file in tmp_path.glob("docs/*")} == {*PAGES}
    assert [warning.code for warning in report.warnings] == ["OTHER_EDITIONS"]


def test_a_folder_loses_no_edition_unless_it_is_told_to(origin, settings, tmp_path):
    manual(origin, VERSIONS)
    url, recipe = origin.url + "/docs/intro", tmp_path / RECIPE
    plainpage.mirror(url, tmp_path, settings, all_editions=True)
    # As a release wrote it that had no such option.
    recipe.write_text(recipe.read_text().replace('"all_editions": true, ', ""))
    assert plainpage.mirror(url, tmp_path, settings).unchanged == 16
    recipe.unlink()
    assert plainpage.mirror(url, tmp_path, settings).unchanged == 16
    assert plainpage.mirror(url, tmp_path, settings, depth=9).unchanged == 16
    assert len(plainpage.mirror(url, tmp_path, settings, all_editions=False).removed) == 12


def test_no_evidence_rules_out_the_start_page():
    draw, names = random.Random(1), ["en", "fr", "v1", "1.2", "next", "docs", "a", "7", "x.de.html"]

    def url():
        return "https://a.test/" + "/".join(draw.choices(names, k=draw.randrange(4)))

    for _ in range(500):
        editions, start, links = Editions(()), url(), [url() for _ in range(12)]
        editions.start_at(start, links, draw.choice(["en", "fr", None]))
        for here in (start, url()):
            switches = {url(): draw.choice(["language", "version", "next"]) for _ in range(4)}
            editions.apply(editions.rules_from(here, "fr", links, switches, lambda _: False))
        assert not editions.other(start)
