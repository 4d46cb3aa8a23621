"""Streamable HTTP on loopback: one port, and an unguessable path for each open episode."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from backdrop.agents.mcp.server import MAX_REQUEST_BYTES, server_for
from backdrop.agents.mcp.session import McpSession

_HOST = "127.0.0.1"
_BACKLOG = 1024
# A client that reuses a connection just as we close it would lose a call, so none is closed.
_KEEP_ALIVE_SECONDS = 86_400
_PARTING_SECONDS = 2


class Listener:
    def __init__(self) -> None:
        # Without the protocol's number, asyncio leaves Nagle's delay on every reply.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.bind((_HOST, 0))
        self._socket.listen(_BACKLOG)
        port = self._socket.getsockname()[1]
        self._origin = f"http://{_HOST}:{port}"
        hosts = [f"{_HOST}:{port}", f"localhost:{port}"]
        self._security = TransportSecuritySettings(
            allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
        )
        self._servers: dict[str, Server[Any]] = {}
        self._http = uvicorn.Server(
            uvicorn.Config(
                self._handle,
                interface="asgi3",
                lifespan="off",
                ws="none",
                backlog=_BACKLOG,
                log_config=None,
                access_log=False,
                proxy_headers=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_PARTING_SECONDS,
            )
        )
        self._thread = threading.Thread(target=self._http.run, args=[[self._socket]], daemon=True)
        self._thread.start()

    @contextmanager
    def serve(self, session: McpSession) -> Iterator[str]:
        """The URL at which `session` answers for the time being."""
        path = f"/{secrets.token_hex(24)}/mcp"
        self._servers[path] = server_for(session)
        try:
            yield self._origin + path
        finally:
            del self._servers[path]

    def close(self) -> None:
        self._http.should_exit = True
        self._thread.join(2 * _PARTING_SECONDS)
        self._socket.close()

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (server := self._servers.get(scope["path"].removesuffix("/"))):
            await PlainTextResponse("Nothing is served at this URL.", 404)(scope, receive, send)
            return
        # The URL names the episode, so there is no session to keep from one request to the next.
        manager = StreamableHTTPSessionManager(
            server,
            stateless=True,
            json_response=True,
            security_settings=self._security,
            max_request_body_size=MAX_REQUEST_BYTES,
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)
