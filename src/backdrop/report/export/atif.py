"""A run as a trajectory in Harbor's Agent Trajectory Interchange Format."""

import json
from dataclasses import asdict
from typing import Any

from backdrop.digests import short_digest
from backdrop.report.export.messages import ExportedCall, ExportedMessage, ExportedRun

VERSION = "ATIF-v1.7"


def _without_empty(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def trajectory(run: ExportedRun) -> dict[str, Any]:
    row, settings = run.row, json.dumps(run.settings, sort_keys=True)
    steps = [_step(number, message) for number, message in enumerate(run.messages(), 1)]
    return _without_empty(
        schema_version=VERSION,
        session_id=f"{row.agent}/{row.task}/{row.variant}/{row.attempt}",
        agent=_without_empty(
            name=row.agent,
            version=short_digest(settings),
            model_name=run.model,
            extra=run.settings,
        ),
        steps=steps,
        notes=" ".join(run.notes) or None,
        final_metrics=run.trace
        and _without_empty(
            total_prompt_tokens=row.input_tokens,
            total_completion_tokens=row.output_tokens,
            total_cost_usd=row.dollars,
            total_steps=len(steps),
        ),
        extra={"backdrop": run.facts()},
    )


def _step(number: int, message: ExportedMessage) -> dict[str, Any]:
    results = [
        {"source_call_id": call.id, "content": call.reply}
        for call in message.calls
        if call.reply is not None
    ]
    return _without_empty(
        step_id=number,
        source="agent" if message.role == "assistant" else message.role,
        message=message.text,
        reasoning_content=message.reasoning or None,
        tool_calls=list(map(_call, message.calls)),
        observation=_without_empty(results=results),
        # The format's way to keep a step out of training data.
        is_copied_context=message.example or None,
    )


def _call(call: ExportedCall) -> dict[str, Any]:
    made = list(map(asdict, call.calls))
    extra = _without_empty(number=call.number, ok=call.ok, fault=call.fault, calls=made)
    named = {"tool_call_id": call.id, "function_name": call.tool, "arguments": call.arguments}
    return named | _without_empty(extra=extra)
