"""A data root's own files: what it holds, and whether Backdrop can run it."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from backdrop.engines.base import Task, TaskSetting
from backdrop.errors import BadInput, DamagedTask, suggestion
from backdrop.files import read_text

DATA_VERSION = "0.1.0"
APPS = (
    "amazon",
    "file_system",
    "gmail",
    "phone",
    "simple_note",
    "splitwise",
    "spotify",
    "todoist",
    "venmo",
)
_LONGEST_SPLIT = 10_000_000
# All that decides a verdict. Solutions do not, so a root may lose them and stay the same.
_TRUTH = ("answer.json", "evaluation.py", "private_data.json", "public_data.json", "test_data.json")


def is_root(folder: Path) -> bool:
    return all((folder / "data" / part).is_dir() for part in ("tasks", "base_dbs"))


def _digest(paths: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in paths:
        if path.is_file():
            with path.open("rb") as file:
                whole.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


class Root:
    def __init__(self, folder: Path) -> None:
        folder = folder.expanduser().absolute()
        if folder.name == "data" and not is_root(folder):
            folder = folder.parent
        if not is_root(folder):
            state = "has no data/tasks and data/base_dbs" if folder.exists() else "does not exist"
            raise BadInput(
                f"{folder} is no AppWorld data root: it {state}. Name the folder that holds "
                "`data`, or get the official one with: backdrop fetch appworld --out FOLDER"
            )
        self.folder, self._data = folder, folder / "data"
        needed = (*APPS, "admin", "api_docs", "supervisor")
        missing = [app for app in needed if not (self._data / "base_dbs" / f"{app}.db").is_file()]
        self._require_version()
        if missing:
            raise BadInput(
                f"{folder} lacks data/base_dbs/{missing[0]}.db. Restore or fetch it again."
            )

    def _require_version(self) -> None:
        versions = set()
        for task in self._ids:
            try:
                versions.add(str(self._specs(task, any_version=True)["db_version"]))
            except DamagedTask:
                continue
        if versions and DATA_VERSION not in versions:
            raise BadInput(
                f"{self.folder} holds AppWorld data of version {', '.join(sorted(versions))}. "
                f"Backdrop supports data version {DATA_VERSION}, for appworld 0.1.3. "
                "Get that with: backdrop fetch appworld --out FOLDER"
            )

    @cached_property
    def _ids(self) -> list[str]:
        found = (path.name for path in (self._data / "tasks").iterdir() if path.is_dir())
        return sorted(name for name in found if not name.startswith((".", "_")))

    def split(self, name: str) -> list[str]:
        splits = {path.stem: path for path in sorted((self._data / "datasets").glob("*.txt"))}
        if name not in splits:
            raise BadInput(
                f"{self.folder} has no split {name!r}.{suggestion(name, splits)} "
                f"Its splits are: {', '.join(splits) or 'none'}."
            )
        text = read_text(splits[name], _LONGEST_SPLIT)
        return [id_ for line in text.splitlines() if (id_ := line.partition(":")[0].strip())]

    def names(self, splits: Sequence[str] = ()) -> list[str]:
        return sorted({id_ for name in splits for id_ in self.split(name)}) if splits else self._ids

    def tasks(self, names: Sequence[str]) -> list[Task]:
        """A damaged task is given too, so that it is reported when it is built."""
        tasks = []
        for id_ in names:
            try:
                instruction = str(self._specs(id_)["instruction"])
            except DamagedTask:
                instruction = ""
            scenario, _, number = id_.partition("_")
            if re.fullmatch("[0-9]{1,9}", number):
                place = max(0, int(number) - 1)
            else:
                place = sum(each.startswith(f"{scenario}_") and each < id_ for each in self._ids)
            tasks.append(Task(id=id_, scenario=scenario, instruction=instruction, instance=place))
        return tasks

    def setting(self, task: str) -> TaskSetting:
        specs = self._specs(task)
        user = {name: str(value) for name, value in specs["supervisor"].items()}
        return TaskSetting(now=specs["datetime"], user=user)

    def fingerprint(self, task: str, solution: bool = False) -> str:
        folder = self._data / "tasks" / task
        files = [folder / "specs.json", *sorted((folder / "dbs").glob("*"))]
        truth = (*_TRUTH, "compiled_solution.py", "api_calls.json") if solution else _TRUTH
        files += [folder / "ground_truth" / name for name in truth]
        return f"{self._base[:8]}{_digest(files)[:12]}"

    @cached_property
    def _base(self) -> str:
        folder = self._data / "base_dbs"
        # A generator leaves a digest of the rows, which is the same on every machine.
        return _digest(list(folder.glob("rows.sha256")) or sorted(folder.glob("*.db")))

    def _specs(self, task: str, *, any_version: bool = False) -> dict[str, Any]:
        try:
            if task.count("_") != 1 or "/" in task or len(task.encode()) > 200:
                raise ValueError("a task's id is a scenario, one underscore and a number")
            specs: dict[str, Any] = json.loads(
                (self._data / "tasks" / task / "specs.json").read_bytes()
            )
            if specs["db_version"] != DATA_VERSION:
                if any_version:
                    return specs
                raise ValueError(f"its data version is {specs['db_version']}, not {DATA_VERSION}")
            specs["supervisor"] = dict(specs.get("supervisor") or specs["main_user"])
            specs["datetime"] = datetime.fromisoformat(specs["datetime"])
            specs["instruction"] = str(specs["instruction"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = (
                error.strerror if isinstance(error, OSError) else f"{type(error).__name__}: {error}"
            )
            raise DamagedTask(f"its files are damaged: specs.json: {cause}") from error
        return specs
