"""The crawler's way to pages in the service: through the key's cache and the host's limit."""

from dataclasses import dataclass, replace

from plainpage.crawl.plan import BeforeRequest, Fingerprint, Read
from plainpage.net.fetcher import Terms
from plainpage.options import Options
from plainpage.page import Download
from plainpage.service.downloads import Access
from plainpage.service.pages import Pages
from plainpage.service.tasks import Reading, Wanted
from plainpage.urls import Target


@dataclass(frozen=True, slots=True)
class CachedReader:
    pages: Pages
    wanted: Wanted
    access: Access

    async def read(self, target: Target, before_request: BeforeRequest | None) -> Read[Reading]:
        wanted = replace(self.wanted, extras=(*self.wanted.extras, "links", "fingerprint"))
        access = replace(
            self.access, terms=replace(self.access.terms, before_request=before_request)
        )
        reading = await self.pages.read(target, wanted, access)
        fields = reading.fields
        links = fields["links"] if "links" in self.wanted.extras else fields.pop("links")
        fingerprint = Fingerprint(*fields.pop("fingerprint"))
        return Read(reading, fields["final_url"], [link["url"] for link in links], fingerprint)

    async def download(self, target: Target, before_request: BeforeRequest) -> Download:
        access = Access(
            self.access.key_id, Terms(before_request=before_request), self.access.max_age
        )
        return (await self.pages.downloads.get(target, access)).download

    def without_options(self) -> "CachedReader":
        return replace(self, wanted=Wanted(Options(render=self.wanted.options.render)))
