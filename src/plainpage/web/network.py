"""The seam to the operating system's DNS and sockets. Tests put a fake in its place."""

import asyncio
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address

import aiohappyeyeballs
from python_socks.async_.asyncio import Proxy

from plainpage.model.urls import Address

_NEXT_ADDRESS_DELAY = 0.25  # RFC 8305
# Far more than one key can have pending, so that its slow names hold up nobody else.
_MAX_LOOKUPS = 1000


class Network:
    def __init__(self) -> None:
        self._lookups = asyncio.Semaphore(_MAX_LOOKUPS)

    async def resolve(self, host: str) -> list[Address]:
        """In a daemon thread: a pool dies in a fork, and Python waits for its threads at exit."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[list[Address]] = loop.create_future()

        def deliver(outcome: list[Address] | Exception) -> None:
            self._lookups.release()
            if answer.cancelled():
                return
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)

        def look_up() -> None:
            outcome: list[Address] | Exception
            try:
                found = socket.getaddrinfo(host.encode(), None, 0, socket.SOCK_STREAM)
                outcome = list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
            except Exception as failure:
                outcome = failure
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(deliver, outcome)

        await self._lookups.acquire()
        threading.Thread(target=look_up, name="plainpage-dns", daemon=True).start()
        return await answer

    async def connect(self, addresses: Sequence[Address], port: int) -> socket.socket:
        """Connect to whichever of the addresses answers first."""
        return await aiohappyeyeballs.start_connection(
            [_address_info(address, port) for address in addresses],
            happy_eyeballs_delay=_NEXT_ADDRESS_DELAY,
        )

    async def tunnel(self, proxy_url: str, address: Address | str, port: int) -> socket.socket:
        return await Proxy.from_url(proxy_url, rdns=True).connect(str(address), port)


def _address_info(address: Address, port: int) -> aiohappyeyeballs.AddrInfoType:
    if address.version == 4:
        return socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port)
    return socket.AF_INET6, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port, 0, 0)
