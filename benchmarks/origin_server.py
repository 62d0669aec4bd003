"""A quick origin for the benchmarks: python -m benchmarks.origin_server PORT [WCXB_FOLDER]"""

import asyncio
import gzip
import sys
from pathlib import Path

from aiohttp import web

from benchmarks.growth import SHAPES


def _word(number: int) -> str:
    return "".join(chr(97 + int(digit)) for digit in str(number))


def main() -> None:
    files = sorted(Path(sys.argv[2], "dev", "html").glob("*.gz")) if sys.argv[2:] else []
    pages = [gzip.decompress(file.read_bytes()) for file in files]
    huge = SHAPES["prose"](10_000_000).encode()

    async def corpus(request: web.Request) -> web.Response:
        page = pages[int(request.match_info["number"]) % len(pages)]
        return web.Response(body=page, content_type="text/html", charset="utf-8")

    async def slow(request: web.Request) -> web.Response:
        await asyncio.sleep(5)
        return web.Response(text="<p>At last.", content_type="text/html")

    async def large(request: web.Request) -> web.Response:
        return web.Response(body=huge, content_type="text/html")

    async def generated(request: web.Request) -> web.Response:
        """A tree of `size` pages, each with ten children."""
        size, number = (int(request.match_info[name]) for name in ("size", "number"))
        children = range(10 * number + 1, min(10 * number + 11, size))
        links = "".join(f"<li><a href='{child}'>Page {child}</a>" for child in (0, *children))
        text = (
            f"<p>This is the page called {_word(number)}, one of many on a generated site.</p>" * 20
        )
        return web.Response(
            text=f"<h1>Page {number}</h1>{text}<nav>{links}</nav>", content_type="text/html"
        )

    app = web.Application()
    routes = {
        "/page/{number}": corpus,
        "/slow": slow,
        "/large": large,
        "/site/{size}/{number}": generated,
    }
    app.add_routes([web.get(path, handler) for path, handler in routes.items()])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None)


if __name__ == "__main__":
    main()
