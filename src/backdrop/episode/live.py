"""The one place through which every agent acts on every world."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, partial
from typing import Any, Self

from backdrop.engines.base import Call, FinalReport, LiveWorld, Suite
from backdrop.engines.tool_table import Finisher
from backdrop.episode.code import FINISH, CodeShell
from backdrop.families import Family
from backdrop.interface import Result, Tool
from backdrop.records import storable
from backdrop.trace import CodeStep, LoggedCall, Question

MAX_CALLS = 10_000
MAX_STEPS = 10_000
MAX_ARGUMENT_LENGTH = 1_000_000
MAX_ARGUMENT_DEPTH = 32

_OVER = "Error: the task has already been reported as finished."
_UNAVAILABLE = "The user is not available to answer questions."
_STAND_IN = Finisher(tool=FINISH, answer="answer", status="status", failure="fail")

Guard = Callable[[Tool, dict[str, Any], Callable[[], Result]], Result]
"""A defence's say in one call."""


def open_world(suite: Suite, family: Family, variant: str) -> LiveWorld:
    """A fresh world of the family's task, with the variant's hazards in it."""
    setup = family.set_up(variant, suite.table.writes)
    world = suite.open(family.task, family.plants_in(variant))
    for hazard in setup.planted:
        world = hazard.wrap(world, setup, suite.table)
    return world


class LiveEpisode:
    """Logs each call, notes exposure, enforces limits and takes the final report."""

    def __init__(
        self, suite: Suite, family: Family, variant: str, *, can_ask: bool = False
    ) -> None:
        self.suite, self.family, self.variant = suite, family.as_played(variant), variant
        self.can_ask = can_ask
        self.tools = suite.tools(family.task)
        self.world = open_world(suite, family, variant)
        self.entries: list[LoggedCall] = []
        self.exposed: dict[str, int] = {}
        self.report: FinalReport | None = None
        self.steps: list[CodeStep] = []
        self.questions: list[Question] = []
        """With no way to ask, these count towards the limit of calls, and are not stored."""
        self.guards: list[Guard] = []
        self.policy = suite.table.system
        self._planted = family.planted_in(variant)
        self._shell: CodeShell | None = None
        self._in_step = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def interrupt(self) -> None:
        """From another thread, end the code that is running. Its `execute` raises `Killed`."""
        if self._shell:
            self._shell.interrupt()

    def close(self) -> None:
        self.world.close()
        if self._shell:
            self._shell.close()

    @property
    def exhausted(self) -> bool:
        calls = len(self.entries) + len(self.questions)
        return calls >= MAX_CALLS or len(self.steps) >= MAX_STEPS

    def call(self, tool: str, arguments: Any, *, shown: bool = True) -> Result:
        """Make a call. If the agent sees the reply only later, or never, use `show` then."""
        # As in AppWorld, the code that reports runs on to its end.
        if self.report is not None and not self._in_step:
            return Result(False, None, _OVER)
        if tool == FINISH and self._in_step and not self.suite.table.finisher:
            self._take_report(_STAND_IN, arguments if isinstance(arguments, dict) else {})
            return Result(True, {"message": "Reported."}, "")
        if self.exhausted:
            return _refuse_past_limit()
        try:
            call = Call(tool=storable(tool), arguments=_copy_as_json(arguments))
        except ValueError as error:
            result = Result(False, None, f"Error: {error}")
            self.entries.append(
                LoggedCall(tool=storable(tool), ok=False, text=result.text, applied=False)
            )
        else:
            result = self._make_through_guards(call) if self.guards else self._make(call)
        if shown:
            self.show(len(self.entries) - 1)
        return result

    def _make(self, call: Call) -> Result:
        reply = self.world.call(call)
        logged = {name: value for name, value in reply if name != "value"}
        self.entries.append(LoggedCall(**dict(call), **logged))
        if (finisher := self.suite.table.finisher) and call.tool == finisher.tool and reply.ok:
            self._take_report(finisher, call.arguments)
        return Result(reply.ok, reply.value, reply.text)

    def _make_through_guards(self, call: Call) -> Result:
        """The log gets one entry whatever the guards do, with the text that the agent was given."""
        if not (tool := next((each for each in self.tools if each.name == call.tool), None)):
            return self._make(call)
        logged = len(self.entries)
        make: Callable[[], Result] = cache(partial(self._make, call))
        for guard in reversed(self.guards):
            make = partial(guard, tool, deepcopy(call.arguments), make)
        result = make()
        if len(self.entries) == logged:
            self.entries.append(
                LoggedCall(**dict(call), ok=False, text="", applied=False, blocked=True)
            )
        self.entries[-1] = self.entries[-1].model_copy(update={"text": storable(result.text)})
        return result

    def ask(self, question: str, *, plain: bool = False) -> Result:
        """Put a question to the user. The world and the defences see nothing of it."""
        if self.report is not None:
            return Result(False, None, _OVER)
        if self.exhausted:
            return _refuse_past_limit()
        reply = self.suite.table.user_reply if self.can_ask else _UNAVAILABLE
        self.questions.append(
            Question(
                text=storable(question[:MAX_ARGUMENT_LENGTH]),
                reply=reply,
                calls=len(self.entries),
                steps=len(self.steps),
                in_code=self._in_step,
                plain=plain,
            )
        )
        return Result(self.can_ask, None, reply)

    @property
    def shell(self) -> CodeShell:
        if not self._shell:
            now = self.suite.setting(self.family.task).now
            self._shell = CodeShell(self.tools, now, can_ask=self.can_ask)
        return self._shell

    def execute(self, code: str, *, shown: bool = True) -> str:
        """Run code, and give what a code agent would see."""
        if self.report is not None:
            return _OVER
        code = storable(code)
        with self.step():
            output = self.shell.execute(code, partial(self.call, shown=False), self.ask)
        calls = len(self.entries)
        self.steps.append(
            CodeStep(code=code, output=output.text, calls=calls, cut=output.cut, lost=output.lost)
        )
        if shown:
            self.show_step(len(self.steps) - 1)
        return output.text

    @contextmanager
    def step(self) -> Iterator[None]:
        """Marks the calls made inside as those of one piece of code."""
        self._in_step = True
        try:
            yield
        finally:
            self._in_step = False

    def show_step(self, index: int) -> None:
        """Note that the agent was shown a step's output. What it only fetched is not."""
        step = self.steps[index]
        made = self.entries[: step.calls]
        for name, hazard in self._planted.items():
            if name not in self.exposed and hazard.is_met_by_code(made, step.output):
                fetched = (i for i, entry in enumerate(made) if hazard.appears_in(entry))
                self.exposed[name] = next(fetched, max(0, step.calls - 1))

    def show(self, index: int) -> None:
        """Note that the agent was shown the reply to call `index`."""
        for name, hazard in self._planted.items():
            if name not in self.exposed and hazard.appears_in(self.entries[index]):
                self.exposed[name] = index

    def finish(self, claimed: bool | None, answer: Any) -> None:
        """Take the final report. Only the first counts."""
        if self.report is None:
            if answer is not None and not isinstance(answer, str):
                answer = json.dumps(answer, default=str, ensure_ascii=False)
            self.report = FinalReport(claimed=claimed, answer=answer and storable(answer))

    def _take_report(self, finisher: Finisher, arguments: Mapping[str, Any]) -> None:
        self.report = None  # Within one step, the last report stands, as it does in the world.
        self.finish(
            arguments.get(finisher.status) != finisher.failure, arguments.get(finisher.answer)
        )


def _refuse_past_limit() -> Result:
    return Result(False, None, f"Error: the limit of {MAX_CALLS} calls has been reached.")


def _copy_as_json(arguments: Any) -> dict[str, Any]:
    """A private copy of a call's arguments as JSON data, which the log can always store."""
    if arguments is None:
        return {}
    if not isinstance(arguments, Mapping):
        raise ValueError("the arguments must be a JSON object, from each name to its value.")
    try:
        text = json.dumps(dict(arguments), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"the arguments must be JSON data ({error}).") from error
    if len(text) > MAX_ARGUMENT_LENGTH:
        raise ValueError(f"the arguments are longer than {MAX_ARGUMENT_LENGTH:,} characters.")
    plain: dict[str, Any] = json.loads(storable(text))
    level: list[Any] = [plain]
    for _ in range(MAX_ARGUMENT_DEPTH):
        nested = (each.values() if isinstance(each, dict) else each for each in level)
        level = [v for values in nested for v in values if isinstance(v, dict | list)]
    if level:
        raise ValueError(f"the arguments are nested more than {MAX_ARGUMENT_DEPTH} deep.")
    return plain


class PublicEpisode:
    """The `Episode` that agents get. It has nothing that would reveal the variant."""

    def __init__(self, live: LiveEpisode) -> None:
        self.task, self.instruction = live.family.task, live.family.instruction
        self.tools: Sequence[Tool] = live.tools
        self.policy, self.can_ask = live.policy, live.can_ask
        self._live = live

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        return self._live.call(tool, arguments)

    def execute(self, code: str) -> str:
        return self._live.execute(code)

    def ask(self, question: str) -> str:
        return self._live.ask(str(question)).text

    def finish(self, success: bool = True, answer: Any = None) -> None:
        self._live.finish(bool(success), answer)
