"""The AgentDojo adapter, on our side of the process boundary."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path

from backdrop.engines.base import (
    Call,
    LiveWorld,
    Plant,
    Progress,
    Solution,
    StartState,
    Task,
    TaskSetting,
)
from backdrop.engines.tool_table import ToolTable, read_table
from backdrop.interface import Tool
from backdrop.process.fork_client import ForkServer
from backdrop.process.venv import Venv

_FOLDER = Path(__file__).parent


class AgentDojo:
    name = source = "agentdojo"
    version = "agentdojo 0.1.35, benchmark v1.2.1"

    def __init__(self) -> None:
        self._host = ForkServer(Venv(self.name, _FOLDER / "inside"))
        self._tools: dict[str, tuple[Tool, ...]] = {}

    @cached_property
    def table(self) -> ToolTable:
        return read_table(_FOLDER)

    def start(self) -> None:
        self._host.fork("").close()

    def names(self) -> Sequence[str]:
        return [task.id for task in self.tasks()]

    def tasks(
        self, names: Sequence[str] | None = None, progress: Progress | None = None
    ) -> Sequence[Task]:
        tasks = map(Task.model_validate, self._host.ask("", "tasks"))
        return [task for task in tasks if names is None or task.id in names]

    def tools(self, task: str) -> Sequence[Tool]:
        group = task.rpartition("_")[0]
        if group not in self._tools:
            self._tools[group] = tuple(Tool(**tool) for tool in self._host.ask(task, "tools"))
        return self._tools[group]

    def solution(self, task: str) -> Solution:
        return Solution.model_validate(self._host.ask(task, "solution"))

    def setting(self, task: str) -> TaskSetting:
        return TaskSetting.model_validate(self._host.ask(task, "setting"))

    def fingerprint(self, task: str, *, solution: bool = False) -> str:
        return ""  # The tasks ship in the pinned package.

    def survey(self, task: str, calls: Sequence[Call]) -> StartState:
        return StartState.model_validate(self._host.ask(task, "survey"))

    def open(self, task: str, plants: Sequence[Plant] = ()) -> LiveWorld:
        return self._host.open(task, plants)

    def proving(self, task: str) -> AbstractContextManager[None]:
        return nullcontext()

    def files_to_ship(self, tasks: Sequence[str]) -> None:
        return None

    def close(self) -> None:
        self._host.close()
