"""A crawl keeps to the version and the language of its start page."""

import asyncio
import random

import pytest

import plainpage
from plainpage.engine.crawl.editions import Editions
from plainpage.engine.crawl.plan import crawl_plan
from plainpage.engine.result import Result
from plainpage.engine.trail import Trail
from tests.crawling import RECIPE, crawl
from tests.origin import PROSE, article, linking

PAGES = ("intro", "install", "usage", "faq")


def words(topic):
    draw = random.Random(topic)
    return " ".join(draw.choices(PROSE.split(), k=120))


def page(origin, path, links, lang="en", head="", text=""):
    """`links` maps each address to its words."""
    anchors = "".join(f'<a href="{href}">{text}</a> ' for href, text in links.items())
    html = linking(path).replace("<nav>", f"<p>{text}</p><nav>{anchors}")
    origin.add(path, html.replace("lang=en", f"lang={lang}").replace("</head>", f"{head}</head>"))


def manual(origin, editions, address="/docs{}/{}", languages=None, is_alike=True, pages=PAGES):
    """`editions` maps the name in each one's addresses to the words of the links that switch to it."""
    for name in editions:
        for own in pages:
            links = {address.format(other, own): text for other, text in editions.items() if text}
            links |= {address.format(name, other): other for other in pages if other != own}
            lang, text = (languages or {}).get(name, "en"), words(own if is_alike else name + own)
            page(origin, address.format(name, own), links, lang, text=text)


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
        ({"-latest": "latest", "-1.2": "1.2", "-v1": "v1"}, "/docs{}/{}"),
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


@pytest.mark.parametrize("is_alike", [True, False])
@pytest.mark.parametrize(
    "names", [("/v6", "/v8"), ("-1.2", "-2.0"), ("", "_1.2"), ("/2.0", "/dev")]
)
@pytest.mark.parametrize("is_labelled", [True, False])
def test_versions_are_sections_whose_pages_are_alike(
    origin, settings, names, is_alike, is_labelled
):
    labels = {name: f"Model {name[1:]}" * is_labelled for name in names}
    manual(origin, labels, is_alike=is_alike)
    page(origin, "/", {link: "Read" for name in names for link in sorted(pages_of(name))})
    paths, site = crawl(origin, settings)
    sections = [name for name in names if pages_of(name) <= {*paths}]
    assert len(sections) == (1 if is_alike else 2) and len(paths) == 1 + 4 * len(sections)
    assert [warning.code for warning in site.warnings] == ["OTHER_EDITIONS"] * is_alike
    assert len(origin.paths) <= len(paths) + 7


@pytest.mark.parametrize(
    "editions",
    [
        {"/1.0": "1.0", "/2.0": "2.0"},
        {"": "3.x", "/2.x": "2.x (old)", "/1.x": "Version 1.x"},
        {"/v1": "v1", "/v2": "v2"},
        {f"-1.{minor}": f"v1.{minor}" for minor in range(0, 12, 4)},
    ],
)
def test_a_switcher_of_numbers_tells_versions_that_were_rewritten(origin, settings, editions):
    manual(origin, editions, is_alike=False)
    for name in editions:
        paths, site = crawl(origin, settings, f"/docs{name}/intro")
        assert {*paths} == pages_of(name)
        assert [warning.code for warning in site.warnings] == ["OTHER_EDITIONS"]


MANY_PAGES = (*PAGES, "types", "queries", "indexes", "backup", "roles", "triggers")


@pytest.mark.parametrize("address", ["/docs{}/{}", "/manual/en{}/{}.html"])
def test_whole_numbers_name_the_versions_of_a_manual(origin, settings, address):
    manual(origin, {"/14": "14", "/15": "15", "/16": "16"}, address, pages=MANY_PAGES)
    for name in ("/15", "/16"):
        paths, site = crawl(origin, settings, address.format(name, "intro"))
        assert {*paths} == {address.format(name, own) for own in MANY_PAGES}
        assert [warning.code for warning in site.warnings] == ["OTHER_EDITIONS"]


@pytest.mark.parametrize(
    ("address", "pages", "is_alike"),
    [
        ("/docs{}/{}", MANY_PAGES, False),  # chapters
        ("/docs{}/{}", PAGES, True),  # documents, each with the same tabs
        ("/shops{}/{}", MANY_PAGES, True),
        ("/docs/page{}/{}", MANY_PAGES, True),
        ("/docs/2023{}/{}", MANY_PAGES, True),
    ],
)
def test_other_whole_numbers_name_no_versions(origin, settings, address, pages, is_alike):
    manual(origin, {"/11": "11", "/12": "Version 12"}, address, is_alike=is_alike, pages=pages)
    paths, site = crawl(origin, settings, address.format("/11", "intro"))
    assert len(paths) == 2 * len(pages) and not site.warnings


def test_a_switcher_may_lead_to_front_pages_and_a_canonical_link_counts_too(origin, settings):
    manual(origin, {"/1.0": "", "/2.0": ""}, is_alike=False)
    page(origin, "/docs/2.0/", dict.fromkeys(pages_of("/2.0"), "Read"))
    own, start = dict.fromkeys(pages_of("/1.0"), "Read"), "/docs/1.0/intro"
    page(origin, start, own | {"/docs/2.0/": "2.0"})
    assert read(origin, settings, start) == pages_of("/1.0")
    page(origin, start, own | {"/docs/2.0/": "New"}, head="<link rel=canonical href=../2.0/intro>")
    assert read(origin, settings, start) == pages_of("/1.0")


def test_engines_are_no_versions_though_each_page_links_to_its_twin(origin, settings):
    manual(origin, {"/v6": "V6", "/v8": "V8"}, is_alike=False)
    assert read(origin, settings, "/docs/v6/intro") == pages_of("/v6") | pages_of("/v8")


def test_pages_that_both_versions_have_are_compared_also_without_spaces(origin, settings):
    gone = [f"/docs/v2/{name}" for name in ("a", "b", "c")]
    for path in (*gone, *pages_of("/v2"), *pages_of("/v3")):
        text = "".join(map(chr, random.Random(path[9:]).choices(range(0x4E00, 0x5000), k=200)))
        page(origin, path, {}, text=text)
    page(origin, "/docs/v3/", dict.fromkeys([*gone, *pages_of("/v2"), *pages_of("/v3")], "Read"))
    assert read(origin, settings, "/docs/v3/") == {"/docs/v3/", *pages_of("/v3")}


def test_what_a_comparison_showed_holds_when_a_folder_carries_on(origin, settings, tmp_path):
    manual(origin, {"/v6": "Old", "/v8": "New"})
    page(origin, "/docs/v8/", dict.fromkeys(sorted(pages_of("/v6") | pages_of("/v8")), "Read"))
    url = origin.url + "/docs/v8/"
    assert len(plainpage.mirror(url, tmp_path, settings, limit=2).added) == 2
    origin.requests.clear()
    plainpage.mirror(url, tmp_path, settings, limit=9, refresh=False)
    assert not pages_of("/v6") & {*origin.paths}
    report = plainpage.mirror(url, tmp_path, settings)
    assert len([*tmp_path.rglob("*.md")]) == 5 and not (report.removed or report.kept)


def test_pages_of_a_few_words_are_not_alike(origin, settings):
    paths = sorted(pages_of("/v6") | pages_of("/v8"))
    for path in paths:
        origin.add(path, article(path[9:], f"<p>Pictures for {path[9:]}</p><img src={path}.png>"))
    page(origin, "/", dict.fromkeys(paths, "Read"))
    assert read(origin, settings, "/") == {"/", *paths}


@pytest.mark.parametrize(
    ("small", "requests"), [({"limit": 1}, 1), ({"depth": 0}, 1), ({"limit": 3}, 10)]
)
def test_a_small_crawl_compares_few_pages(origin, settings, small, requests):
    names = ["/v4", "/v6", "/v8", "/v10"]
    manual(origin, dict.fromkeys(names, ""), is_alike=False)
    page(origin, "/", {link: "Read" for name in names for link in pages_of(name)})
    crawl(origin, settings, **small)
    assert len(origin.paths) == requests


def test_no_twin_of_a_link_that_acts_is_read_with_the_headers(origin, settings):
    acting = "".join(f"<a href=/app/v6/{own} data-method=post>Go</a>" for own in PAGES)
    origin.add("/app/v8/", article(body=f"<p>{PROSE}</p>{acting}"))
    crawl(origin, settings, "/app/v8/", headers={"Cookie": "session=1"})
    assert {*origin.paths} <= {"/app/v8/", "/robots.txt"}


def test_the_first_page_of_another_version_gives_it_away(origin, settings, tmp_path):
    manual(origin, {"-1.1": "Old", "-1.2": "This", "-1.3": "New"})
    report = plainpage.mirror(origin.url + "/docs-1.2/intro", tmp_path, settings)
    assert {file.parent.name for file in tmp_path.rglob("*.md")} == {"docs-1.2"}
    assert len(report.added) == 4 and "/docs-1.1/, /docs-1.3/" in report.warnings[0]


def test_a_switcher_needs_no_likeness_but_tells_no_part_of_the_manual(origin, settings):
    manual(origin, {"/1.0": "1.0", "/next": "Next", "": "2.0", "/dev": "Dev"}, is_alike=False)
    links = [*pages_of("/1.0"), *pages_of(""), "/docs/next/intro", "/docs/dev/intro"]
    page(origin, "/docs/1.0/intro", dict.fromkeys(links, "Read"))
    assert read(origin, settings, "/docs/1.0/intro") == pages_of("/1.0") | pages_of("/dev")


def test_no_page_is_compared_that_the_crawl_may_not_read(origin, settings):
    manual(origin, {"/v1": "Old", "/v2": "New"})
    page(origin, "/", dict.fromkeys(sorted(pages_of("/v1") | pages_of("/v2")), "Read"))
    assert read(origin, settings, "/", exclude_paths="v1") == {"/", *pages_of("/v2")}
    origin.add("/robots.txt", "User-agent: *\nDisallow: /docs/v1")
    assert read(origin, settings, "/") == {"/", *pages_of("/v2")}
    assert not pages_of("/v1") & {*origin.paths}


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

    async def alike(url):
        content = words(url.rpartition("/")[2])
        return Result(content=content, content_type="", words=0, reading_time_min=0, source_bytes=0)

    async def run():
        editions = Editions(crawl_plan(start := url()), lambda _: False, alike)
        links = [url() for _ in range(draw.choice([12, 200]))]
        await editions.start_at(start, links, draw.choice(["en", "fr", None]))
        for here in (start, url()):
            switches = {url(): draw.choice(["language", "version", "translation"]) for _ in "abcd"}
            trail = Trail(here, links, "", "", lang="fr", switches=switches)
            await editions.learn(trail, [])
        assert not editions.other(start)

    for _ in range(500):
        asyncio.run(run())
