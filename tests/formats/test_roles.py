"""The vocabulary of roles."""

import random

import pytest

from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.scan import scan_page
from plainpage.model.options import Options


@pytest.mark.parametrize(
    ("names", "role", "expected"),
    [
        ("topNav", Role.MENU, True),
        ("site_nav-2", Role.MENU, True),
        ("unavailable", Role.MENU, False),
        ("comment-list", Role.COMMENTS, True),
        ("commentary", Role.COMMENTS, False),
        ("ad-slot", Role.ADVERT, True),
        ("download", Role.ADVERT, False),
    ],
)
def test_a_name_gives_a_role(names, role, expected):
    assert says(names, role) == expected


def test_a_wrapper_of_the_headline_has_no_role():
    html = "<body class=has-menu><div class=with-sidebar><h1>A</h1><p>b<aside>c</aside></div>"
    scan = scan_page(html, None, Options())
    boxes = scan.roles.boxes(Role.SIDEBAR, Role.MENU)
    assert [scan.layout.box_tags[box] for box in boxes] == ["aside"]


def test_searching_all_boxes_agrees_with_asking_each():
    chance = random.Random(1)
    names = ["nav", "é", "ad", "Footer_2", "x", "", "İ", "share", "date", "toc", "图"]
    for _ in range(30):
        classes = (" ".join(chance.sample(names, chance.randrange(3))) for _ in range(20))
        scan = scan_page("".join(f'<div class="{c}">a</div>' for c in classes), None, Options())
        every = range(len(scan.layout.box_tags))
        for role in Role:
            assert scan.roles.boxes(role) == [box for box in every if scan.roles.has(box, role)]
