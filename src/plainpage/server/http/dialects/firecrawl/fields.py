"""Firecrawl's fields that we do not honour."""

from plainpage.server.http.fields import NO_MODEL, NO_PROXY, Unmet

_TOOLS = Unmet("this server has no catalogue of tools")
_PDF = {"type": "pdf"}

ANYWHERE = {
    "location": Unmet("every request is made from the server's own place"),
    "threatProtection": Unmet(
        "this server checks no URL against threat lists", ({}, {"mode": "off"}), is_refused=True
    ),
}
SCRAPE = ANYWHERE | {
    "mobile": Unmet("no phone is emulated"),
    "parsers": Unmet(
        "every PDF is read whole into Markdown, and OCR is the operator's choice",
        (["pdf"], [_PDF], [_PDF | {"mode": "auto"}]),
    ),
    "skipTlsVerification": Unmet("certificates are always checked"),
    "removeBase64Images": Unmet("images in data URLs are always left out", (True,)),
    "blockAds": Unmet("onlyMainContent decides whether advertisements stay", (True,)),
    "proxy": Unmet(NO_PROXY, ("basic", "auto")),
    "useMock": Unmet("this server has no mock pages"),
    "minAge": Unmet("only maxAge limits the age of a cached page"),
    "profile": Unmet("every page gets a fresh browser"),
    "domainTools": _TOOLS,
    "redactPII": Unmet("this server cannot find personal data", (False,), is_refused=True),
    "checkPromptInjection": Unmet(NO_MODEL, is_refused=True),
}
BATCH = SCRAPE | {"appendToId": Unmet("these URLs are a new job with an id of its own")}
CRAWL = ANYWHERE | {
    "prompt": Unmet(NO_MODEL),
    "allowExternalLinks": Unmet("a crawl stays on its site"),
    "deduplicateSimilarURLs": Unmet("a copy of a page is always skipped", (True,)),
    "ignoreRobotsTxt": Unmet("robots.txt is always obeyed"),
    "robotsUserAgent": Unmet("robots.txt is read for this server's own user agent"),
}
SEARCH = ANYWHERE | {
    "location": Unmet("only country says where to search from"),
    "categories": Unmet("the provider has none, but includeDomains narrows a search"),
    "domainTools": _TOOLS,
    "lockdown": Unmet(
        "a search has to ask a provider, but scrapeOptions.lockdown holds for its pages",
        is_refused=True,
    ),
    "enterprise": Unmet(
        "only anon can be promised, since the search provider may keep the query",
        ([], ["default"], ["anon"]),
        is_refused=True,
    ),
}
SOURCE = dict.fromkeys(["tbs", "location"], Unmet("a source takes no options of its own"))
JOB_HEADERS = {"X-Idempotency-Key": Unmet("every request starts a new job")}
SITE_HEADERS = {"User-Agent": Unmet("this server always gives its own name")}
