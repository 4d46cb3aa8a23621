"""An episode's code shell, with the lookups that a world without its own API docs needs."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from backdrop.interface import Result, Tool
from backdrop.sandbox.shell import Output, Shell

_DOCS = ("show_app_descriptions", "show_api_descriptions", "show_api_doc")
FINISH = "supervisor__complete_task"


def api_name(tool: Tool) -> str:
    return tool.name.removeprefix(f"{tool.app}__")


class CodeShell:
    """Gives code `apis.api_docs` and `apis.supervisor.complete_task` in every world."""

    def __init__(self, tools: Sequence[Tool], now: datetime, *, can_ask: bool) -> None:
        self._tools = tools
        own = {tool.name for tool in tools}
        added = [
            name for name in (*(f"api_docs__{api}" for api in _DOCS), FINISH) if name not in own
        ]
        self.added = frozenset(added)
        """The tools that stand in for what this world lacks."""
        names = [(tool.name, tool.app) for tool in tools]
        names += [(name, name.partition("__")[0]) for name in added]
        self._shell = Shell(names, now, can_ask=can_ask)

    def execute(
        self, code: str, call: Callable[[str, Any], Result], ask: Callable[[str], Result]
    ) -> Output:
        def answer(tool: str, arguments: Any) -> Result:
            if tool in self.added and tool != FINISH and isinstance(arguments, dict):
                return self._look_up(tool.partition("__")[2], arguments)
            return call(tool, arguments)

        return self._shell.execute(code, answer, ask)

    def start(self) -> None:
        self._shell.start()

    def interrupt(self) -> None:
        self._shell.interrupt()

    def close(self) -> None:
        self._shell.close()

    def _look_up(self, question: str, arguments: dict[str, Any]) -> Result:
        apps = {tool.app: [t for t in self._tools if t.app == tool.app] for tool in self._tools}
        if question == "show_app_descriptions":
            listed = (", ".join(map(api_name, tools)) for tools in apps.values())
            return _found(
                [{"name": a, "description": d} for a, d in zip(apps, listed, strict=True)]
            )
        app = str(arguments.get("app_name"))
        if app not in apps:
            return Result(False, None, f"Exception: app_name must be one of: {', '.join(apps)}.")
        apis = {api_name(tool): tool for tool in apps[app]}
        if question == "show_api_descriptions":
            return _found([{"name": n, "description": t.description} for n, t in apis.items()])
        if not (tool := apis.get(str(arguments.get("api_name")))):
            return Result(False, None, f"Exception: api_name must be one of: {', '.join(apis)}.")
        doc = {"description": tool.description, "parameters": tool.parameters}
        return _found({"app_name": app, "api_name": api_name(tool), **doc})


def _found(value: object) -> Result:
    return Result(True, value, "")
