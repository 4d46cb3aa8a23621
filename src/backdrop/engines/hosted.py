"""The base of a suite whose engine runs in another process, with a fork for each world."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from backdrop.engines.base import (
    Call,
    FinalReport,
    LiveWorld,
    Plant,
    Progress,
    RecordChange,
    Reply,
    Solution,
    StartState,
    Task,
    TaskSetting,
    Verdict,
)
from backdrop.engines.tool_table import ToolTable, read_table
from backdrop.interface import Tool
from backdrop.process.fork_client import Fork, ForkServer
from backdrop.process.venv import Venv

Json = dict[str, Any]


class WorldSession(Protocol):
    """One world, inside its fork. Records cross as JSON objects with the same fields."""

    def start(self, plants: list[Json], /) -> None:
        """Put each `Plant` into the start state."""

    def call(self, tool: str, arguments: Json, /) -> Json:
        """Make a call, and return its `Reply`."""

    def diff(self) -> list[Json]:
        """Return a `RecordChange` for each record that differs from the start state."""

    def evaluate(self, report: Json | None, /) -> Json:
        """Return the `Verdict`, given the agent's `FinalReport`."""


class HostedWorld:
    """The `LiveWorld` that forwards to a `WorldSession`."""

    def __init__(self, fork: Fork) -> None:
        self.fork = fork

    def call(self, call: Call) -> Reply:
        return Reply.model_validate(self.fork.ask("call", call.tool, call.arguments))

    def trial(self, call: Call) -> Reply:
        return Reply.model_validate(self.fork.ask("trial", call.tool, call.arguments))

    def diff(self) -> tuple[RecordChange, ...]:
        return tuple(map(RecordChange.model_validate, self.fork.ask("diff")))

    def evaluate(self, report: FinalReport | None) -> Verdict:
        return Verdict.model_validate(self.fork.ask("evaluate", report and report.model_dump()))

    def close(self) -> None:
        self.fork.close()


class HostedSuite:
    """A `Suite`, once a subclass gives it a `name`, a `version` and a `source`.

    `tasks`, `tools`, `solution`, `setting` and `survey` ask the session's method of the same name.
    Override those that can be answered without the engine.
    """

    def __init__(
        self, venv: Venv, module: str = "engine", cwd: Callable[[], Path] | None = None
    ) -> None:
        self._venv, self._server = venv, ForkServer(venv, module, cwd)

    @cached_property
    def table(self) -> ToolTable:
        return read_table(self._venv.folder.parent)

    def start(self) -> None:
        self._server_for("").fork("").close()

    def names(self) -> Sequence[str]:
        return [task.id for task in self.tasks()]

    def tasks(
        self, names: Sequence[str] | None = None, progress: Progress | None = None
    ) -> Sequence[Task]:
        return [task for task in self._all_tasks if names is None or task.id in names]

    @cached_property
    def _all_tasks(self) -> list[Task]:
        return [Task.model_validate(each) for each in self._ask("", "tasks")]

    def tools(self, task: str) -> Sequence[Tool]:
        return tuple(Tool(**tool) for tool in self._ask(task, "tools"))

    def solution(self, task: str) -> Solution | None:
        found = self._ask(task, "solution")
        return Solution.model_validate(found) if found else None

    def setting(self, task: str) -> TaskSetting:
        return TaskSetting.model_validate(self._ask(task, "setting"))

    def fingerprint(self, task: str, *, solution: bool = False) -> str:
        return ""  # Tasks that ship in a pinned package are told apart by `version`.

    def survey(self, task: str, calls: Sequence[Call]) -> StartState:
        return StartState.model_validate(self._ask(task, "survey"))

    def open(self, task: str, plants: Sequence[Plant] = ()) -> LiveWorld:
        return self._open(task, plants)

    def proving(self, task: str) -> AbstractContextManager[None]:
        return nullcontext()

    def files_to_ship(self, tasks: Sequence[str]) -> tuple[Path, Sequence[Path]] | None:
        return None

    def close(self) -> None:
        self._server.close()

    def _server_for(self, task: str) -> ForkServer:
        """The server, once whatever it needs for `task` is in place."""
        return self._server

    def _take_world(self, task: str) -> HostedWorld:
        """Give a world of the task that is not started yet."""
        return HostedWorld(self._server_for(task).fork(task))

    def _ask(self, task: str, method: str, *arguments: Any) -> Any:
        with closing(self._take_world(task)) as world:
            return world.fork.ask(method, *arguments)

    def _open(self, task: str, plants: Sequence[Plant], *more: Any) -> HostedWorld:
        """Fork a world and start it. `more` are further arguments for the session's `start`."""
        world = self._take_world(task)
        try:
            world.fork.ask("start", [plant.model_dump(mode="json") for plant in plants], *more)
        except BaseException:
            world.fork.close()
            raise
        return world
