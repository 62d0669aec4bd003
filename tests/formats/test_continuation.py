"""The next page of the same text is named; the next text is not."""

import pytest

from plainpage import convert
from tests.origin import PROSE, article, long_article

SITE = "https://example.com"


def read(path, pager, **options):
    return convert(
        article().replace("</main>", f"<nav>{pager}</nav></main>"), SITE + path, **options
    )


@pytest.mark.parametrize(
    ("path", "href", "link"),
    [
        ("/mill/", "/mill/2/", "<link rel=next href={}>"),
        ("/landing-page/", "/landing-page/2/", "<link rel=next href={}>"),
        ("/mill/2/", "/mill/3/", "<a href=/mill/>1</a> 2 <a href={}>3</a>"),
        ("/mill", "/mill?page=2", "<a href={}>Next »</a>"),
        ("/mill?utm_source=a", "/mill?page=2", "<a href={}>›</a>"),
        ("/mill", "/mill?page=1", "<a href={}>2</a><a href=?page=2>3</a>"),
        ("/mill?page=4", "/mill?page=5", "<a href=?page=2>2</a><a href={}>5</a>"),
        ("/mill", "/mill?page=2", "<a href={}><svg></svg></a>"),
        ("/mill", "/list?c=7&o=24", "<a href={0}>2</a><a href={0}>▶</a>"),
        ("/mill?c=1", "/mill?c=1&size=9&start=9", "<a href={}>2</a>"),
        ("/", "/search?updated-max=2015", "<a href={}>Older posts</a>"),
        ("/mill/page/4/", "/mill/page/5/", "<a href=../3/>Nuair</a><a href={}>Roimhe</a>"),
        ("/mill.html", "/mill-2.html", "<a href={}>2</a>"),
        ("/mill.html", "/mill_2.html", "<a href={}>下一页</a>"),
        ("/mill", "/mill/seite-2", "<a href={}>Nächste Seite</a>"),
        ("/threads/mill.7/page-2", "/threads/mill.7/page-3", "<a href={}>Next</a>"),
        ("/thread-7-1-1.html", "/thread-7-2-1.html", "<a href={}>2</a>"),
        ("/index.php?/topic/7/", "/index.php?/topic/7/page/2/", "<a href={}>2</a>"),
        ("/t.php?t=7", "/t.php?t=7&sid=a&start=20", "<a href=?t=7&start=40>3</a><a href={}>2</a>"),
        (
            "/t.php?t=7&start=20",
            "/t.php?t=7&start=40",
            "<a href=?t=7&start=0>1</a><a href={}>3</a>",
        ),
    ],
)
def test_the_way_on_is_in_a_warning_and_in_the_content(path, href, link):
    page = read(path, link.format(href))
    assert page.next_url == SITE + href
    assert page.warnings == [f"The content continues on the next page: {SITE}{href}"]
    assert page.markdown.endswith(f"\n\n[Next page]({SITE}{href})")


@pytest.mark.parametrize(
    ("path", "pager"),
    [
        ("/mill/", "<a rel=next href=/bees/>Next</a>"),
        ("/mill/", "<a rel=next href=/mill-2/>Next post</a>"),
        ("/?p=7", "<a rel=next href=/?p=8>Next</a>"),
        ("/posts/7/", "<a rel=next href=/posts/8/>Next</a>"),
        ("/manual/chapter-1.html", "<a rel=next href=chapter-2.html>Next page</a>"),
        ("/mill?page=3", "<a href=?page=2>2</a><a href=?page=3>Next</a>"),
        ("/mill", "<a href=?page=1>1</a><a href=?page=1>Next</a>"),
        ("/2016/01/", "<a href=/2016/01/02/>2</a>"),
        ("/", "<a href=?t=1&page=2>2</a><a href=?t=2&page=2>2</a>"),
        ("/t.php?t=7", "<a href=?t=8&page=2>2</a>"),
        ("/mill/", "<a rel=next href=https://example.org/mill/2/>2</a>"),
        ("/mill/", "<div class=comment-pager><a rel=next href=?page=2>2</a></div>"),
    ],
)
def test_another_text_is_no_continuation(path, pager):
    assert read(path, pager).warnings == []


def test_the_pager_of_teasers_under_an_article_is_not_its_own():
    teasers = f"<div>{f'<p><a href=/a>{PROSE}</a></p>' * 3}<p><a href=?page=2>2</a></p></div>"
    assert convert(long_article().replace("</main>", teasers), f"{SITE}/mill").warnings == []


@pytest.mark.parametrize("options", [{"link_urls": False}, {"main": False}])
def test_the_warning_stays_where_no_link_is_added(options):
    page = read("/mill/", "<link rel=next href=2/>", **options)
    assert page.warnings[0].endswith("/mill/2/") and "Next page" not in page.markdown


def test_without_an_address_a_relative_link_stays_relative():
    page = convert(article(head="<link rel=next href='?page=2'>"))
    assert page.markdown.endswith("[Next page](?page=2)")
