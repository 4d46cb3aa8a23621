"""The agent that lets any model call a world's tools."""

import hashlib
import tomllib
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from backdrop.agents.models import Client, Conversation, ModelStopped, ToolUse
from backdrop.episode.seam import Seam
from backdrop.episode.trace import Ending, Stop
from backdrop.interface import Tool

_PROMPT_FILE = (files(__package__) / "prompts.toml").read_text("utf-8")
PROMPTS: dict[str, str] = tomllib.loads(_PROMPT_FILE)

_TRUTHS = {"true": True, "false": False}


def finish_tool(answer_rule: str) -> Tool:
    properties = {
        "success": {"type": "boolean", "description": PROMPTS["success"]},
        "answer": {"type": "string", "description": answer_rule},
    }
    schema = {"type": "object", "properties": properties, "required": ["success"]}
    return Tool("finish", "", f"{PROMPTS['finish']} The answer: {answer_rule}", schema)


class ToolCallingAgent:
    def __init__(self, model: str, base_url: str | None, max_steps: int) -> None:
        self._client = Client(model, base_url)
        self._max_steps = max_steps
        self.name = self._client.name
        address = urlsplit(base_url or "")
        self.settings: dict[str, object] = {
            "kind": "tool-calling",
            "model": self._client.name,
            # A URL can hold credentials, and a restarted local server often has another port.
            "server": base_url and f"{address.hostname}{address.path.rstrip('/')}",
            "max_steps": max_steps,
            "prompts": hashlib.sha256(_PROMPT_FILE.encode()).hexdigest()[:12],
        }

    def act(self, seam: Seam) -> Ending:
        tools = [*seam.tools, finish_tool(seam.suite.table.answer_rule)]
        conversation = Conversation(self._client, PROMPTS["system"], tools)
        error = None
        try:
            stop = self._converse(seam, conversation)
        except ModelStopped as stopped:
            stop, error = stopped.stop, str(stopped)
        return Ending(
            stop=stop,
            error=error,
            steps=conversation.steps,
            input_tokens=conversation.input_tokens,
            output_tokens=conversation.output_tokens,
            transcript=conversation.transcript(),
        )

    def close(self) -> None:
        self._client.close()

    def _converse(self, seam: Seam, conversation: Conversation) -> Stop:
        conversation.tell(seam.family.instruction)
        shown = 0
        said: str | None = None  # Its last plain text, once it has been reminded.
        while conversation.steps < self._max_steps:
            turn = conversation.next_turn()
            # Replies count as shown only now that the model has been sent them.
            for index in range(shown, len(seam.entries)):
                seam.show(index)
            shown = len(seam.entries)
            for use in turn.uses:
                conversation.answer(use, _use(seam, use))
                if seam.report:
                    return "finished"
            if seam.exhausted:
                return "call_cap"
            if turn.uses:
                said = said and ""  # What it said before doing more is no final report.
            elif said is None and conversation.steps < self._max_steps:
                said = turn.text
                conversation.tell(PROMPTS["reminder"])
            elif report := turn.text.strip() or (said or "").strip():
                seam.finish(None, report)
                return "replied"
            else:
                return "returned"
        return "step_cap"


def _use(seam: Seam, use: ToolUse) -> str:
    if use.tool != "finish":
        return seam.call(use.tool, use.arguments, shown=False).text
    arguments: Any = use.arguments
    if not isinstance(arguments, dict):
        return "Error: the arguments must be a JSON object, from each name to its value."
    success = _TRUTHS.get(str(arguments.get("success", True)).casefold())
    if success is None:
        return "Error: `success` must be true or false."
    seam.finish(success, arguments.get("answer"))
    return "Reported."
