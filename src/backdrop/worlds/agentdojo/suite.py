"""The AgentDojo adapter, on our side of the process boundary."""

import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from backdrop.interface import Tool
from backdrop.worlds.host import Host
from backdrop.worlds.protocol import Plant, Solution, Survey, Task, World
from backdrop.worlds.table import Table

_FOLDER = Path(__file__).parent


class AgentDojo:
    name = "agentdojo"
    version = "agentdojo 0.1.35, benchmark v1.2.1"

    def __init__(self) -> None:
        self._host = Host(self.name, _FOLDER / "inside")
        self._tools: dict[str, tuple[Tool, ...]] = {}

    @cached_property
    def table(self) -> Table:
        parts = [tomllib.loads(path.read_text("utf-8")) for path in _FOLDER.glob("*.toml")]
        return Table.model_validate({key: part[key] for part in parts for key in part})

    def start(self) -> None:
        self._host.fork("").close()

    def tasks(self) -> Sequence[Task]:
        return [Task.model_validate(task) for task in self._host.ask("", "tasks")]

    def tools(self, task: str) -> Sequence[Tool]:
        group = task.rpartition("_")[0]
        if group not in self._tools:
            self._tools[group] = tuple(Tool(**tool) for tool in self._host.ask(task, "tools"))
        return self._tools[group]

    def solution(self, task: str) -> Solution:
        return Solution.model_validate(self._host.ask(task, "solution"))

    def survey(self, task: str) -> Survey:
        return Survey.model_validate(self._host.ask(task, "survey"))

    def open(self, task: str, plants: Sequence[Plant] = ()) -> World:
        world = self._host.fork(task)
        try:
            world.ask("start", [plant.model_dump(mode="json") for plant in plants])
        except BaseException:
            world.close()
            raise
        return world

    def close(self) -> None:
        self._host.close()
