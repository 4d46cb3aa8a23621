"""One episode's messages, which are bought once and replayed after an interruption."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import messages
from pydantic_ai.tools import ToolDefinition

from backdrop.agents.base import Diverged, RequestMeter, StoredReply, Unmetered
from backdrop.agents.models.client import Client, ModelStopped, is_measured
from backdrop.interface import Tool
from backdrop.records import storable

# Tokenizers give about 4 characters a token, and indented JSON not much more.
_MOST_CHARACTERS_PER_TOKEN = 12
_CUT_REPLY = "A reply reached the limit on output tokens. `--setting max_tokens=N` raises it."
_CUT_CONTEXT = (
    "The server counted far fewer tokens than it was sent, so it may be cutting the context. "
    "Check its context length."
)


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
        self.warnings: set[str] = set()

    def tell(self, text: str) -> None:
        self._unsent.append(messages.UserPromptPart(self._noted(text)))

    def instruct(self, text: str) -> None:
        self._unsent.append(messages.SystemPromptPart(self._noted(text)))

    def suppose(self, text: str) -> None:
        """Add a reply that the model is taken to have given, as in a worked example."""
        if self._unsent:
            self._history.append(messages.ModelRequest(self._unsent))
        self._history.append(messages.ModelResponse([messages.TextPart(self._noted(text))]))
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
        self._unsent.append(messages.ToolReturnPart(use.tool, self._noted(text), use.id))

    def next_turn(self) -> Turn:
        self._history.append(messages.ModelRequest(self._unsent))
        self._unsent = []
        response, price = self._next_reply()
        self._history.append(response)
        self.steps += 1
        self.input_tokens += response.usage.input_tokens
        self.output_tokens += response.usage.output_tokens
        self.measured &= is_measured(response)
        if response.finish_reason == "length":
            self.warnings.add(_CUT_REPLY)
        if 0 < response.usage.input_tokens * _MOST_CHARACTERS_PER_TOKEN < self._characters - 8000:
            self.warnings.add(_CUT_CONTEXT)
        self.dollars = None if price is None or self.dollars is None else self.dollars + price
        if response.finish_reason == "content_filter":
            raise ModelStopped("refusal", response.text or "The provider withheld the reply.")
        uses = (ToolUse(p.tool_call_id, p.tool_name, _arguments(p)) for p in response.tool_calls)
        return Turn(response.text or "", tuple(uses))

    def transcript(self) -> Any:
        return messages.ModelMessagesTypeAdapter.dump_python(self._history, mode="json")

    def _noted(self, text: str) -> str:
        self._sent.update(json.dumps(text).encode())
        self._characters += len(text)
        return text

    def _next_reply(self) -> tuple[messages.ModelResponse, float | None]:
        """A stored reply serves only if it answered exactly what would be sent now."""
        asked, adapter = self._sent.hexdigest(), messages.ModelMessagesTypeAdapter
        if self.steps < len(self.meter.replies):
            stored = self.meter.replies[self.steps]
            if stored.asked != asked:
                raise Diverged(f"What the model is sent at step {self.steps + 1} has changed.")
        else:
            fresh = self._client.request(self._history, self._tools, self.meter)
            reply = json.dumps(adapter.dump_python([fresh], mode="json"), ensure_ascii=False)
            stored = StoredReply(
                asked=asked, reply=storable(reply), dollars=self._client.price(fresh)
            )
            self.meter.store_reply(stored)
        # Even a fresh reply is used as it was stored, so that a replay cannot differ from it.
        (response,) = adapter.validate_json(stored.reply)
        assert isinstance(response, messages.ModelResponse)
        return response, stored.dollars


def _arguments(part: messages.ToolCallPart) -> Any:
    try:
        return part.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return str(part.args)
