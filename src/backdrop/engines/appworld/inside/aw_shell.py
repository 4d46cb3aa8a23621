"""The code shell: it runs an agent's code as AppWorld's does, in a process that holds no world."""

import ast
import contextlib
import importlib
import io
import linecache
import os
import random
import re
import signal
from collections.abc import Callable
from datetime import datetime
from typing import Any

from appworld.common.safety_guard import ALLOWED_MODULE_NAMES, SafetyGuard
from appworld.common.utils import get_stack_trace_from_exception
from aw_apis import CALLS_PER_STEP, make_apis
from aw_confinement import confine, readable
from aw_namespace import frozen_clock, namespace
from aw_routes import Json
from aw_syntax import is_plainly_safe

FAILED = "Execution failed. Traceback:\n"

# All that code may import is loaded now, while shared libraries can still be read.
for _name in (*sorted(ALLOWED_MODULE_NAMES), "_strptime", "appworld.apps.api_lib"):
    importlib.import_module(_name)
GUARD = SafetyGuard()
GUARD.is_syntax_safe("import json\nprint(json.dumps(1))")
namespace(None, None)
readable()
CLOCK = frozen_clock()


class _Cut(BaseException):
    """Ends a step. It is no Exception, so that a retry loop does not swallow it."""


class _Output(io.StringIO):
    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def write(self, text: str) -> int:
        if self.tell() + len(text) > self._most:
            raise _Cut(f"Exception: The step printed more than {self._most:,} characters.")
        return super().write(text)


def prepare(task: str) -> None:
    """All that shells share is loaded on import."""


class Session:
    def __init__(self, task: str, ask_parent: Callable[..., Any]) -> None:
        self._ask_parent = ask_parent
        self._steps = self._refused = self._asked = 0
        self._running = False

    def start(self, tools: list[list[str]], now: str, can_ask: bool, limits: Json) -> list[str]:
        """Get ready, give up every right, and say which limits this system cannot enforce."""
        self._limits = limits
        CLOCK.move_to(datetime.fromisoformat(now))
        random.seed(100)
        apis, self._requester = make_apis(tools, self._send)
        self._count_refusals(self._requester.request_tracker)
        self._names = namespace(apis, self._requester)
        if can_ask:
            self._names |= {"ask_user": self._ask_user, "input": _point_to_ask_user}
        signal.signal(signal.SIGALRM, self._time_is_up)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        os.chdir("/")
        gaps: list[str] = confine(limits["memory"])
        GUARD.enable()  # Not for safety: it makes `time.sleep` and the like behave as in AppWorld.
        return gaps

    def _count_refusals(self, tracker: Any) -> None:
        """End a loop that goes on calling after it has been told of the limit."""
        add = tracker.add_request

        def counted(*request: Any) -> None:
            try:
                add(*request)
            except Exception as error:
                self._refused += 1
                if self._refused > CALLS_PER_STEP:
                    raise _Cut(f"Exception: {error}") from None
                raise

        tracker.add_request = counted

    def _ask_user(self, question: object) -> str:
        """Put a question to the user, and return their reply."""
        self._asked += 1
        if self._asked > CALLS_PER_STEP:
            raise _Cut(f"Exception: The step asked more than {CALLS_PER_STEP:,} questions.")
        reply = self._send(None, str(question)[: self._limits["characters"]])
        if not reply["ok"]:
            raise Exception(reply["text"])
        return str(reply["text"])

    def _send(self, tool: str | None, arguments: Json | str) -> Json:
        """Send a call to the episode or, with no tool, a question for the user."""
        self._running = False  # Cutting an exchange short would leave its reply unread.
        try:
            reply: Json = self._ask_parent(tool, arguments)
        finally:
            self._running = True
        return reply

    def _time_is_up(self, *_: object) -> None:
        if self._running:
            raise _Cut(f"Execution timed out after {self._limits['seconds']:g} seconds.")

    def execute(self, code: str) -> Json:
        """The step's output, and whether it was cut short."""
        if not is_plainly_safe(code):
            safe, objection = GUARD.is_syntax_safe(code)
            if not safe:
                return {"output": FAILED + objection}
        code = code.strip()
        try:
            ast.parse(code)
        except SyntaxError as error:
            line = (error.text or "").rstrip()
            return {"output": f"{FAILED}Syntax error in line:\n{line}\nMessage: {error.msg}"}
        if not code:
            return {"output": "No code available to execute."}
        self._requester.reset_requests()
        self._steps, self._refused, self._asked = self._steps + 1, 0, 0
        output = _Output(self._limits["characters"])
        try:
            self._run(code, output)
        except _Cut as cut:
            return {"output": f"{FAILED}{cut}", "cut": True}
        except BaseException as error:
            return {"output": FAILED + _traceback(error)[-self._limits["characters"] :]}
        printed = output.getvalue()
        return {"output": printed if printed.strip() else "Execution successful."}

    def _run(self, code: str, output: _Output) -> None:
        name = f"<python-input-{self._steps}>"
        linecache.cache[name] = len(code), None, f"{code}\n".splitlines(keepends=True), name
        errors = _Output(self._limits["characters"])
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
            signal.setitimer(signal.ITIMER_REAL, self._limits["seconds"], 0.05)
            try:
                self._running = True
                exec(compile(code, name, "exec"), self._names)
            finally:
                self._running = False
                signal.setitimer(signal.ITIMER_REAL, 0)


def _point_to_ask_user(*_: Any, **__: Any) -> None:
    raise Exception("input(..) is not allowed. To reach the user, call ask_user(question).")


def _traceback(error: BaseException) -> str:
    """The agent's own frames and the error, as AppWorld shows them."""
    lines = get_stack_trace_from_exception(error, remove_cwd=False, only_ipython=True).splitlines()
    first = next((index for index, line in enumerate(lines) if "<python-input" in line), 0)
    text = re.sub(r"<python-input-\d+>", "<python-input>", "\n".join(lines[first:]))
    return text.replace("appworld.requester.NumRequestsLimitError", "Exception")
