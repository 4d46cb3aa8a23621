"""The viewer's server. It answers only this machine, and only reads."""

import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from backdrop.errors import BadInput
from backdrop.report.viewer.pages import Response, respond
from backdrop.study.store.reader import Reader

USUAL_PORT = 8765

# Any port, since a tunnel may change it. A site that points its own name here is refused.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    # The pages hold no script, so even a slip in escaping could run nothing.
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Viewer(ThreadingTCPServer):
    """Not an `HTTPServer`, which looks up the machine's name as it starts."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, reader: Reader, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.reader = reader
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A tab was closed early.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    timeout = 60

    def do_GET(self) -> None:
        hosts = self.headers.get_all("Host", [])
        if len(hosts) == 1 and _OWN_HOST.fullmatch(hosts[0]):
            response = respond(self.server.reader, self.path)
        else:
            advice = f"This viewer answers only at {self.server.url}\n"
            response = Response(HTTPStatus.FORBIDDEN, "text/plain", advice)
        body = response.body.encode()
        self.send_response(response.status)
        self.send_header("Content-Type", f"{response.kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not worth a line each."""


def listen(reader: Reader, port: int | None) -> Viewer:
    """A server on loopback, not yet serving. Port 0 is any free one."""
    if port is not None and not 0 <= port <= 65535:
        raise BadInput(f"--port is {port}. Give a number up to 65535, or 0 for any free port.")
    try:
        return Viewer(reader, USUAL_PORT if port is None else port)
    except OSError as error:
        if port is None:
            return Viewer(reader, 0)
        raise BadInput(
            f"Cannot listen on port {port}: {error.strerror}. Choose another, or leave --port out."
        ) from error
