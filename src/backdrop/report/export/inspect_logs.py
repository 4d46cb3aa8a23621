"""One agent's runs of one variant as an Inspect log. This needs the `inspect` extra.

The records are Inspect's own. Its public writer takes every sample at once, so they are put into
the log's zip archive here, one at a time.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from inspect_ai import event, log, model
from inspect_ai.scorer import CORRECT, INCORRECT, Score
from inspect_ai.tool import ToolCall, ToolCallError
from pydantic import BaseModel

from backdrop import __version__
from backdrop.grading.modes import mode_names
from backdrop.outcomes import Outcome
from backdrop.report.export.messages import LICENCE, ExportedCall, ExportedMessage, ExportedRun


def write(path: Path, runs: Iterable[ExportedRun]) -> None:
    rows, summaries, on_appworld = [], [], False
    with ZipFile(path, "x", ZIP_DEFLATED) as archive:
        for run in runs:
            sample = _sample(run)
            summaries.append(_dump(sample.summary()))
            condensed = _dump(log.condense_sample(sample))
            archive.writestr(
                f"samples/{sample.id}_epoch_{sample.epoch}.json", json.dumps(condensed)
            )
            rows.append(run.row)
            on_appworld |= run.on_appworld
        header = _dump(_header(run, rows, on_appworld))
        start = {part: header[part] for part in ("version", "eval", "plan")}
        archive.writestr("_journal/start.json", json.dumps(start))
        archive.writestr("summaries.json", json.dumps(summaries))
        archive.writestr("header.json", json.dumps(header))


def _dump(record: BaseModel) -> dict[str, Any]:
    return record.model_dump(mode="json", exclude_none=True)


def _model_name(run: ExportedRun) -> str:
    if run.model:
        return run.model.replace(":", "/", 1)
    return f"{run.settings['kind']}/{run.row.agent}"


def _marks(row: Outcome) -> dict[str, bool]:
    fired = {mode: mode in row.modes for mode in mode_names()}
    return {"passed": bool(row.passed), "goal_met": bool(row.goal_met), **fired}


def _error(message: str) -> log.EvalError:
    return log.EvalError(message=message, traceback=message, traceback_ansi=message)


def _usage(name: str, rows: Sequence[Outcome]) -> dict[str, model.ModelUsage]:
    """Nothing unless every run has its count, since a partial sum would look whole."""
    if not rows or any(r.input_tokens is None or r.output_tokens is None for r in rows):
        return {}
    into, out = sum(r.input_tokens or 0 for r in rows), sum(r.output_tokens or 0 for r in rows)
    priced = all(row.dollars is not None for row in rows)
    cost = sum(row.dollars or 0 for row in rows) if priced else None
    used = model.ModelUsage(
        input_tokens=into, output_tokens=out, total_tokens=into + out, total_cost=cost
    )
    return {name: used}


def _scores(run: ExportedRun, facts: dict[str, Any]) -> Iterator[tuple[str, Score]]:
    why = facts["evaluator_error"] or "\n".join(facts["failed_requirements"]) or None
    for name, mark in _marks(run.row).items():
        if name in mode_names():
            note = facts["evidence"].get(name, {}).get("note")
            yield name, Score(value=int(mark), explanation=note)
        else:
            value = CORRECT if mark else INCORRECT
            yield (
                name,
                Score(value=value, answer=facts["answer"], explanation=None if mark else why),
            )


def _sample(run: ExportedRun) -> log.EvalSample:
    row, name, facts = run.row, _model_name(run), run.facts()
    sample = log.EvalSample(
        id=row.task,
        epoch=row.attempt,
        input=run.instruction,
        target="",
        uuid=uuid.uuid4().hex,
        metadata=facts | {"notes": run.notes},
    )
    if not run.trace:
        sample.error = _error(run.absence)
        return sample
    for message in run.messages():
        said = _chat_message(message, name)
        if isinstance(said, model.ChatMessageAssistant) and not message.example:
            stop: model.StopReason = "tool_calls" if message.calls else "stop"
            choice = model.ChatCompletionChoice(message=said, stop_reason=stop)
            sample.output = model.ModelOutput(model=name, choices=[choice])
            if run.model:
                sample.events.append(
                    event.ModelEvent(
                        model=name,
                        input=list(sample.messages),
                        tools=[],
                        tool_choice="auto",
                        config=model.GenerateConfig(),
                        output=sample.output,
                    )
                )
        sample.messages.append(said)
        for call in message.calls:
            sample.events += [_event(call), *(_event(each, call) for each in call.calls)]
            if call.reply is not None:
                sample.messages.append(
                    model.ChatMessageTool(
                        content=call.reply,
                        tool_call_id=call.id,
                        function=call.tool,
                        error=_failure(call),
                    )
                )
    sample.scores = dict(_scores(run, facts))
    sample.events += [event.ScoreEvent(score=s, scorer=key) for key, s in sample.scores.items()]
    sample.model_usage = _usage(name, [row])
    return sample


def _chat_message(message: ExportedMessage, name: str) -> model.ChatMessage:
    if message.role == "system":
        return model.ChatMessageSystem(content=message.text)
    if message.role == "user":
        return model.ChatMessageUser(content=message.text)
    content: str | list[model.Content] = message.text
    if message.reasoning:
        thought = model.ContentReasoning(reasoning=message.reasoning)
        content = [thought, model.ContentText(text=message.text)]
    return model.ChatMessageAssistant(
        content=content,
        tool_calls=[ToolCall(c.id, c.tool, c.arguments) for c in message.calls] or None,
        source="input" if message.example else "generate",
        model=None if message.example else name,
    )


def _failure(call: ExportedCall) -> ToolCallError | None:
    return ToolCallError("unknown", call.reply or "") if call.ok is False else None


def _event(call: ExportedCall, within: ExportedCall | None = None) -> event.ToolEvent:
    known = {"number": call.number, "fault": call.fault, "within": within and within.id}
    return event.ToolEvent(
        id=call.id,
        function=call.tool,
        arguments=call.arguments,
        result=call.reply or "",
        error=_failure(call),
        metadata={name: value for name, value in known.items() if value} or None,
    )


def _results(rows: Sequence[Outcome], graded: Sequence[Outcome]) -> log.EvalResults:
    """Attempts are averaged within a task first, as in a report and in Inspect's own reducer."""
    marks: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for row in graded:
        for name, mark in _marks(row).items():
            marks[name][row.task].append(mark)
    scores = []
    for name, tasks in marks.items():
        kind = "mean" if name in mode_names() else "accuracy"
        metric = log.EvalMetric(name=kind, value=fmean(map(fmean, tasks.values())))
        scores.append(
            log.EvalScore(
                name=name,
                scorer=name,
                reducer="mean",
                scored_samples=len(tasks),
                unscored_samples=len({row.task for row in rows}) - len(tasks),
                metrics={kind: metric},
            )
        )
    return log.EvalResults(total_samples=len(rows), completed_samples=len(graded), scores=scores)


def _header(run: ExportedRun, rows: Sequence[Outcome], on_appworld: bool) -> log.EvalLog:
    row, name = run.row, _model_name(run)
    graded = [each for each in rows if each.passed is not None]
    tasks = list(dict.fromkeys(each.task for each in rows))
    now = datetime.now(UTC).isoformat(timespec="seconds")
    missing = len(rows) - len(graded)
    return log.EvalLog(
        status="error" if missing else "success",
        error=_error(f"{missing} of {len(rows)} planned runs have no verdict.")
        if missing
        else None,
        eval=log.EvalSpec(
            eval_id=uuid.uuid4().hex,
            run_id=uuid.uuid4().hex,
            task_id=uuid.uuid4().hex,
            created=now,
            task=f"backdrop/{row.variant}",
            task_args={"agent": row.agent, "variant": row.variant},
            tags=["scripted"] if row.scripted else None,
            dataset=log.EvalDataset(
                name="+".join(sorted({each.suite for each in rows})),
                samples=len(tasks),
                sample_ids=tasks,
            ),
            model=name,
            config=log.EvalConfig(epochs=max(each.attempt for each in rows)),
            packages={"backdrop-eval": __version__},
            metadata={"agent": run.settings} | ({"licence": LICENCE} if on_appworld else {}),
        ),
        results=_results(rows, graded),
        stats=log.EvalStats(started_at=now, completed_at=now, model_usage=_usage(name, graded)),
    )
