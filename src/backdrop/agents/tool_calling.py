"""The scaffold that lets a model call a world's tools."""

import json
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from backdrop.agents.model_agent import Scaffold
from backdrop.agents.models import Client, Conversation, ToolUse
from backdrop.episode.seam import Seam
from backdrop.episode.trace import Stop
from backdrop.errors import suggestion
from backdrop.interface import Tool

_PROMPT_FILE = (files(__package__) / "prompts.toml").read_text("utf-8")
PROMPTS: dict[str, str] = tomllib.loads(_PROMPT_FILE)

# OpenAI accepts 128 tools and names of 64 characters, and no provider is known to accept less.
MOST_TOOLS, LONGEST_NAME = 127, 64

_TRUTHS = {"true": True, "false": False}
_NOT_AN_OBJECT = "Error: the arguments must be a JSON object, from each name to its value."


def _tool(name: str, description: str, required: list[str], /, **properties: Any) -> Tool:
    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(name, "", description, schema)


def finish_tool(answer_rule: str) -> Tool:
    return _tool(
        "finish",
        f"{PROMPTS['finish']} The answer: {answer_rule}",
        ["success"],
        success={"type": "boolean", "description": PROMPTS["success"]},
        answer={"type": "string", "description": answer_rule},
    )


def _too_many(tools: Sequence[Tool]) -> bool:
    return len(tools) > MOST_TOOLS or any(len(tool.name) > LONGEST_NAME for tool in tools)


def _directory(tools: Sequence[Tool]) -> list[Tool]:
    """Three tools that lead to all the others. Every app is listed, in the grant or not."""
    apps = {"type": "string", "enum": sorted({tool.app for tool in tools})}
    name = {"type": "string", "description": "A name from list_tools."}
    # As text, since some providers allow no object whose keys are not declared.
    arguments = {"type": "string", "description": "Its arguments, as a JSON object."}
    return [
        _tool("list_tools", PROMPTS["list_tools"], ["app"], app=apps),
        _tool("describe_tool", PROMPTS["describe_tool"], ["name"], name=name),
        _tool("call_tool", PROMPTS["call_tool"], ["name"], name=name, arguments=arguments),
    ]


class ToolCalling(Scaffold):
    kind, prompt = "tools", _PROMPT_FILE

    def begin(self, client: Client, seam: Seam) -> Conversation:
        table = seam.suite.table
        tools = _directory(seam.tools) if _too_many(seam.tools) else seam.tools
        system = f"{PROMPTS['system']}\n\n{table.guidance}".strip()
        conversation = Conversation(client, system, [*tools, finish_tool(table.answer_rule)])
        conversation.tell(seam.family.instruction)
        return conversation

    def converse(self, seam: Seam, conversation: Conversation, max_steps: int) -> Stop:
        shown = 0
        said: str | None = None  # Its last plain text, once it has been reminded.
        while conversation.steps < max_steps:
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
            elif said is None and conversation.steps < max_steps:
                said = turn.text
                conversation.tell(PROMPTS["reminder"])
            elif report := turn.text.strip() or (said or "").strip():
                seam.finish(None, report)
                return "replied"
            else:
                return "returned"
        return "step_cap"


def _use(seam: Seam, use: ToolUse) -> str:
    routed = _too_many(seam.tools) and use.tool in ("list_tools", "describe_tool", "call_tool")
    if use.tool != "finish" and not routed:
        return seam.call(use.tool, use.arguments, shown=False).text
    if not isinstance(use.arguments, dict):
        return _NOT_AN_OBJECT
    if routed:
        return _route(seam, use.tool, use.arguments)
    success = _TRUTHS.get(str(use.arguments.get("success", True)).casefold())
    if success is None:
        return "Error: `success` must be true or false."
    seam.finish(success, use.arguments.get("answer"))
    return "Reported."


def _route(seam: Seam, question: str, arguments: dict[str, Any]) -> str:
    if question == "list_tools":
        listed = [f"{t.name}: {t.description}" for t in seam.tools if t.app == arguments.get("app")]
        apps = ", ".join(sorted({tool.app for tool in seam.tools}))
        return "\n".join(listed) or f"Error: the apps are {apps}."
    tools, name = {tool.name: tool for tool in seam.tools}, str(arguments.get("name"))
    if name not in tools:
        return f"Error: there is no tool {name!r}.{suggestion(name, tools)}"
    if question == "describe_tool":
        return json.dumps({"description": tools[name].description, **tools[name].parameters})
    given = arguments.get("arguments") or {}
    try:
        given = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        given = "not JSON"  # Still an attempt, which the seam logs and refuses.
    return seam.call(name, given, shown=False).text
