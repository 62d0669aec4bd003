"""The steps of a folder's crawl, one line of JSON each, from which a later run carries on."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Step
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.request import Request

JOURNAL = ".plainpage-crawl.jsonl"
# What holds for a journal that is older than an option.
_UNSAID = asdict(Options()) | {"chunk_size": None}


class Journal:
    def __init__(self, root: Path, plan: Plan, request: Request) -> None:
        self.path = root / JOURNAL
        # A higher limit or another pace carries on; anything else would mix two crawls.
        asked = asdict(plan) | asdict(request.options) | {"chunk_size": request.chunk_size}
        self._header = json.loads(
            json.dumps({k: v for k, v in asked.items() if k not in ("limit", "delay")})
        )

    def steps(self) -> Iterator[tuple[Step, str]]:
        """Each with the path of its file, if it has one."""
        if not self.path.exists():
            return
        with self.path.open("r+b") as lines:
            whole = 0
            for line in lines:
                if not line.endswith(b"\n"):
                    lines.truncate(whole)  # the run was killed in the middle of this line
                    break
                try:
                    record = json.loads(line)
                    file = record.pop("file", "")
                    step = Step(**record) if whole else None
                except (ValueError, TypeError, AttributeError):
                    message = f"{self.path} is damaged. Delete it to start again."
                    raise Error(Code.FILE_ERROR, message) from None
                if step:
                    yield step, file
                else:
                    self._check_same_crawl(record)
                whole += len(line)

    def _check_same_crawl(self, header: dict[str, object]) -> None:
        header = _UNSAID | header
        if changed := [name for name in header if header[name] != self._header.get(name)]:
            other = f"a crawl with another URL or other options ({', '.join(changed)})"
            advice = f"Use another folder, or delete {JOURNAL} in it."
            raise Error(Code.FILE_ERROR, f"{self.path.parent} holds {other}. {advice}")

    def append(self, step: Step, file: str) -> None:
        with self.path.open("ab") as lines:
            lines.write(self.encode([(step, file)], has_header=not lines.tell()))

    def encode(self, steps: Iterable[tuple[Step, str]], *, has_header: bool = True) -> bytes:
        lines = [json.dumps(self._header)] if has_header else []
        lines += [
            json.dumps(asdict(step) | ({"file": file} if file else {})) for step, file in steps
        ]
        return "".join(f"{line}\n" for line in lines).encode()
