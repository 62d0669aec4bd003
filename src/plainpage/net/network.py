"""The seam to the operating system's DNS and sockets. Tests put a fake in its place."""

import asyncio
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import aiohappyeyeballs
from python_socks.async_.asyncio import Proxy

from plainpage.urls import Address

_NEXT_ADDRESS_DELAY = 0.25  # RFC 8305

# Not the loop's own executor: asyncio.run waits for that, so a stuck lookup would outlast
# the deadline.
_LOOKUPS = ThreadPoolExecutor(64, thread_name_prefix="plainpage-dns")


class Network:
    async def resolve(self, host: str) -> list[Address]:
        answers = await asyncio.get_running_loop().run_in_executor(
            _LOOKUPS, socket.getaddrinfo, host.encode(), None, 0, socket.SOCK_STREAM
        )
        return list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))

    async def connect(self, addresses: Sequence[Address], port: int) -> socket.socket:
        """Connect to whichever of the addresses answers first."""
        return await aiohappyeyeballs.start_connection(
            [_address_info(address, port) for address in addresses],
            happy_eyeballs_delay=_NEXT_ADDRESS_DELAY,
        )

    async def tunnel(self, proxy_url: str, address: Address, port: int) -> socket.socket:
        return await Proxy.from_url(proxy_url).connect(str(address), port)


def _address_info(address: Address, port: int) -> aiohappyeyeballs.AddrInfoType:
    if address.version == 4:
        return socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port)
    return socket.AF_INET6, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port, 0, 0)
