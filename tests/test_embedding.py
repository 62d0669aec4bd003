"""The library inside another program: forks, interrupts, and state that is not ours."""

import asyncio
import os
import signal
import subprocess
import sys

import plainpage
from plainpage.engine import conversion
from tests.helpers import fails
from tests.origin import long_article
from tests.server import wait_for

FORKING = """
import multiprocessing, sys, threading, plainpage
url, html = sys.argv[1], "<h2>Tides</h2><p>High water, twice a day.</p>" * 300

def read(_):
    part = plainpage.fetch(url, max=500)
    return plainpage.fetch(url, cursor=part.next_cursor).title

def convert_for_ever():
    while True:
        plainpage.convert(html, max=500).markdown

read(0)
threading.Thread(target=convert_for_ever, daemon=True).start()
with multiprocessing.get_context("fork").Pool(3, maxtasksperchild=1) as pool:
    print(*pool.map(read, range(9), chunksize=1))
"""

WATCHING = """
import asyncio, gc, logging, os, signal, sys, warnings, plainpage

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), dict(os.environ), handlers,
            sys.getrecursionlimit(), list(logging.root.handlers), asyncio.get_event_loop_policy())

before = state()
gc.disable = gc.enable = None
plainpage.fetch(sys.argv[1], max=500).omitted
assert state() == before
"""


WAITING = """
import signal, sys, plainpage
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
plainpage.fetch(sys.argv[1], plainpage.Settings(timeout=999))
"""


def start(script, origin, url):
    variables = os.environ | {"PLAINPAGE_ALLOW": f"localhost:{origin.server_port},127.0.0.1"}
    by_name = url.replace("127.0.0.1", "localhost")
    return subprocess.Popen(
        [sys.executable, "-c", script, by_name], env=variables, stdout=subprocess.PIPE, text=True
    )


def test_children_of_a_fork_read_pages(origin):
    process = start(FORKING, origin, origin.add("/", long_article()))
    assert process.communicate(timeout=120)[0].split() == ["Tides"] * 9


def test_nothing_of_the_process_is_changed(origin):
    assert start(WATCHING, origin, origin.add("/", long_article())).wait(60) == 0


def test_an_interrupt_does_not_wait_for_the_site(origin):
    url = origin.handle("/", lambda handler: origin.closing.wait())
    process = start(WAITING, origin, url)
    wait_for(lambda: origin.requests)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) != 0


def test_a_closed_client_fetches_nothing_until_it_is_entered_again(origin, settings, tmp_path):
    async def use():
        async with plainpage.Client(settings) as client:
            pass
        with fails("INVALID_PARAM", "closed"):
            await client.fetch(origin.add("/"))
        for source in (origin.url, tmp_path):
            with fails("INVALID_PARAM", "closed"):
                await client.find(source, "tides")
        assert origin.requests == []
        async with client:
            return await client.fetch(origin.url)

    assert asyncio.run(use()).title == "Tides"


def test_walking_a_page_opens_it_once(origin, settings, monkeypatch):
    thaw, opened = conversion.thaw, []
    monkeypatch.setattr(conversion, "thaw", lambda frozen: opened.append(1) or thaw(frozen))
    url = origin.add("/", long_article())
    part, count = plainpage.fetch(url, settings, max=500), 1
    while part.next_cursor:
        part, count = plainpage.fetch(url, settings, max=500, cursor=part.next_cursor), count + 1
    assert count > 10 and len(opened) == 1
