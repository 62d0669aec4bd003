"""The routes that need no key."""

import secrets
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, Literal

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from plainpage.model.errors import Code, Error
from plainpage.server import screenshots
from plainpage.server.core import Service
from plainpage.server.http.calls import Dialect, base_url, json_reply
from plainpage.server.http.fields import Described, about
from plainpage.server.http.replies import NestedFailure, nested
from plainpage.web.fetcher import user_agent
from plainpage.web.robots import AGENT_NAME

router = Dialect("free", NestedFailure, nested)
_STATIC = {file.name: file for file in (files("plainpage.server.http") / "static").iterdir()}
# By a file's suffix or whole name. The other pages are templates.
_ASSET_TYPES = {"js": "text/javascript", "css": "text/css", "sample.html": "text/html"}
# The result's frame inherits this policy and tightens it: it shows images only after a click.
_POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{}'; style-src 'self' 'unsafe-inline';"
    " connect-src 'self'; img-src http: https: data:; form-action 'none'; frame-ancestors 'none'"
)
_PRIVATE = {"Referrer-Policy": "no-referrer", "X-DNS-Prefetch-Control": "off"}


class Health(Described):
    status: Literal["ok", "degraded", "down"] = about(
        "With `degraded`, a part has failed, but the server still serves."
    )
    problems: dict[str, str] = about("What is wrong, by the name of the part.", {})


class Limits(Described):
    needs_key: bool = about("Whether callers must send a key.")
    render: str = about("When the browser is used: `never`, `auto` or `always`.")
    ocr: str = about("Whether scanned PDF pages are read: `never` or `auto`.")
    forwards_headers: bool = about("Whether your own headers are sent on to a site.")
    credits: dict[str, int] = about("The credits for a request, a crawled page and a cursor.")
    billed_errors: list[Code] = about("The error codes that cost a credit.")
    rate_limits: dict[str, dict[str, float]] = about(
        "Requests that a key may make and that a site may get, and the penalty in seconds."
    )
    fetch: dict[str, float | list[int]] = about(
        "Limits of a download: `timeout` and `cache_seconds` in seconds, `max_bytes`,"
        " `max_redirects`, `ports`, and `crawl_limit` in pages."
    )


def _page(name: str, /, **values: Any) -> Response:
    nonce, template = secrets.token_urlsafe(), Template(_STATIC[name].read_text("utf-8"))
    headers = _PRIVATE | {"Content-Security-Policy": _POLICY.format(nonce)}
    return HTMLResponse(template.substitute(values, nonce=nonce), headers=headers)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_model=Health)
async def health(request: Request) -> Response:
    """Whether this process can serve: 200 if it is ok or degraded, and 503 if it is down."""
    service: Service = request.state.service
    await service.store.records.check()
    parts = service.parts()
    problems = {part.name: part.problem for part in parts if part.problem}
    if not problems:
        return json_reply({"status": "ok"})
    if not (vital := next((part for part in parts if part.problem and part.is_vital), None)):
        return json_reply({"status": "degraded", "problems": problems})
    message = f"The service cannot work without its {vital.name}. {vital.problem}"
    error = request.state.error = Error(Code.SERVICE_UNAVAILABLE, message)
    body = {"status": "down", "problems": problems, **nested(error)}
    return JSONResponse(body, error.code.status, {"Retry-After": "2"})


@router.get("/limits", response_model=Limits)
async def limits(request: Request) -> Response:
    """Rates, prices and size limits."""
    service: Service = request.state.service
    settings, is_keyless = service.settings, await service.billing.is_keyless()
    fetch = ("timeout", "max_redirects", "max_bytes", "ports", "cache_seconds", "crawl_limit")
    per_key = {"per_second": settings.key_rate_second, "per_minute": settings.key_rate_minute}
    per_site = {"per_minute": settings.host_rate, "penalty_seconds": settings.host_penalty_seconds}
    reply = Limits.written(
        settings,
        needs_key=not is_keyless,
        forwards_headers=is_keyless or settings.forward_headers,
        credits={"per_request": 1, "per_crawled_page": 1, "per_cursor": 0},
        billed_errors=[code for code in Code if code.billed],
        rate_limits={"per_key": per_key, "per_domain": per_site},
        fetch={name: getattr(settings, name) for name in fetch},
    )
    return json_reply(reply)


@router.get("/docs/fetcher", response_class=HTMLResponse)
async def fetcher_policy(request: Request) -> Response:
    """For site owners: what we request, and how to block us."""
    settings = request.state.service.settings
    return _page(
        "fetcher.html",
        agent=escape(user_agent(settings)),
        name=AGENT_NAME,
        ports=", ".join(map(str, settings.ports)),
        timeout=f"{settings.timeout:g}",
        redirects=settings.max_redirects,
        size=f"{settings.max_bytes:,}",
        rate=f"{settings.host_rate:,}",
        contact=escape(settings.contact or "the operator of this service"),
        robots="It also obeys robots.txt for a URL that a user names." * settings.obey_robots,
        stopped="all but the request for robots.txt" if settings.obey_robots else "only crawls",
        browser=(
            "A page that needs JavaScript may be opened in a browser, which also loads its resources."
            if settings.render != "never"
            else "No scripts are run, and no images, styles or other resources are loaded."
        ),
    )


@router.get("/docs", response_class=HTMLResponse)
async def reference(request: Request) -> Response:
    """This reference."""
    from plainpage.server.http.reference.page import describe_api

    return _page("docs.html", api=describe_api(request.app.openapi(), base_url(request)))


@router.get("/", response_class=HTMLResponse)
async def playground() -> Response:
    """The playground."""
    return _page("playground.html")


@router.get("/screenshots/{name}", include_in_schema=False)
async def screenshot(name: str, request: Request) -> Response:
    service: Service = request.state.service
    image, media_type = await screenshots.find(service.pages.entries, service.store.records, name)
    return Response(image, media_type=media_type, headers={"Cache-Control": "no-store"})


@router.get("/static/{name}", include_in_schema=False)
async def asset(name: str) -> Response:
    media_type = _ASSET_TYPES.get(name) or _ASSET_TYPES.get(name.rpartition(".")[2])
    if not media_type or name not in _STATIC:
        raise Error(Code.NOT_FOUND, "There is no such file.")
    return Response(_STATIC[name].read_text("utf-8"), media_type=media_type)
