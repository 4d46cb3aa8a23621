"""Serving one session over this process's standard input and output."""

import os
import select
import threading
import time
from typing import Any

import anyio
from mcp.server.stdio import stdio_server

from backdrop.agents.mcp.server import MAX_REQUEST_BYTES, server_for
from backdrop.agents.mcp.session import McpSession

_SETTLING_SECONDS = 0.1


class _Lines:
    """Standard input, with a limit on the length of a line."""

    def __init__(self, session: McpSession) -> None:
        self._session = session
        # Not sys.stdin, whose lock Python takes as it exits, while a thread may be reading.
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = select.poll()
        self._output.register(os.dup(1), select.POLLERR | select.POLLHUP)

    def readline(self) -> str:
        line = rest = self._input.readline(MAX_REQUEST_BYTES)
        while len(rest) == MAX_REQUEST_BYTES and not rest.endswith(b"\n"):
            rest = self._input.readline(MAX_REQUEST_BYTES)
        if not line:
            self._settle()
        if line is not rest:
            # A request with no valid id, to which the SDK replies that it is invalid.
            return '{"jsonrpc": "2.0", "id": null, "method": "too long"}'
        return line.decode(errors="replace")

    def _settle(self) -> None:
        """At the end of input the SDK drops its replies, though a pipeline still reads them."""
        busy = True
        while busy and not self._output.poll(0):
            busy = self._session.busy
            time.sleep(_SETTLING_SECONDS)
            busy = busy or self._session.busy


def start(session: McpSession) -> None:
    """Serve from a thread of its own, and hang up when the client does."""
    server = server_for(session)
    lines: Any = _Lines(session)

    async def serve() -> None:
        async with stdio_server(anyio.wrap_file(lines)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    def run() -> None:
        try:
            anyio.run(serve)
        except* (BrokenPipeError, anyio.BrokenResourceError):
            pass  # The client has gone.
        finally:
            session.hang_up()

    threading.Thread(target=run, daemon=True).start()
