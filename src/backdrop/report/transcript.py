"""A model's own messages, read from a stored transcript without importing its library."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from backdrop.trace import Ending

Speaker = Literal["system", "user", "assistant"]

_ROLES: dict[str, Speaker] = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}


@dataclass
class ModelCall:
    """A call as the model wrote it. `reply` is None if none was sent back."""

    tool: str
    arguments: Any
    reply: str | None = None
    written: str = ""
    """The arguments as text, before they were parsed."""


@dataclass
class ModelTurn:
    """One reply of the model, and what it was `told` in words just before."""

    told: str = ""
    thought: str = ""
    said: str = ""
    uses: list[ModelCall] = field(default_factory=list)


def _messages(ending: Ending) -> tuple[list[dict[str, Any]], int]:
    """The messages, if the transcript is a list of them, and where the model's own begin."""
    stored = ending.transcript if isinstance(ending.transcript, list) else []
    messages = [
        each for each in stored if isinstance(each, dict) and isinstance(each.get("parts"), list)
    ]
    replies = [index for index, each in enumerate(messages) if each.get("kind") == "response"]
    # The replies of a worked example come first, and are not counted as steps.
    own = replies if ending.steps is None else replies[max(0, len(replies) - ending.steps) :]
    return messages, own[0] if own else len(messages)


def opening(ending: Ending) -> list[tuple[Speaker, str]]:
    """What a model was sent before its first reply, worked examples included."""
    messages, first = _messages(ending)
    return [
        (_ROLES[part["part_kind"]], _text(part))
        for message in messages[:first]
        for part in _parts(message, *_ROLES)
    ]


def conversation(ending: Ending) -> tuple[str, list[ModelTurn]]:
    """The prompt, worked examples included, and then the model's real turns."""
    messages, first = _messages(ending)
    prompt = "\n\n".join(f"{role.upper()}:\n{text}" for role, text in opening(ending))
    turns: list[ModelTurn] = []
    waiting: list[tuple[object, ModelCall]] = []
    told = ""
    for message in messages[first:]:
        if message.get("kind") == "response":
            calls = _parts(message, "tool-call")
            uses = list(map(_read_call, calls))
            waiting = list(zip((part.get("tool_call_id") for part in calls), uses, strict=True))
            turns.append(
                ModelTurn(
                    told, _join_parts(message, "thinking"), _join_parts(message, "text"), uses
                )
            )
            continue
        told = _join_parts(message, "user-prompt")
        for part in _parts(message, "tool-return"):
            # Some servers give every call the same id, so each is answered once, in order.
            unanswered = (use for name, use in waiting if name == part.get("tool_call_id"))
            if use := next((use for use in unanswered if use.reply is None), None):
                use.reply = _text(part)
    return prompt, turns


def _parts(message: dict[str, Any], *kinds: str) -> list[dict[str, Any]]:
    parts = (part for part in message["parts"] if isinstance(part, dict))
    return [part for part in parts if part.get("part_kind") in kinds]


def _join_parts(message: dict[str, Any], kind: str) -> str:
    return "\n\n".join(map(_text, _parts(message, kind))).strip()


def _text(part: dict[str, Any]) -> str:
    return as_text(part.get("content") or "")


def as_text(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _read_call(part: dict[str, Any]) -> ModelCall:
    written = as_text(part.get("args") or {})
    try:
        arguments = json.loads(written)
    except (ValueError, RecursionError):
        arguments = written
    return ModelCall(str(part.get("tool_name")), arguments, written=written)
