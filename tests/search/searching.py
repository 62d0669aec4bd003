"""Running a search, and playing the provider that answers it."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import plainpage


def search(settings, query="tides", news=False, **arguments):
    async def run():
        async with plainpage.Client(
            plainpage.Settings(**{"searxng_url": None} | settings)
        ) as client:
            return await (client.news if news else client.search)(query, **arguments)

    return asyncio.run(run())


def asked(origin, index=0):
    return dict(parse_qsl(urlsplit(origin.paths[index]).query))


def answer(origin, path, body, status=200):
    origin.add(path, json.dumps(body), status, "application/json")


def ago(**age):
    return datetime.now(UTC) - timedelta(**age)


def results(*urls, **fields):
    return [{"url": url if "//" in url else f"https://{url}", **fields} for url in urls]


def serve(origin, path, reply):
    """`reply` makes the JSON from the request's parameters."""
    origin.handle(path, lambda handler: handler.send(json.dumps(reply(asked(origin, -1)))))


def urls(hits):
    return [hit.url.removeprefix("https://") for hit in hits]


MIXED = results(
    "a.test/1", "docs.A.test./2", "nota.test/3", "a.test.b.test/4", "b.test/a.test", "old.a.test/6"
)
