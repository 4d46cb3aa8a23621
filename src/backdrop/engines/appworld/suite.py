"""The AppWorld adapter, on our side of the process boundary."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, cached_property
from pathlib import Path
from threading import RLock, get_ident
from typing import Any

from backdrop.engines.appworld.package import VENV, api_docs
from backdrop.engines.appworld.reuse import ReusedForks
from backdrop.engines.appworld.root import DATA_VERSION, Root
from backdrop.engines.base import (
    Call,
    FinalReport,
    Progress,
    Solution,
    StartState,
    Task,
    TaskSetting,
)
from backdrop.engines.hosted import HostedSuite, HostedWorld
from backdrop.engines.tool_table import ToolTable, read_table
from backdrop.interface import Tool
from backdrop.process.fork_client import ForkServer

VERSION = f"appworld 0.1.3.post1, data {DATA_VERSION}"

_TYPES = {"boolean", "integer", "number", "string"}


def _schema(parameter: dict[str, Any]) -> dict[str, Any]:
    kind = parameter["type"]
    constraints = f" ({'; '.join(parameter['constraints'])})" if parameter["constraints"] else ""
    schema: dict[str, Any] = {"description": f"{parameter['description']}{constraints}"}
    if kind.startswith("list"):
        inner = kind[5:-1]
        schema |= {"type": "array", "items": {"type": inner} if inner in _TYPES else {}}
    elif kind in _TYPES:
        schema["type"] = kind
    return schema | ({} if parameter["default"] is None else {"default": parameter["default"]})


@cache
def _tools() -> tuple[Tool, ...]:
    return tuple(
        Tool(
            f"{app}__{doc['api_name']}",
            app,
            doc["description"],
            {
                "type": "object",
                "properties": {each["name"]: _schema(each) for each in doc["parameters"]},
                "required": [each["name"] for each in doc["parameters"] if each["required"]],
            },
        )
        for app, docs in api_docs().items()
        for doc in docs
    )


class AppWorld(HostedSuite):
    """The tasks of one data root, which `find` is asked for when it is first needed."""

    experiment_log = "tasks/{task}/logs/api_calls.jsonl"

    def __init__(
        self,
        name: str,
        source: str,
        find: Callable[[], Path],
        splits: Sequence[str] = (),
        version: str = VERSION,
    ) -> None:
        super().__init__(VENV, "aw_engine", lambda: self.root.folder)
        self.name, self.source, self.version = name, source, version
        self._find, self._splits = find, splits
        self._root: Root | None = None
        self._lock = RLock()
        self._proving: dict[tuple[int, str], ReusedForks] = {}
        """By thread and task, so that a measured run of a task never gets a reused fork."""

    @cached_property
    def table(self) -> ToolTable:
        return read_table(Path(__file__).parent / "table")

    @property
    def root(self) -> Root:
        with self._lock:
            self._root = self._root or Root(self._find())
            return self._root

    def _server_for(self, task: str) -> ForkServer:
        root = self.root
        if task:
            root.setting(task)  # Raises if its specs are damaged.
        return self._server

    def names(self) -> Sequence[str]:
        return self.root.names(self._splits)

    def tasks(
        self, names: Sequence[str] | None = None, progress: Progress | None = None
    ) -> Sequence[Task]:
        return self.root.tasks(self.names() if names is None else names)

    def tools(self, task: str) -> Sequence[Tool]:
        return _tools()

    def setting(self, task: str) -> TaskSetting:
        return self.root.setting(task)

    def fingerprint(self, task: str, *, solution: bool = False) -> str:
        return self.root.fingerprint(task, solution)

    def survey(self, task: str, calls: Sequence[Call]) -> StartState:
        named, ids = set(), dict[str, list[int]]()
        for call in calls:
            kinds = self.table.talk[call.tool].items if call.tool in self.table.talk else {}
            for argument, value in call.arguments.items():
                if isinstance(value, int):
                    ids.setdefault(argument, []).append(value)
                    named.update([(kinds[argument], value)] if argument in kinds else [])
        return StartState.model_validate(self._ask(task, "survey", sorted(named), ids))

    @contextmanager
    def proving(self, task: str) -> Iterator[None]:
        key = get_ident(), task
        with closing(ReusedForks(lambda: self._server_for(task).fork(task))) as self._proving[key]:
            try:
                yield
            finally:
                del self._proving[key]

    def _take_world(self, task: str) -> HostedWorld:
        forks = self._proving.get((get_ident(), task))
        return forks.take() if forks else super()._take_world(task)

    def files_to_ship(self, tasks: Sequence[str]) -> tuple[Path, Sequence[Path]] | None:
        parts = ("api_docs", "base_dbs", *(f"tasks/{task}" for task in tasks))
        found = (path for part in parts for path in (self.root.folder / "data" / part).rglob("*"))
        return self.root.folder, sorted(p for p in found if p.is_file() and p.suffix != ".pyc")

    def logged_solution(self, log: Path, source: str) -> Solution:
        requests = [
            json.loads(line) for line in log.read_text("utf-8-sig").split("\n") if line.strip()
        ]
        for request in requests:
            fields = request if isinstance(request, dict) else {}
            if not all(isinstance(fields.get(key), str) for key in ("method", "url")):
                raise ValueError("a line has no method and url")
            if not isinstance(fields.get("data"), dict):
                fields["data"] = {}
        return Solution.model_validate(self._ask("", "logged_solution", requests, source))

    def experiment(
        self, task: str, calls: Iterable[Call], report: FinalReport | None
    ) -> dict[str, str]:
        with closing(self._open(task, ())) as world:
            for call in calls:
                world.call(call)
            files: dict[str, str] = world.fork.ask("experiment", report and report.model_dump())
            return {f"tasks/{task}/{path}": content for path, content in files.items()}
