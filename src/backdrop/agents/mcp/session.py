"""A queue of an MCP client's calls, which the episode's own thread makes one at a time.

So an engine's error is raised in that thread, and no call can land once the episode is over.
"""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Literal, NamedTuple, Self

from backdrop.agents import asking, offered_tools
from backdrop.agents.mcp import prompts
from backdrop.episode.live import LiveEpisode
from backdrop.interface import Result

StopReason = Literal["finished", "hung_up", "call_cap", "time_limit"]


class Closed(Exception):
    """The episode takes no more calls."""


class Answer(NamedTuple):
    result: Result
    finished: bool


class RequestEffect(NamedTuple):
    """How many calls and questions came before a request, and what became of the request."""

    since: int
    questions: int
    stepped: bool
    shown: bool
    """Whether its reply went out."""


class _Request(NamedTuple):
    tool: str
    arguments: Any
    answer: Future[Answer]


class McpSession:
    """`with_request` is for a client that has no other way to learn the user's request."""

    def __init__(self, live: LiveEpisode, *, with_request: bool = False) -> None:
        self._live = live
        self.instructions = prompts.instructions(live, with_request=with_request)
        self.request = live.family.instruction if with_request else None
        taken = {tool.name for tool in live.tools}
        self._own = ({"execute", "read_request"} if with_request else {"execute"}) - taken
        self.tools = offered_tools.offered(live)
        # Elsewhere it is unlisted, so that a model is offered just what our own scaffold offers.
        if "execute" in self._own and live.suite.table.scaffold == "code":
            about, code = prompts.PROMPTS["execute"], {"type": "string"}
            if live.can_ask:
                about += f" {asking.PROMPTS['function']}"
            self.tools.append(offered_tools.own_tool("execute", about, ["code"], code=code))
        if "read_request" in self._own:
            about = prompts.PROMPTS["read_request"]
            self.tools.insert(0, offered_tools.own_tool("read_request", about, []))
        self.writes = frozenset(live.suite.table.writes)
        """The names of the world's tools that change its state."""
        self.ask_tool = offered_tools.name_ask_tool(live)
        self.last_heard: float | None = None
        """When the client last sent any message."""
        self.late_calls = 0
        self._waiting: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._closed = False
        self._latest: Future[Answer] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        while not self._waiting.empty():
            if request := self._waiting.get():
                _reject(request.answer)

    def submit(self, tool: str, arguments: Any) -> Future[Answer]:
        """Queue a call, from any thread. Cancelling the future drops only the reply."""
        answer: Future[Answer] = Future()
        with self._lock:
            if self._closed:
                _reject(answer)
            else:
                self._latest = answer
                self._waiting.put(_Request(tool, arguments, answer))
        return answer

    @property
    def busy(self) -> bool:
        return self._latest is not None and not self._latest.done()

    def hang_up(self) -> None:
        """Make `work` return after the calls that came first. Safe in a signal handler."""
        self._waiting.put(None)

    def work(
        self, deadline: float | None, keep: Callable[[RequestEffect], None] = lambda _: None
    ) -> StopReason:
        """Answer calls until one is the final report, or there will be no more.

        `keep` runs before each reply goes out, so a client is never told of what is not stored.
        """
        while deadline is None or time.monotonic() < deadline:
            try:
                left = None if deadline is None else max(0.0, deadline - time.monotonic())
                request = self._waiting.get(timeout=left)
            except queue.Empty:
                break
            if request is None:
                return "hung_up"
            try:
                if self._live.report:
                    self._refuse_late(request)
                elif self._live.exhausted and request.tool != "finish":
                    return "call_cap"
                elif self._answer(request, keep):
                    return "finished"
            finally:
                _reject(request.answer)
        return "time_limit"

    def _refuse_late(self, request: _Request) -> None:
        self.late_calls += 1
        if request.answer.set_running_or_notify_cancel():
            refusal = offered_tools.refused("the task has already been reported as finished.")
            request.answer.set_result(Answer(refusal, finished=True))

    def _answer(self, request: _Request, keep: Callable[[RequestEffect], None]) -> bool:
        live = self._live
        calls, questions, steps = len(live.entries), len(live.questions), len(live.steps)
        result = self._use(request.tool, request.arguments)
        stepped, finished = len(live.steps) > steps, live.report is not None
        shown = request.answer.set_running_or_notify_cancel()
        if shown and stepped:
            live.show_step(steps)
        elif shown:
            for index in range(calls, len(live.entries)):
                live.show(index)
        keep(RequestEffect(calls, questions, stepped, shown))
        if shown:
            request.answer.set_result(Answer(result, finished))
        return finished

    def _use(self, tool: str, arguments: Any) -> Result:
        if tool not in self._own:
            return offered_tools.use(self._live, tool, arguments)
        if tool == "read_request":
            return offered_tools.said(self._live.family.instruction)
        match arguments:
            case {"code": str(code)}:
                return offered_tools.said(self._live.execute(code, shown=False))
        return offered_tools.refused("`code` must be Python, as text.")


def _reject(answer: Future[Answer]) -> None:
    """Tell a client that is still waiting that no reply will come."""
    if not answer.done() and (answer.running() or answer.set_running_or_notify_cancel()):
        answer.set_exception(Closed())
