"""Turns a run's timeline into the messages and calls that every export of transcripts writes."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, count, repeat
from typing import Any

from backdrop.episode.live import MAX_ARGUMENT_DEPTH
from backdrop.grading.modes import Grade
from backdrop.outcomes import Outcome
from backdrop.records import storable
from backdrop.report.labels import SCRIPTED
from backdrop.report.timeline import TimelineCall, align
from backdrop.report.transcript import ModelCall, ModelTurn, Speaker, conversation, opening
from backdrop.trace import Trace

_SCALARS = (str, int, float, type(None))

CODE_TOOL = "execute"
LICENCE = (
    "This holds text from AppWorld's apps and tasks, which its licence lets you publish only "
    "encrypted (see `appworld pack`). So does the study."
)


@dataclass(frozen=True)
class ExportedCall:
    id: str
    tool: str
    arguments: dict[str, Any]
    reply: str | None
    number: int | None = None
    """Its place in the call log, from 1. None if it never reached the world."""
    ok: bool | None = None
    fault: str | None = None
    calls: tuple["ExportedCall", ...] = ()
    """For a piece of code, what it called. The agent saw only what the code printed."""


@dataclass(frozen=True)
class ExportedMessage:
    role: Speaker
    text: str = ""
    reasoning: str = ""
    calls: tuple[ExportedCall, ...] = ()
    example: bool = False
    """A reply of the prompt's worked example, which the model did not write."""


@dataclass(frozen=True)
class ExportedRun:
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
        """List what a reader of this run alone must be told."""
        notes = [f"The agent is {SCRIPTED}."] if self.row.scripted else []
        if not self.trace:
            notes.append(self.absence)
        elif self.model is None:
            notes.append(
                "Backdrop saw none of this agent's messages, so these are made from its calls."
            )
        return [*notes, LICENCE] if self.on_appworld else notes

    def facts(self) -> dict[str, Any]:
        """The outcome row, and what explains it."""
        trace, modes = self.trace, self.grade.modes if self.grade else {}
        failed = (r.name for r in (trace.verdict.requirements if trace else ()) if not r.passed)
        questions = trace.questions if trace else None
        return asdict(self.row) | {
            "questions": None if questions is None else [each.model_dump() for each in questions],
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

    def messages(self) -> list[ExportedMessage]:
        asked = [ExportedMessage("user", self.instruction)]
        if not self.trace:
            return asked
        trace, turns = self.trace, []
        if self.model:
            turns = conversation(trace.ending)[1]
            prompt = opening(trace.ending)
            asked = [
                ExportedMessage(r, text, example=r == "assistant") for r, text in prompt
            ] or asked
        acted = list(_messages(trace, turns))
        if trace.report and not turns:
            acted.append(ExportedMessage("assistant", trace.report.answer or ""))
        return asked + acted


def _messages(trace: Trace, turns: Sequence[ModelTurn]) -> Iterator[ExportedMessage]:
    """Write the timeline's steps in the model's own words, with code as a call of `execute`."""
    unlogged = count(1)

    # Calls get new ids, since some servers give every call the same one.
    def export(action: TimelineCall) -> ExportedCall:
        if not (number := action.number):
            arguments = _as_object(action.arguments)
            return ExportedCall(f"other_{next(unlogged)}", action.tool, arguments, action.reply)
        fault = trace.entries[number - 1].fault
        return ExportedCall(
            f"call_{number}", action.tool, action.arguments, action.reply, number, action.ok, fault
        )

    for step, turn in zip(align(trace, turns), chain(turns, repeat(ModelTurn())), strict=False):
        calls = tuple(map(export, step.calls))
        if step.code is not None:
            code = {"code": step.code}
            calls = (
                ExportedCall(f"code_{step.number}", CODE_TOOL, code, step.output, calls=calls),
            )
        elif turn.uses:
            calls = tuple(map(_as_written, calls, turn.uses))
        if step.told:
            yield ExportedMessage("user", step.told)
        yield ExportedMessage("assistant", turn.said, turn.thought, calls)


def _as_written(call: ExportedCall, use: ModelCall) -> ExportedCall:
    reply = call.reply if use.reply is None else use.reply
    return replace(call, tool=use.tool, arguments=_as_object(use.arguments), reply=reply)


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
