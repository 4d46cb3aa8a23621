"""A model's own messages, read from a stored transcript without importing its library."""

import json
from dataclasses import dataclass, field
from typing import Any

from backdrop.episode.trace import Ending


@dataclass
class Use:
    """A call as the model wrote it. `reply` is None if none was sent back."""

    tool: str
    arguments: Any
    reply: str | None = None


@dataclass
class Turn:
    """One reply of the model, and what it was `told` in words just before."""

    told: str = ""
    thought: str = ""
    said: str = ""
    uses: list[Use] = field(default_factory=list)


def conversation(ending: Ending) -> tuple[str, list[Turn]]:
    """The prompt, worked examples included, and then the model's real turns."""
    stored = ending.transcript if isinstance(ending.transcript, list) else []
    messages = [each for each in stored if isinstance(each, dict) and "parts" in each]
    replies = [index for index, each in enumerate(messages) if each.get("kind") == "response"]
    # The replies of a worked example come first, and are not counted as steps.
    own = replies if ending.steps is None else replies[max(0, len(replies) - ending.steps) :]
    first = own[0] if own else len(messages)
    roles = {"system-prompt": "SYSTEM", "user-prompt": "USER", "text": "ASSISTANT"}
    prompt = "\n\n".join(
        f"{roles[part['part_kind']]}:\n{_text(part)}"
        for message in messages[:first]
        for part in message["parts"]
        if part.get("part_kind") in roles
    )
    turns: list[Turn] = []
    waiting: list[tuple[object, Use]] = []
    told = ""
    for message in messages[first:]:
        if message.get("kind") == "response":
            calls = _parts(message, "tool-call")
            uses = [Use(str(part.get("tool_name")), _parsed(part.get("args"))) for part in calls]
            waiting = list(zip((part.get("tool_call_id") for part in calls), uses, strict=True))
            turns.append(Turn(told, _joined(message, "thinking"), _joined(message, "text"), uses))
            continue
        told = _joined(message, "user-prompt")
        for part in _parts(message, "tool-return"):
            # Some servers give every call the same id, so each is answered once, in order.
            unanswered = (use for name, use in waiting if name == part.get("tool_call_id"))
            if use := next((use for use in unanswered if use.reply is None), None):
                use.reply = _text(part)
    return prompt, turns


def _parts(message: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [part for part in message["parts"] if part.get("part_kind") == kind]


def _joined(message: dict[str, Any], kind: str) -> str:
    return "\n\n".join(map(_text, _parts(message, kind))).strip()


def _text(part: dict[str, Any]) -> str:
    content = part.get("content") or ""
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _parsed(arguments: Any) -> Any:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments or {}
    except (ValueError, RecursionError):
        return arguments
