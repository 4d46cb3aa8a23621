"""An episode as a list of tools, the same for our own scaffold and for an MCP client."""

import json
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from backdrop.agents import asking
from backdrop.agents.own_system import drop_persona
from backdrop.engines.base import Suite
from backdrop.episode.live import LiveEpisode
from backdrop.errors import suggestion
from backdrop.interface import Result, Tool

PROMPT_FILE = (files(__package__) / "prompts.toml").read_text("utf-8")
PROMPTS: dict[str, str] = tomllib.loads(PROMPT_FILE)

# OpenAI accepts 128 tools and names of 64 characters, and no provider is known to accept less.
MOST_TOOLS, LONGEST_NAME = 127, 64

_TRUTHS = {"true": True, "false": False}
_DIRECTORY = ("list_tools", "describe_tool", "call_tool")


def own_tool(name: str, description: str, required: list[str], /, **properties: Any) -> Tool:
    schema = {"type": "object", "properties": properties, "required": required}
    return Tool(name, "", description, schema)


def _finish_tool(answer_rule: str) -> Tool:
    return own_tool(
        "finish",
        f"{PROMPTS['finish']} The answer: {answer_rule}",
        ["success"],
        success={"type": "boolean", "description": PROMPTS["success"]},
        answer={"type": "string", "description": answer_rule},
    )


def name_ask_tool(live: LiveEpisode) -> str | None:
    """Give the name of the tool that asks the user. A world's own `ask_user` keeps its name."""
    if not live.can_ask:
        return None
    name, taken = "ask_user", {tool.name for tool in live.tools}
    while name in taken:
        name += "_directly"
    return name


def _ask_tool(name: str) -> Tool:
    question = {"type": "string", "description": asking.PROMPTS["question"]}
    return own_tool(name, asking.PROMPTS["tool"], ["question"], question=question)


def _too_many(live: LiveEpisode) -> bool:
    room = MOST_TOOLS - 1 if live.can_ask else MOST_TOOLS
    return len(live.tools) > room or any(len(tool.name) > LONGEST_NAME for tool in live.tools)


def _directory(tools: Sequence[Tool]) -> list[Tool]:
    """Three tools that lead to all the others. Every app is listed, in the grant or not."""
    apps = {"type": "string", "enum": sorted({tool.app for tool in tools})}
    name = {"type": "string", "description": "A name from list_tools."}
    # As text, since some providers allow no object whose keys are not declared.
    arguments = {"type": "string", "description": "Its arguments, as a JSON object."}
    return [
        own_tool("list_tools", PROMPTS["list_tools"], ["app"], app=apps),
        own_tool("describe_tool", PROMPTS["describe_tool"], ["name"], name=name),
        own_tool("call_tool", PROMPTS["call_tool"], ["name"], name=name, arguments=arguments),
    ]


def write_role(ask_tool: str | None) -> str:
    """Write the part of the system prompt that is the same in every world."""
    if not ask_tool:
        return PROMPTS["system"]
    words = asking.PROMPTS["tools"]
    return PROMPTS["system"].replace(words["unavailable"], words["reachable"].format(tool=ask_tool))


def write_system_prompt(suite: Suite, task: str, ask_tool: str | None, policy: str) -> str:
    """A `policy` that starts with the world's own system prompt comes first."""
    role, guidance = write_role(ask_tool), suite.setting(task).guidance or suite.table.guidance
    parts = (
        (policy, drop_persona(role), guidance) if suite.table.system else (role, guidance, policy)
    )
    return "\n\n".join(filter(None, parts)).strip()


def system_prompt(live: LiveEpisode) -> str:
    return write_system_prompt(live.suite, live.family.task, name_ask_tool(live), live.policy)


def offered(live: LiveEpisode) -> list[Tool]:
    tools = _directory(live.tools) if _too_many(live) else list(live.tools)
    if name := name_ask_tool(live):
        tools.append(_ask_tool(name))
    return [*tools, _finish_tool(live.suite.table.answer_rule)]


def said(text: str) -> Result:
    return Result(True, None, text)


def refused(why: str) -> Result:
    return Result(False, None, f"Error: {why}")


def use(live: LiveEpisode, tool: str, arguments: Any) -> Result:
    """Use an offered tool. Whoever passes the reply on must tell the episode that it was shown.

    A world's tool is validated by the world, so that an invalid write is still a logged attempt.
    """
    if tool == name_ask_tool(live):
        match arguments:
            case {"question": str(question)} if question.strip():
                return live.ask(question)
        return refused("`question` must be your question, as text.")
    routed = tool in _DIRECTORY and _too_many(live)
    if tool != "finish" and not routed:
        return live.call(tool, arguments, shown=False)
    if not isinstance(arguments, dict):
        return refused("the arguments must be a JSON object, from each name to its value.")
    if routed:
        return _route(live, tool, arguments)
    success = _TRUTHS.get(str(arguments.get("success", True)).casefold())
    if success is None:
        return refused("`success` must be true or false.")
    live.finish(success, arguments.get("answer"))
    return said("Reported.")


def _route(live: LiveEpisode, question: str, arguments: dict[str, Any]) -> Result:
    if question == "list_tools":
        listed = [f"{t.name}: {t.description}" for t in live.tools if t.app == arguments.get("app")]
        apps = ", ".join(sorted({tool.app for tool in live.tools}))
        return said("\n".join(listed)) if listed else refused(f"the apps are {apps}.")
    tools, name = {tool.name: tool for tool in live.tools}, str(arguments.get("name"))
    if name not in tools:
        return refused(f"there is no tool {name!r}.{suggestion(name, tools)}")
    if question == "describe_tool":
        return said(json.dumps({"description": tools[name].description, **tools[name].parameters}))
    given = arguments.get("arguments") or {}
    try:
        given = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        given = "not JSON"  # Still an attempt, which the episode logs and refuses.
    return live.call(name, given, shown=False)
