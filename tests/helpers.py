import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

import plainpage

GFM = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])


@contextmanager
def fails(code, saying=""):
    with pytest.raises(plainpage.Error) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert saying in str(caught.value)


def markdown(html, url="https://example.com/a/", **options):
    """The whole of a fragment, so that these tests do not depend on the model."""
    return plainpage.convert(html, url, main=False, **options).markdown


def rendered(text):
    return LexborHTMLParser("<body>" + GFM.render(text)).body


def run_cli(*arguments, stdin=None, **variables):
    return subprocess.run(
        [sys.executable, "-m", "plainpage", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {name: str(value) for name, value in variables.items()},
        timeout=120,
    )
