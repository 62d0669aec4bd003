"""A real CONNECT proxy that leads only to one origin on loopback."""

import select
import socket

from tests.origin import Origin, Request, _Handler


class _Tunnel(_Handler):
    def do_CONNECT(self):  # noqa: N802
        self.server.requests.append(Request(self.path, self.headers))
        self.close_connection = True
        with socket.create_connection(self.server.leads_to.server_address) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers = {self.connection: upstream, upstream: self.connection}
            while ready := select.select(list(peers), [], [], 10)[0]:
                if not (data := ready[0].recv(65536)):
                    break
                peers[ready[0]].sendall(data)


class Proxy(Origin):
    def __init__(self, leads_to):
        super().__init__()
        self.RequestHandlerClass = _Tunnel
        self.leads_to = leads_to
