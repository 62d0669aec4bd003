"""Pages that hold data: a table, a product, a thread and a listing."""

import json

from tests.origin import PROSE, article

TABLE = (
    "<h2>Fees</h2><table><caption>By berth</caption><tr><th>Berth<th>Change"
    "<tr><td>10<sup>3</sup><td>-5.5<tr><td>=SUM(A1)<td>@a</table>"
)
TOPICS = ("ropes", "anchors", "charts", "winches", "fenders", "buoys", "oars", "sails", "masts")


def shop(stock="InStock"):
    offer = {"@type": "Offer", "price": "2.35", "priceCurrency": "GBP", "availability": stock}
    data = json.dumps({"@type": "Product", "name": "Oats", "sku": "O-1", "offers": offer})
    body = f"<img src=/oats.jpg alt=Oats><p class=price><s>£3.00</s> £2.35</p><p>{PROSE}</p>{TABLE}"
    return article("Oats", body, f"<script type=application/ld+json>{data}</script>")


def post(number):
    name = ("ann", "bo", "cy")[number % 3]
    return (
        f"<div class=post id=post-{100 + number}><div class=byline><a href=/members/{name}>{name}</a></div>"
        f"<div class=when><time datetime=2024-03-0{number + 1}T10:00:00Z>{9 - number} days ago</time></div>"
        f"<div class=body><p>What about {TOPICS[number]}? {PROSE}</p></div></div>"
    )


def thread(numbers=range(4), pager=""):
    return article("Moorings", "".join(map(post, numbers)) + pager)


def listing(numbers=range(4), pager=""):
    cards = "".join(
        f"<li class=card><a href=/p/{n}><img src=/{n}.jpg alt=''></a>"
        f"<h3><a href=/p/{n}>Second-hand {TOPICS[n]}</a></h3><p>Good {TOPICS[n]}, hardly ever used.</p>"
        f"<p class=price><del>€{n + 20},00</del> €{n + 10},50</p></li>"
        for n in numbers
    )
    return article("Chandlery", f"<ul>{cards}</ul>{pager}")


def series(origin, pages, path="/s"):
    """Serves each page, which is a function of its pager, with a link to the next."""
    for number, page in enumerate(pages, 1):
        pager = f"<nav><a href={path}?page={number + 1}>Next</a></nav>" * (number < len(pages))
        origin.add(path if number == 1 else f"{path}?page={number}", page(pager))
    return origin.url + path
