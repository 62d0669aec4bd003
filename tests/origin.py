"""A real web server on loopback, with replies that a test sets and requests that it can read."""

import contextlib
import hashlib
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROSE = (
    "The tide comes in twice a day, and the harbour master writes down its height each time. "
    "Over the years the book has become the best record of the coast that anyone has."
)


def article(title="Tides", body=f"<p>{PROSE}</p>", head=""):
    return (
        f"<!doctype html><html lang=en><head><title>{title}</title>{head}</head>"
        f"<body><main><article><h1>{title}</h1>{body}</article></main></body></html>"
    )


@dataclass
class Request:
    path: str
    headers: Message


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        origin = self.server
        origin.requests.append(Request(self.path, self.headers))
        reply = origin.replies.get(self.path) or origin.replies.get(self.path.partition("?")[0])
        with contextlib.suppress(OSError):
            (reply or origin.fallback)(self)

    def do_POST(self):
        self.do_GET()

    def send(self, body="", status=200, content_type="text/html", **headers):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"content_type": content_type, **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Origin(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.authority = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.authority}"
        self.replies = {}
        self.fallback = lambda handler: handler.send("Not here", 404)
        self.requests = []
        self.connections = 0
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def handle_error(self, request, client_address):
        pass

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def add(self, path, body=None, status=200, content_type="text/html", **headers):
        """Serve a fixed reply at `path`, and return its URL."""
        body = article() if body is None else body
        return self.handle(path, lambda h: h.send(body, status, content_type, **headers))

    def redirect(self, path, location, status=302, **headers):
        return self.add(path, "", status, location=location, **headers)

    def handle(self, path, reply):
        self.replies[path] = reply
        return self.url + path


def long_article(edition="first", paragraphs=40):
    body = "".join(
        f"<h2>Part {n}</h2><p>In the {edition} edition, entry number {n} says this. {PROSE}</p>"
        for n in range(paragraphs)
    )
    return article(body=body)


def linking(title, *paths):
    """A page with text of its own, so that no crawl takes it for a copy or for a calendar."""
    word = "".join(chr(97 + byte % 26) for byte in hashlib.sha256(title.encode()).digest()[:9])
    links = "".join(f'<li><a href="{path}">To {path}</a>' for path in paths)
    return article(title, f"<p>{PROSE} The password is {word}.</p><nav><ul>{links}</ul></nav>")


def raw(*pieces):
    """A reply of exactly these bytes, after which the connection closes."""

    def send(handler):
        for piece in pieces:
            handler.wfile.write(piece)
        handler.close_connection = True

    return send
