"""Inputs for the bulk commands, and ways to read what they gave."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import contextmanager

from tests.origin import article


def save(folder, files):
    """Each value is a page's title, or a file's bytes."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(article(content).encode() if type(content) is str else content)


def written(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def resave(folder, line_end=b"\r\n", mark=b"\xef\xbb\xbf"):
    """Save each text file again, as git or an editor on Windows may."""
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix != ".db":
            lines = path.read_bytes().replace(b"\r\n", b"\n")
            path.write_bytes(mark + lines.replace(b"\n", line_end))


def headlines(folder):
    found = {name: text.partition("\n# ")[2] for name, text in written(folder).items()}
    return {name: text.partition("\n")[0] for name, text in found.items()}


def lines(result, key="source"):
    return {row[key]: row for row in map(json.loads, result.stdout.splitlines())}


def summary(result):
    return result.returncode, result.stderr.splitlines()[-1]


@contextmanager
def started(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **variables):
    command = [sys.executable, "-m", "plainpage", *map(str, arguments)]
    env = os.environ | variables
    with subprocess.Popen(command, stdout=stdout, stderr=stderr, env=env, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def record(url, block, kind="response", **fields):
    fields = {"WARC_Type": kind, "WARC_Target_URI": url, "Content_Length": len(block), **fields}
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    return f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n"


def reply(body, status="200 OK", content_type="text/html", **fields):
    fields = {"Content_Type": content_type, **fields}
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    body = article(body).encode() if isinstance(body, str) else body
    return f"HTTP/1.1 {status}\r\n{head}\r\n".encode() + body


def zipped(records):
    return b"".join(map(gzip.compress, records))
