"""A batch of URLs."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from plainpage.concurrency.resources import allow_many_connections
from plainpage.engine.batch.run import Event, Input, Run, Work, concurrently
from plainpage.engine.batch.tasks import Output, output_of, skipped
from plainpage.engine.core import Engine
from plainpage.engine.crawl.plan import PATIENCE_SECONDS, checked_delay
from plainpage.engine.crawl.sign_in import is_sign_in_page
from plainpage.engine.folder.contents import stem_of
from plainpage.engine.folder.folder import Entry, Folder
from plainpage.engine.folder.judging import Answers, Verdicts
from plainpage.engine.folder.recipe import check_headers, names_of
from plainpage.engine.pipeline import Unchanged, permit
from plainpage.engine.trail import is_signed_in
from plainpage.model.errors import Code, Error
from plainpage.model.options import invalid
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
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
        self._answers = Answers()
        self._judged: dict[str, Entry] = {}
        """The files of the pages that have changed, and of a few that have not."""
        self._waiting: list[tuple[Input, Entry]] = []
        """The changes, until all are in."""

    async def fetch(self, lines: Iterable[str]) -> None:
        """Blank lines are passed over, but count when an error gives a line's number."""
        run = self._run
        async with self._engine:
            await self._list(lines)
            allow_many_connections()
            # Each site has a queue of its own, so a slow one holds up only itself.
            await concurrently(_SITES_AT_ONCE, map(self._fetch_site, run.listing.batches()))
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
                if run.listing.add(target.url, site_of(target), line) > 1:
                    raise skipped("It is listed twice.")
            except Error as error:
                error.message += f" (line {number:,})"
                await run.refuse(Input(line), error)
                continue
            self._request = self._request.at(target)
            if (headers := self._request.headers) and not headers.covers(target.url):
                origins = f"{headers.origin} and {target.origin}"
                raise invalid("headers", f"go to one origin only, and the list has {origins}")
        run.total = total

    def _fetch_site(self, site: str) -> Work:
        lines = self._run.listing.sources(site, "rowid")
        return concurrently(self._engine.settings.crawl_concurrency, map(self._settle, lines))

    async def _settle(self, line: str) -> None:
        run, url = self._run, parse_target(line).url
        item = Input(line, url, url, stem_of(url))
        async with run.settling(item) as before:
            output, new = await self._read(item, old := run.entry(item))
            if run.folder and new:
                if before:
                    await before.wait()
                self._take(run.folder, item, old, new)
            is_known = old and old.data and (not new or new.edition == old.edition)
            await run.tell(Event("done earlier", item) if is_known else Event("read", item, output))

    async def _read(self, item: Input, old: Entry | None) -> tuple[Output | None, Entry | None]:
        """The page if it was converted, and the file that it would make if the site was asked."""
        run, folder, stamp = self._run, self._run.folder, self._run.job.stamp(item.source)
        request = replace(self._request, url=item.key)
        header_names = names_of(request.headers)
        if folder and old and old.data:
            check_headers(old.header_names, header_names, "It")
            if folder.records.note("done", old.key) == stamp and folder.is_current(old):
                return None, None  # a run that was interrupted has just read it
        if folder and is_signed_in(request):
            request = replace(request, extras=("trail", "controls"))
        converted_by = f"{request.result_key} {request.options.render} {stamp}"
        previous = old.version_for(converted_by) if old else None
        result = await self._pacer.fetch(partial(self._engine.read, request, previous))
        if isinstance(result, Unchanged):
            return None, old and replace(old, version=result.version, header_names=header_names)
        if result.trail and is_sign_in_page(result.trail):
            message = "The site answered with a page for signing in, in spite of your headers."
            raise Error(Code.UPSTREAM_BLOCKED, message)
        assert result.page  # only a server's converters keep it back
        output = await run.pool.run(partial(output_of, result.page, item.source, run.job))
        if not (folder and output.contents):
            return output, None
        new = folder.entry_for(result, output.contents, converted_by, old)
        return output, replace(new, header_names=header_names)

    def _take(self, folder: Folder, item: Input, old: Entry | None, new: Entry) -> None:
        """A change waits until all can be judged."""
        is_changed = old and old.is_changed_in(new)
        if old and (is_changed or len(self._judged) < _UNCHANGED_COMPARED):
            # A redirect is judged only if it is new, and brings other text.
            moved_to = new.url if is_changed and new.url != old.url else None
            self._judged[item.key] = old
            self._answers.note_page(item.key, moved_to or item.key, new)
        if is_changed:
            self._waiting.append((item, new))
        else:
            self._write(folder, item, new)

    def _write(self, folder: Folder, item: Input, new: Entry) -> None:
        self._run.write(folder, item, new)
        stamp = self._run.job.stamp(item.source)
        folder.records.set_note("done", item.key + self._run.suffix, stamp)

    async def _judge(self, folder: Folder) -> None:
        run, files = self._run, self._judged
        held = Verdicts(files, self._answers, files.get, folder.text_of, self._trusts).held
        for item, new in self._waiting:
            if item.key in held:
                folder.held[item.key + run.suffix] = held[item.key]
            else:
                async with run.settling(item):
                    self._write(folder, item, new)
        run.held = len(folder.held)


def target_of(line: str) -> Target:
    if re.search("[\udc80-\udcff]", line):
        raise Error(Code.INVALID_URL, "The line is not UTF-8. Save the list as UTF-8.")
    # A column's heading, such as "url", would otherwise be taken for a host.
    if not _HAS_A_HOST.match(line):
        raise Error(Code.INVALID_URL, "The line is not a URL. A comment starts with #.")
    if "\t" in line or _SECOND_URL.search(line.partition("?")[0]) or " http" in line:
        raise Error(Code.INVALID_URL, "The line holds more than a URL. Put one on each line.")
    return parse_target(line)
