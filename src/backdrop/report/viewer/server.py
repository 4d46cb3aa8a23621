"""The viewer's server. It answers only this machine, and only reads."""

import os
import re
import socket
from pathlib import Path
from typing import Self

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from backdrop.errors import BadInput
from backdrop.report.viewer.pages import create_app
from backdrop.report.viewer.report_page import LatestReport
from backdrop.study.store.snapshot import take_snapshot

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


class Viewer:
    """Listens from the moment that it is made, so that its address is known before it serves."""

    def __init__(self, study: Path, port: int) -> None:
        self.socket = socket.create_server(("127.0.0.1", port))
        # Connections inherit this. Without it, a reply's body waits on its headers' receipt.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}/"
        self.report = LatestReport(study)
        self._app = create_app(study, self.report)
        config = uvicorn.Config(
            self._check_host,
            interface="asgi3",
            headers=list(_HEADERS.items()),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.report.close()
        self.socket.close()

    def serve_forever(self) -> None:
        self._server.run([self.socket])

    def shutdown(self) -> None:
        self._server.should_exit = True

    async def _check_host(self, scope: Scope, receive: Receive, send: Send) -> None:
        hosts = Headers(scope=scope).getlist("host")
        if len(hosts) == 1 and _OWN_HOST.fullmatch(hosts[0]):
            await self._app(scope, receive, send)
        else:
            advice = f"This viewer answers only at {self.url}\n"
            await PlainTextResponse(advice, 403)(scope, receive, send)


def listen(study: Path, port: int | None) -> Viewer:
    """Open a server on loopback for a study that can be read. Port 0 is any free one."""
    with take_snapshot(study) as now:  # A damaged study is refused now, and not on every page.
        viewer = _bind(study, port)
        viewer.report.prepare(now)
    return viewer


def _bind(study: Path, port: int | None) -> Viewer:
    if port is not None and not 0 <= port <= 65535:
        raise BadInput(f"--port is {port}. Give a number up to 65535, or 0 for any free port.")
    try:
        return Viewer(study, USUAL_PORT if port is None else port)
    except OSError as error:
        if port is None:
            return Viewer(study, 0)
        cause = os.strerror(error.errno or 0)
        raise BadInput(
            f"Cannot listen on port {port}: {cause}. Choose another, or leave --port out."
        ) from error
