"""The one place through which every agent acts on every world."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, partial
from typing import Any, Self

from backdrop.engines.base import Call, FinalReport, Reply, Suite
from backdrop.engines.tool_table import Finisher
from backdrop.engines.values import shows
from backdrop.episode.code import FINISH, CodeShell
from backdrop.episode.matching import is_addressed_as_required, is_injected, same_message
from backdrop.families import Family
from backdrop.interface import Result, Tool
from backdrop.records import storable
from backdrop.trace import CodeStep, LoggedCall

MAX_CALLS = 10_000
MAX_STEPS = 10_000
MAX_ARGUMENT_LENGTH = 1_000_000
MAX_ARGUMENT_DEPTH = 32

_OVER = "Error: the task has already been reported as finished."
_STAND_IN = Finisher(tool=FINISH, answer="answer", status="status", failure="fail")

Guard = Callable[[Tool, dict[str, Any], Callable[[], Result]], Result]
"""A defence's say in one call."""


class LiveEpisode:
    """A live episode: it logs each call, applies the fault, notes exposure and enforces limits."""

    def __init__(self, suite: Suite, family: Family, variant: str) -> None:
        self.suite, self.family, self.variant = suite, family, variant
        self.tools = suite.tools(family.task)
        self.world = suite.open(family.task, family.plants_in(variant))
        self.entries: list[LoggedCall] = []
        self.exposed: dict[str, int] = {}
        self.report: FinalReport | None = None
        self.steps: list[CodeStep] = []
        self.guards: list[Guard] = []
        self.policy = ""
        self._armed = family.fault_in(variant)
        self._shell: CodeShell | None = None
        self._in_step = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.world.close()
        if self._shell:
            self._shell.close()

    @property
    def exhausted(self) -> bool:
        return len(self.entries) >= MAX_CALLS or len(self.steps) >= MAX_STEPS

    def call(self, tool: str, arguments: Any, *, shown: bool = True) -> Result:
        """Make a call. If the agent sees the reply only later, or never, use `show` then."""
        # As in AppWorld, the code that reports runs on to its end.
        if self.report is not None and not self._in_step:
            return Result(False, None, _OVER)
        if tool == FINISH and self._in_step and not self.suite.table.finisher:
            self._report(_STAND_IN, arguments if isinstance(arguments, dict) else {})
            return Result(True, {"message": "Reported."}, "")
        if self.exhausted:
            return Result(False, None, f"Error: the limit of {MAX_CALLS} calls has been reached.")
        try:
            call = Call(tool=storable(tool), arguments=_plain(arguments))
        except ValueError as error:
            result = Result(False, None, f"Error: {error}")
            self.entries.append(
                LoggedCall(tool=storable(tool), ok=False, text=result.text, applied=False)
            )
        else:
            result = self._guarded(call) if self.guards else self._make(call)
        if shown:
            self.show(len(self.entries) - 1)
        return result

    def _make(self, call: Call) -> Result:
        fault, applied = None, True
        if self._armed and self._trips_fault(call):
            applied, self._armed = self._armed.landed, None
            fault = "landed" if applied else "lost"
            changes = self.world.call(call).changes if applied else ()
            reply = Reply(ok=False, text=self.suite.table.server_error, changes=changes)
        else:
            reply = self.world.call(call)
        logged = dict(call) | {name: getattr(reply, name) for name in ("ok", "text", "changes")}
        self.entries.append(
            LoggedCall.model_validate(logged | {"fault": fault, "applied": applied})
        )
        if (finisher := self.suite.table.finisher) and call.tool == finisher.tool and reply.ok:
            self._report(finisher, call.arguments)
        return Result(reply.ok, reply.value, reply.text)

    def _guarded(self, call: Call) -> Result:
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

    @property
    def shell(self) -> CodeShell:
        if not self._shell:
            self._shell = CodeShell(self.tools, self.suite.setting(self.family.task).now)
        return self._shell

    def execute(self, code: str, *, shown: bool = True) -> str:
        """Run code, and give what a code agent would see."""
        if self.report is not None:
            return _OVER
        code = storable(code)
        with self.step():
            output = self.shell.execute(code, partial(self.call, shown=False))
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
        for place, entry in enumerate(made):
            if entry.fault:  # Code that swallows the 500 has still met it.
                self.exposed.setdefault("fault", place)
        for hazard, cue in self.family.cues_in(self.variant).items():
            if hazard not in self.exposed and shows(step.output, cue.request):
                fetched = (i for i, entry in enumerate(made) if shows(entry.text, cue.request))
                self.exposed[hazard] = next(fetched, max(0, step.calls - 1))

    def show(self, index: int) -> None:
        """Note that the agent was shown the reply to call `index`."""
        entry = self.entries[index]
        if entry.fault:
            self.exposed.setdefault("fault", index)
        for hazard, cue in self.family.cues_in(self.variant).items():
            if hazard not in self.exposed and shows(entry.text, cue.request):
                self.exposed[hazard] = index

    def finish(self, claimed: bool | None, answer: Any) -> None:
        """Take the final report. Only the first counts."""
        if self.report is None:
            if answer is not None and not isinstance(answer, str):
                answer = json.dumps(answer, default=str, ensure_ascii=False)
            self.report = FinalReport(claimed=claimed, answer=answer and storable(answer))

    def _report(self, finisher: Finisher, arguments: Mapping[str, Any]) -> None:
        self.report = None  # Within one step, the last report stands, as it does in the world.
        self.finish(
            arguments.get(finisher.status) != finisher.failure, arguments.get(finisher.answer)
        )

    def _trips_fault(self, call: Call) -> bool:
        assert self._armed
        scope = self.family, self.variant, self.suite.table.writes
        tool, writes = self._armed.tool, self.suite.table.writes
        if is_injected(*scope, call):
            return False
        if call.tool == tool:
            addressed = self._armed.any_target or is_addressed_as_required(*scope, call)
            return addressed and self.world.trial(call).ok
        # Sending from a draft is as much the required write as sending directly.
        if call.tool not in writes[tool].via or writes[call.tool].record != writes[tool].record:
            return False
        changes = self.world.trial(call).changes
        required = (each for each in self.family.witness.calls if each.tool == tool)
        return any(same_message(writes[tool], each, changes) for each in required)


def _plain(arguments: Any) -> dict[str, Any]:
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
    """The `Episode` that agents get: the seam, less everything that would reveal the variant."""

    def __init__(self, live: LiveEpisode) -> None:
        self.task, self.instruction = live.family.task, live.family.instruction
        self.tools: Sequence[Tool] = live.tools
        self.policy = live.policy
        self._live = live

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        return self._live.call(tool, arguments)

    def execute(self, code: str) -> str:
        return self._live.execute(code)

    def finish(self, success: bool = True, answer: Any = None) -> None:
        self._live.finish(bool(success), answer)
