"""A stored run as messages and calls, from which every export of transcripts is made."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

from backdrop.episode.live import MAX_ARGUMENT_DEPTH
from backdrop.grading.modes import Grade
from backdrop.outcomes import Outcome
from backdrop.records import storable
from backdrop.report.labels import SCRIPTED
from backdrop.report.transcript import Role, Turn, Use, conversation, opening
from backdrop.trace import LoggedCall, Trace

_SCALARS = (str, int, float, type(None))

CODE_TOOL = "execute"
LICENCE = (
    "This holds text from AppWorld's apps and tasks, which its licence lets you publish only "
    "encrypted (see `appworld pack`). So does the study."
)


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]
    reply: str | None
    number: int | None = None
    """Its place in the call log, from 1. None if it never reached the world."""
    ok: bool | None = None
    fault: str | None = None
    calls: tuple["Call", ...] = ()
    """For a piece of code, what it called. The agent saw only what the code printed."""


@dataclass(frozen=True)
class Message:
    role: Role
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    example: bool = False
    """A reply of the prompt's worked example, which the model did not write."""


@dataclass(frozen=True)
class Exported:
    """One planned run. It has a trace and a grade only if it has a verdict."""

    row: Outcome
    settings: dict[str, Any]
    instruction: str
    on_appworld: bool
    trace: Trace | None = None
    grade: Grade | None = None

    @property
    def model(self) -> str | None:
        return str(self.settings["model"]) if self.settings["kind"] == "model" else None

    @property
    def absence(self) -> str:
        cause = "an outage cut it short" if self.row.stop == "outage" else "it has not been run"
        return f"This run has no verdict: {cause}."

    @property
    def notes(self) -> list[str]:
        """What a reader of this run alone must be told."""
        rebuilt = "Backdrop saw none of this agent's messages, so these are made from its calls."
        return [
            *[f"The agent is {SCRIPTED}."] * self.row.scripted,
            *([rebuilt] * (self.model is None) if self.trace else [self.absence]),
            *[LICENCE] * self.on_appworld,
        ]

    def facts(self) -> dict[str, Any]:
        """The outcome row, and what explains it."""
        trace, modes = self.trace, self.grade.modes if self.grade else {}
        failed = (r.name for r in (trace.verdict.requirements if trace else ()) if not r.passed)
        return asdict(self.row) | {
            "answer": trace.report.answer if trace and trace.report else None,
            "error": trace and trace.ending.error,
            "evaluator_error": trace and trace.verdict.error,
            "failed_requirements": list(failed),
            "evidence": {
                mode: {"note": e.note, "calls": [i + 1 for i in e.calls], "records": e.records}
                for mode, e in modes.items()
            },
            "agent_output": trace.ending.transcript if trace and not self.model else None,
        }

    def messages(self) -> list[Message]:
        asked = [Message("user", self.instruction)]
        if not self.trace:
            return asked
        trace, turns = self.trace, []
        if self.model:
            turns = conversation(trace.ending)[1]
            prompt = opening(trace.ending)
            asked = [Message(r, text, example=r == "assistant") for r, text in prompt] or asked
        log = [_logged(number, entry) for number, entry in enumerate(trace.entries, 1)]
        acted = list(_coded(trace, turns, log) if trace.steps else _called(turns, log))
        placed = {c.number for m in acted for call in m.calls for c in (call, *call.calls)}
        acted += [Message("assistant", calls=(c,)) for c in log if c.number not in placed]
        if trace.report and not turns:
            acted.append(Message("assistant", trace.report.answer or ""))
        return asked + acted


def _logged(number: int, entry: LoggedCall) -> Call:
    return Call(
        f"call_{number}", entry.tool, entry.arguments, entry.text, number, entry.ok, entry.fault
    )


def _coded(trace: Trace, turns: Sequence[Turn], log: Sequence[Call]) -> Iterator[Message]:
    start = 0
    for index, step in enumerate(trace.steps):
        turn = turns[index] if index < len(turns) else Turn()
        made, start = tuple(log[start : step.calls]), step.calls
        call = Call(f"code_{index + 1}", CODE_TOOL, {"code": step.code}, step.output, calls=made)
        yield Message("assistant", turn.said, turn.thought, (call,))
    yield from (Message("assistant", t.said, t.thought) for t in turns[len(trace.steps) :])


def _called(turns: Sequence[Turn], log: Sequence[Call]) -> Iterator[Message]:
    """Calls are numbered afresh, since some servers give every one the same id."""
    start, others = 0, count(1)
    for turn in turns:
        if turn.told:
            yield Message("user", turn.told)
        calls = []
        for use in turn.uses:
            tool, arguments = use.tool, _as_object(use.arguments)
            if logged := next((call for call in log[start:] if _is_logged_as(use, call)), None):
                start = logged.number or start
                reply = logged.reply if use.reply is None else use.reply
                calls.append(replace(logged, tool=tool, arguments=arguments, reply=reply))
            else:
                calls.append(Call(f"other_{next(others)}", tool, arguments, use.reply))
        yield Message("assistant", turn.said, turn.thought, tuple(calls))


def _is_logged_as(use: Use, call: Call) -> bool:
    """A world with many tools is reached through `call_tool`. A last turn is sent no replies."""
    routed = use.tool == "call_tool" and isinstance(use.arguments, dict)
    named = call.tool == use.tool or (routed and call.tool == use.arguments.get("name"))
    return named and (use.reply is None or (call.reply or "") in use.reply)


def _as_object(arguments: Any) -> dict[str, Any]:
    """Every format wants a JSON object, and a model may have written anything."""
    text = storable(json.dumps(arguments, ensure_ascii=False))
    try:
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        return {"malformed": text}
    level = [arguments]
    for _ in range(MAX_ARGUMENT_DEPTH):
        nested = (each.values() if isinstance(each, dict) else each for each in level)
        level = [v for values in nested if not isinstance(values, _SCALARS) for v in values]
    if isinstance(arguments, dict) and not level:
        return dict(json.loads(text))
    return {"malformed": storable(arguments) if isinstance(arguments, str) else text}
