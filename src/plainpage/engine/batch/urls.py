"""A batch of URLs."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from plainpage.concurrency.resources import allow_many_connections
from plainpage.engine.batch.run import Event, Input, Run, Work, at_once
from plainpage.engine.batch.skipping import skipped
from plainpage.engine.batch.tasks import Output, output_of
from plainpage.engine.core import Engine
from plainpage.engine.crawl.plan import PATIENCE_SECONDS, checked_delay
from plainpage.engine.crawl.sign_in import is_sign_in_page
from plainpage.engine.folder.contents import Contents
from plainpage.engine.folder.folder import Entry, Folder
from plainpage.engine.folder.judging import Answer, Read, Redirect, judge
from plainpage.engine.folder.names import stem_of
from plainpage.engine.folder.recipe import check_headers, names_of
from plainpage.engine.folder.replies import Replies, Reply, Write, is_changed_by_site
from plainpage.engine.pipeline import permit
from plainpage.engine.trail import is_signed_in
from plainpage.model.errors import Code, Error
from plainpage.model.options import invalid
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.page import Page
from plainpage.web.pacing import Pacer, site_of

_SITES_AT_ONCE = 32
_UNCHANGED_COMPARED = 50
_HAS_A_HOST = re.compile(r"https?:|[^/\s]*(?:\w[.:]\w|\]:?)|localhost\b", re.I)
_SECOND_URL = re.compile(r"[\s,;]https?://", re.I)


class Urls:
    def __init__(
        self, run: Run, request: Request, settings: Settings, delay: float, *, trusts: bool
    ) -> None:
        self._run, self._trusts = run, trusts
        self._engine = Engine(settings, convert=run.pool.convert)
        self._request = permit(replace(request, is_background=True), settings)
        interval = max(checked_delay(delay), 60 / settings.host_rate)
        self._pacer = Pacer(interval, PATIENCE_SECONDS, gives_up_on_sites=True)
        self._waiting: dict[str, tuple[Input, Entry, Reply]] = {}
        """The pages that have changed, until all are in, and a few that have not."""

    async def fetch(self, lines: Iterable[str]) -> None:
        """Blank lines are passed over, but count when an error gives a line's number."""
        run = self._run
        try:
            await self._list(lines)
            allow_many_connections()
            # Each site has a queue of its own, so a slow one holds up only itself.
            await at_once(_SITES_AT_ONCE, map(self._fetch_site, run.listing.batches()))
        finally:
            await self._engine.close()
        if run.folder:
            await self._judge(run.folder)
            run.folder.records.clear_notes("done")

    async def _list(self, lines: Iterable[str]) -> None:
        run, total = self._run, 0
        for number, line in enumerate(lines, 1):
            if not (line := str(line).strip()):
                continue
            total += 1
            try:
                target = target_of(line)
                if run.listing.times_met(target.url) > 1:
                    raise skipped("It is listed twice.")
            except Error as error:
                error.message += f" (line {number:,})"
                await run.refuse(Input(line), error)
                continue
            self._request = self._request.at(target)
            if (headers := self._request.headers) and not headers.covers(target.url):
                origins = f"{headers.origin} and {target.origin}"
                raise invalid("headers", f"go to one origin only, and the list has {origins}")
            run.listing.add(site_of(target), line)
        run.total = total

    def _fetch_site(self, site: str) -> Work:
        lines = self._run.listing.sources(site)
        return at_once(self._engine.settings.crawl_concurrency, map(self._settle, lines))

    async def _settle(self, line: str) -> None:
        run, target = self._run, parse_target(line)
        item = Input(line, target.url, target.url, stem_of(target.url))
        request, outputs = self._request.at(target), list[Output]()

        async def write(page: Page, _: str = "") -> Contents:
            outputs.append(await run.pool.run(partial(output_of, page, line, run.job)))
            return outputs[0].contents or Contents(b"", "")

        async with run.settling(item) as before:
            is_news = True
            if not run.folder:
                page = (await self._pacer.fetch(partial(self._engine.fetch, request))).page
                assert page  # only a server's converters keep it back
                await write(page)
            elif reply := await self._ask(run.folder, item, request, write):
                if before:
                    await before.wait()
                is_news = self._take(run.folder, item, reply)
            else:
                is_news = False
            await run.tell(
                Event("read", item, next(iter(outputs), None))
                if is_news
                else Event("done earlier", item)
            )

    def _replies(self, folder: Folder) -> Replies:
        return Replies(folder, self._engine, self._run.suffix, f"reply{self._run.suffix}")

    async def _ask(
        self, folder: Folder, item: Input, request: Request, write: Write
    ) -> Reply | None:
        """None if a run that was interrupted has already read it."""
        old, stamp = self._run.entry(item), self._run.job.stamp(item.source)
        if old and old.data:
            check_headers(old.header_names, names_of(request.headers), "It")
            if folder.records.note("done", old.key) == stamp and folder.is_current(old):
                return None
        request = replace(request, extras=("trail", "controls") if is_signed_in(request) else ())
        ask = partial(self._replies(folder).ask, request, write, stamp)
        reply, result = await self._pacer.fetch(ask)
        if result and result.trail and is_sign_in_page(result.trail):
            message = "The site answered with a page for signing in, in spite of your headers."
            raise Error(Code.UPSTREAM_BLOCKED, message)
        return reply._replace(entry=replace(reply.entry, header_names=names_of(request.headers)))

    def _take(self, folder: Folder, item: Input, reply: Reply) -> bool:
        """Whether the page is new or has changed. A change waits until all can be judged."""
        old = self._run.entry(item)
        is_changed = bool(old and is_changed_by_site(old, reply.entry))
        if old and (is_changed or len(self._waiting) < _UNCHANGED_COMPARED):
            self._waiting[item.key] = item, old, reply
        if not is_changed:
            self._write(folder, item, reply)
        return not (old and old.data and old.edition == reply.entry.edition)

    def _write(self, folder: Folder, item: Input, reply: Reply) -> None:
        self._run.write(item, reply.entry)
        self._replies(folder).store(item.key, reply)
        stamp = self._run.job.stamp(item.source)
        folder.records.set_note("done", item.key + self._run.suffix, stamp)

    async def _judge(self, folder: Folder) -> None:
        answers: dict[str, Answer] = {}
        new: dict[str, Entry] = {}
        for url, (_, old, reply) in self._waiting.items():
            page, is_changed = reply.entry, is_changed_by_site(old, reply.entry)
            new[url] = new[page.url or url] = page
            answers[url] = Read(page.edition, is_changed)
            if is_changed and page.url not in (url, old.url):
                answers[url] = Redirect(
                    page.url or url, bool(reply.version and reply.version.has_moved)
                )
        text_of = self._replies(folder).text_of
        old_text, new_text = lambda u: text_of(self._waiting[u][1]), lambda u: text_of(new[u])
        held = judge(answers, answers, old_text, new_text, trusts=self._trusts).held
        for url, (item, old, reply) in self._waiting.items():
            if url in held:
                self._run.keep(old, held[url])
                self._run.held += 1
            elif is_changed_by_site(old, reply.entry):
                async with self._run.settling(item):
                    self._write(folder, item, reply)


def target_of(line: str) -> Target:
    if re.search("[\udc80-\udcff]", line):
        raise Error(Code.INVALID_URL, "The line is not UTF-8. Save the list as UTF-8.")
    # A column's heading, such as "url", would otherwise be taken for a host.
    if not _HAS_A_HOST.match(line):
        raise Error(Code.INVALID_URL, "The line is not a URL. A comment starts with #.")
    if "\t" in line or _SECOND_URL.search(line.partition("?")[0]) or " http" in line:
        raise Error(Code.INVALID_URL, "The line holds more than a URL. Put one on each line.")
    return parse_target(line)
