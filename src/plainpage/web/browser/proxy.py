"""The browser's only way out: a proxy on loopback that dials through the guard.

It speaks SOCKS5, so every kind of traffic arrives as a host and a port, and no HTTP is parsed
here. Each page has a proxy of its own, which is what counts that page's bytes.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import Self

from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Code, Error
from plainpage.model.urls import Target, parse_target

Dial = Callable[[Target], Awaitable[socket.socket]]

# RFC 1928
_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT = 1
_ADDRESS_BYTES = {1: 4, 4: 16}
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_REFUSED = b"\x05\x02\x00\x01" + bytes(6)
_MAX_CONNECTIONS = 500


class BrowserProxy:
    def __init__(self, dial: Dial, max_bytes: int) -> None:
        self.failures: dict[str, Error] = {}
        """Why a connection did not open, by `host:port`."""
        self._dial = dial
        self._max_bytes = self._bytes_left = max_bytes
        self._connections_left = _MAX_CONNECTIONS
        self._tunnels = Tasks()

    @property
    def share_left(self) -> float:
        return self._bytes_left / self._max_bytes

    def check_size(self) -> None:
        if self._bytes_left < 0:
            message = f"The page loaded more than {self._max_bytes:,} bytes in the browser."
            hint = "PLAINPAGE_RENDER_MAX_BYTES raises it."
            raise Error(Code.RESPONSE_TOO_LARGE, message, hint=hint)

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._server.close()
        await self._tunnels.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections_left -= 1
        if self._connections_left < 0:
            writer.close()
        else:
            tunnel = self._tunnels.start(self._tunnel(reader, writer))
            tunnel.add_done_callback(lambda _: writer.close())

    async def _tunnel(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError):
            authority = await _read_request(reader, writer)
            try:
                connection = await self._dial(parse_target(f"http://{authority}/"))
            except Error as error:
                self.failures[authority] = error
                writer.write(_REFUSED)
                return
            site_reader, site_writer = await asyncio.open_connection(sock=connection)
            with closing(site_writer):
                writer.write(_GRANTED)
                ways = self._copy(reader, site_writer), self._copy(site_reader, writer)
                await asyncio.gather(*ways)

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, RuntimeError):  # uvloop's way to say that the other side closed
            while data := await reader.read(65536):
                self._bytes_left -= len(data)
                if self._bytes_left < 0:
                    break
                writer.write(data)
                await writer.drain()
        writer.close()


async def _read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> str:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    _, command, _, kind = await reader.readexactly(4)
    if command != _CONNECT:
        raise EOFError
    if kind in _ADDRESS_BYTES:
        host = str(ip_address(await reader.readexactly(_ADDRESS_BYTES[kind])))
    else:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode("latin-1")
    port = int.from_bytes(await reader.readexactly(2))
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
