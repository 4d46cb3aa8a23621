"""One episode's messages, which are bought once and replayed after an interruption."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import messages
from pydantic_ai.tools import ToolDefinition

from backdrop.agents.base import Diverged, RequestMeter, StoredReply, Unmetered
from backdrop.agents.models.client import BAD_CALL, OVERFLOW, UNBILLED, Client, ModelStopped
from backdrop.agents.models.pricing import is_measured
from backdrop.agents.models.signs import PromptSize, holds_call
from backdrop.interface import Tool
from backdrop.records import storable
from backdrop.trace import RunWarning


@dataclass(frozen=True)
class ToolUse:
    id: str
    tool: str
    arguments: Any
    """A dictionary, or the raw text if that was not a JSON object."""


@dataclass(frozen=True)
class Turn:
    text: str
    uses: tuple[ToolUse, ...]
    error: str | None = None
    """What to tell the model, if the server could not parse the call that it wrote."""


class Conversation:
    """One episode's messages. The provider's replies are sent back whole, reasoning included."""

    def __init__(self, client: Client, system: str, tools: Sequence[Tool]) -> None:
        self._client = client
        self._tools = [
            # Not strict: constrained decoding would help some providers' models and not others'.
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in tools
        ]
        self.meter: RequestMeter = Unmetered()
        self._sent, self._characters = hashlib.sha256(repr(list(tools)).encode()), 0
        self._history: list[messages.ModelMessage] = []
        self._unsent: list[messages.ModelRequestPart] = []
        if system:
            self.instruct(system)
        self.steps = self.input_tokens = self.output_tokens = 0
        self.measured = True
        """Whether every reply came with its count of tokens."""
        self.dollars: float | None = 0.0
        self.warnings: set[RunWarning] = set()
        self._last_size: PromptSize | None = None
        self._has_reasoned = False

    def tell(self, text: str) -> None:
        """Add a message from the user."""
        if self._tools and self._has_reasoned:
            # Providers drop the reasoning before a user's message, so the count may rightly fall.
            self._last_size = None
        self._unsent.append(messages.UserPromptPart(self._record(text)))

    def instruct(self, text: str) -> None:
        """Add a system message."""
        self._unsent.append(messages.SystemPromptPart(self._record(text)))

    def suppose(self, text: str) -> None:
        """Add a reply that the model is taken to have given, as in a worked example."""
        if self._unsent:
            self._history.append(messages.ModelRequest(self._unsent))
        self._history.append(messages.ModelResponse([messages.TextPart(self._record(text))]))
        self._unsent = []

    def cut_reply(self, text: str) -> None:
        """Replace the text of the last reply, and keep its reasoning."""
        reply = self._history[-1]
        assert isinstance(reply, messages.ModelResponse)
        if text != reply.text:
            first, *_ = texts = [p for p in reply.parts if isinstance(p, messages.TextPart)]
            others = [part for part in reply.parts if not any(part is each for each in texts)]
            self._history[-1] = replace(reply, parts=[*others, replace(first, content=text)])

    def answer(self, use: ToolUse, text: str) -> None:
        """Add a tool's reply to a call."""
        self._unsent.append(messages.ToolReturnPart(use.tool, self._record(text), use.id))

    def next_turn(self) -> Turn:
        """Send what has been added, and return the model's reply, which counts as a step."""
        self._history.append(messages.ModelRequest(self._unsent))
        self._unsent = []
        response, price = self._next_reply()
        self._history.append(response)
        self._count(response, price)
        self._check_for_warnings(response)
        notes = response.metadata or {}
        if OVERFLOW in notes:
            raise ModelStopped("context_overflow", notes[OVERFLOW])
        if response.finish_reason == "content_filter":
            cause = (response.provider_details or {}).get("refusal") or response.text
            raise ModelStopped("refusal", cause or "The provider withheld the reply.")
        if BAD_CALL in notes:
            self.warnings.add(RunWarning.BAD_CALL)
            return Turn("", (), f"Error: your tool call could not be parsed: {notes[BAD_CALL]}")
        calls = response.tool_calls
        uses = (ToolUse(call.tool_call_id, call.tool_name, _read_arguments(call)) for call in calls)
        return Turn(response.text or "", tuple(uses))

    def transcript(self) -> Any:
        return messages.ModelMessagesTypeAdapter.dump_python(self._history, mode="json")

    def _record(self, text: str) -> str:
        """Add text that will be sent to the digest and to the count of characters."""
        self._sent.update(json.dumps(text).encode())
        self._characters += len(text)
        return text

    def _count(self, response: messages.ModelResponse, price: float | None) -> None:
        self.steps += 1
        self.input_tokens += response.usage.input_tokens
        self.output_tokens += response.usage.output_tokens
        self.measured &= is_measured(response) or _is_unbilled(response)
        self.dollars = None if price is None or self.dollars is None else self.dollars + price

    def _check_for_warnings(self, response: messages.ModelResponse) -> None:
        if response.finish_reason == "length":
            self.warnings.add(RunWarning.REPLY_CUT)
        size = PromptSize(self._characters, response.usage.input_tokens)
        if size.is_truncated(self._last_size):
            self.warnings.add(RunWarning.PROMPT_TRUNCATED)
        self._last_size = size
        self._has_reasoned |= response.thinking is not None
        self._has_reasoned |= bool(response.usage.details.get("reasoning_tokens"))
        # A reasoning parser with no tool parser after it may leave the call in the reasoning.
        text = (response.text or "").strip() or response.thinking or ""
        parsed = response.tool_calls or BAD_CALL in (response.metadata or {})
        if not parsed and holds_call(text, (tool.name for tool in self._tools)):
            self.warnings.add(RunWarning.CALLS_AS_TEXT)

    def _price(self, response: messages.ModelResponse) -> float | None:
        if _is_unbilled(response):
            return 0.0 if self._client.pricing.rates() else None
        return self._client.pricing.price(response)

    def _next_reply(self) -> tuple[messages.ModelResponse, float | None]:
        """A stored reply serves only if it answered exactly what would be sent now."""
        asked, adapter = self._sent.hexdigest(), messages.ModelMessagesTypeAdapter
        if self.steps < len(self.meter.replies):
            stored = self.meter.replies[self.steps]
            if stored.asked != asked:
                raise Diverged(f"What the model is sent at step {self.steps + 1} has changed.")
        else:
            fresh = self._client.request(self._history, self._tools, self.meter, not self.steps)
            reply = json.dumps(adapter.dump_python([fresh], mode="json"), ensure_ascii=False)
            stored = StoredReply(asked=asked, reply=storable(reply), dollars=self._price(fresh))
            self.meter.store_reply(stored)
        # Even a fresh reply is used as it was stored, so that a replay cannot differ from it.
        (response,) = adapter.validate_json(stored.reply)
        assert isinstance(response, messages.ModelResponse)
        return response, stored.dollars


def _is_unbilled(response: messages.ModelResponse) -> bool:
    """A step that came as an HTTP error has no count of tokens, and counts as none."""
    return bool((response.metadata or {}).get(UNBILLED))


def _read_arguments(part: messages.ToolCallPart) -> Any:
    try:
        return part.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return str(part.args)
