"""One running MCP server, and what to say when it fails.

The SDK speaks the protocol. The process is ours, because the SDK's own transport passes on part of
the user's environment, and would leave a server running if Backdrop were killed.
"""

import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import anyio
from anyio.from_thread import start_blocking_portal
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import Client, MCPError, types
from mcp.shared.message import SessionMessage

from backdrop.engines.own.servers.config import STATE, Server
from backdrop.errors import EngineError, short
from backdrop.process.program import Program

T = TypeVar("T")

_LONGEST_LINE = 64 << 20
_MOST_JUNK_LINES = 10_000
_SECONDS_AFTER_JUNK = 10.0
"""Many servers print a greeting and then work. Junk is a failure if no answer follows it."""
_SHOWN_OUTPUT = 2000
# Starting is the costly part. Many starts at once would all be slow enough to look like hangs.
_STARTING = threading.Semaphore(2 * (os.cpu_count() or 1))

logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class Connection:
    """Starts `server` on the copy `state`. `root` holds the copy, and is removed with the server.

    Every failure of the server's is an `EngineError`, which makes its episode an outage.
    """

    def __init__(
        self, server: Server, state: Path, root: Path, env: Mapping[str, str], timeout: float
    ) -> None:
        self.name, self._timeout = server.name, timeout
        self.junk: list[str] = []
        """The lines on its standard output that were no MCP messages."""
        self._junk_at, self._has_ended = 0.0, False
        self._cleanup = ExitStack()
        try:
            with _STARTING:
                self._launch(server, state, root, env)
                ready: Future[Client] = Future()
                self._portal.start_task_soon(self._stay_connected, ready)
                self._client = self._wait(ready, "while starting")
        except BaseException as error:
            if isinstance(error, Exception) and not isinstance(error, EngineError | OSError):
                self._fail(f"refused to start ({error})")
            self.close()
            raise

    @property
    def instructions(self) -> str:
        return self._client.instructions or ""

    @property
    def version(self) -> str:
        return about.version if (about := self._client.server_info) else ""

    def list_tools(self) -> list[types.Tool]:
        async def read_pages() -> list[types.Tool]:
            page = await self._client.list_tools()
            tools = list(page.tools)
            while page.next_cursor:
                page = await self._client.list_tools(cursor=page.next_cursor)
                tools += page.tools
            return tools

        try:
            return self._ask(read_pages, "while listing its tools")
        except MCPError as error:
            self._fail(f"did not list its tools ({error})")

    def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return self._ask(lambda: self._client.call_tool(tool, arguments), f"in {tool}")
        except MCPError as error:  # Many servers refuse bad arguments in this way.
            said = types.TextContent(type="text", text=f"Error: {error.message}")
            return types.CallToolResult(content=[said], is_error=True)

    def close(self) -> None:
        self._cleanup.close()

    def _launch(self, server: Server, state: Path, root: Path, env: Mapping[str, str]) -> None:
        def fill(value: str) -> str:
            return value.replace(STATE, str(state))

        with ExitStack() as theirs:
            stdin, self._sending = os.pipe()
            theirs.callback(os.close, stdin)
            self._cleanup.callback(os.close, self._sending)
            self._receiving, stdout = os.pipe()
            theirs.callback(os.close, stdout)
            self._cleanup.callback(os.close, self._receiving)
            self._program = Program(
                [server.command, *map(fill, server.args)],
                {**env, **{key: fill(value) for key, value in server.env.items()}},
                root,
                stdio=(stdin, stdout),
                cwd=Path(fill(server.cwd or STATE)),
            )
        self._cleanup.callback(self._program.end)
        os.set_blocking(self._sending, False)
        self._portal = self._cleanup.enter_context(start_blocking_portal())
        self._cleanup.callback(self._portal.call, self._portal.stop, True)

    async def _stay_connected(self, ready: Future[Client]) -> None:
        try:
            async with Client(self._carry(), cache=None, validate_tool_results=False) as client:
                ready.set_result(client)
                await anyio.sleep_forever()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if not ready.done():
                ready.set_exception(error)

    @asynccontextmanager
    async def _carry(self) -> AsyncIterator[Any]:
        """The transport: one JSON message to a line, in each direction."""
        arrive, arrived = anyio.create_memory_object_stream[SessionMessage | Exception]()
        leave, leaving = anyio.create_memory_object_stream[SessionMessage]()
        with arrive, arrived, leave, leaving:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._read, arrive)
                tasks.start_soon(self._write, leaving)
                yield arrived, leave
                tasks.cancel_scope.cancel()

    async def _read(self, arrive: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        unread = bytearray()
        while len(unread) < _LONGEST_LINE and len(self.junk) < _MOST_JUNK_LINES:
            await anyio.wait_readable(self._receiving)
            if not (chunk := os.read(self._receiving, 1 << 16)):
                break
            unread += chunk
            if b"\n" in chunk:
                *lines, unread = unread.split(b"\n")
                for message in filter(None, map(self._parse, lines)):
                    await arrive.send(message)
        self._parse(unread)
        self._has_ended = True

    def _parse(self, line: bytearray) -> SessionMessage | None:
        if not (text := line.decode(errors="replace").strip()):
            return None
        try:
            return SessionMessage(types.jsonrpc_message_adapter.validate_json(text, by_name=False))
        except ValueError:
            self.junk.append(short(text))
            self._junk_at = time.monotonic()
            return None

    async def _write(self, leaving: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async for each in leaving:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            unsent = memoryview(f"{text}\n".encode())
            with suppress(BrokenPipeError):  # The reader notices that the server has gone.
                while unsent:
                    await anyio.wait_writable(self._sending)
                    with suppress(BlockingIOError):
                        unsent = unsent[os.write(self._sending, unsent) :]

    def _ask(self, request: Callable[[], Awaitable[T]], when: str) -> T:
        try:
            return self._wait(self._portal.start_task_soon(request), when)
        except (ValueError, RuntimeError, CancelledError) as error:
            self._fail(f"gave an answer that is not MCP {when} ({short(str(error), 400)})")

    def _wait(self, answer: Future[T], when: str) -> T:
        began = time.monotonic()
        while not wait([answer], 0.1).done:
            now = time.monotonic()
            if self._has_ended and not wait([answer], 0.2).done:
                self._fail(f"stopped {when}")
            if began < self._junk_at < now - _SECONDS_AFTER_JUNK:
                self._fail(f"printed something else in place of an answer {when}")
            if now - began > self._timeout:
                self._fail(
                    f"gave no answer for {self._timeout:g} s {when}",
                    "If it is only slow, give World.from_mcp a longer timeout=.",
                )
        return answer.result()

    def _fail(self, what: str, advice: str = "") -> NoReturn:
        self.close()
        lines = [f"The MCP server {self.name!r} {what}."]
        if code := self._program.code:
            lines[0] += f" Its exit status was {code}."
        if number := self._program.errno:
            lines[0] += f" The system said: {os.strerror(number)}."
        if self.junk:
            lines.append(f"Its standard output, which is for MCP alone, had: {self.junk[-1]}")
        output = self._program.output.strip()[-_SHOWN_OUTPUT:]
        lines.append(f"Its error output:\n{output}" if output else "It wrote no error output.")
        lines.append(
            advice or 'Try its command in a shell. It gets no variables but PATH and its "env".'
        )
        raise EngineError("\n".join(lines)) from None
