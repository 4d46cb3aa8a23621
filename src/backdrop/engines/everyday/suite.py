"""Generating the everyday suite's tasks into a data root, as each is first needed."""

import json
import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from threading import Lock

from filelock import FileLock

from backdrop.cache import cache_folder
from backdrop.digests import short_digest
from backdrop.engines.appworld import suite as appworld
from backdrop.engines.appworld.package import VENV, docs_file
from backdrop.engines.base import Progress, Task, TaskSetting
from backdrop.errors import DamagedTask, EngineError
from backdrop.process.fork_client import Fork, ForkServer

EDITION = 1
"""Goes up whenever a score could move. A test ties it to the generator's content."""
INSTANCES = 3

GENERATOR = Path(__file__).parent / "inside"
_WANTED = ".wanted.json"


@cache
def scenarios() -> dict[str, str]:
    """Each scenario's source, by its name."""
    found = {}
    for path in sorted((GENERATOR / "everyday_scenarios").glob("[!_]*.py")):
        if not re.fullmatch("[a-z0-9]+", path.stem) or "memory" in path.stem:
            raise EngineError(
                f"AppWorld cannot load a task named after {path.name}. Rename it, with small "
                'letters and digits only and without the word "memory".'
            )
        found[path.stem] = path.read_text("utf-8")
    return found


class Everyday(appworld.AppWorld):
    """An ordinary data root in the cache, to which each task is added when it is first needed."""

    def __init__(self, seed: int, instances: int = INSTANCES) -> None:
        version = f"everyday {EDITION}, {appworld.VERSION}"
        super().__init__("everyday", "everyday", self._generated, version=version)
        self._seed, self._instances = seed, instances
        self._made: set[str] = set()
        self._making = Lock()
        self._generators = ForkServer(VENV, "aw_generator", lambda: self._folder)
        self._generator: Fork | None = None

    def names(self) -> list[str]:
        numbers = range(1, self._instances + 1)
        return [f"{scenario}_{number}" for scenario in scenarios() for number in numbers]

    def tasks(
        self, names: Sequence[str] | None = None, progress: Progress | None = None
    ) -> list[Task]:
        names = self.names() if names is None else names
        self._generate(names, progress)
        return self.root.tasks(names)

    def setting(self, task: str) -> TaskSetting:
        self._generate([task])
        return super().setting(task)

    def fingerprint(self, task: str, *, solution: bool = False) -> str:
        self._generate([task])
        return super().fingerprint(task, solution=solution)

    def files_to_ship(self, tasks: Sequence[str]) -> None:
        """Each machine generates the tasks for itself."""

    def close(self) -> None:
        self._generators.close()
        if generator := self._generator:
            generator.close()
        super().close()

    def _server_for(self, task: str) -> ForkServer:
        self._generate([task] if task else [])
        return super()._server_for(task)

    @cached_property
    def _folder(self) -> Path:
        shared = sorted([*GENERATOR.glob("*.py"), *GENERATOR.glob("everyday_data/*.toml")])
        code = b"".join(path.read_bytes() for path in shared) + appworld.VERSION.encode()
        name = f"{short_digest(code)}-seed-{self._seed}"
        return cache_folder() / "everyday" / name

    def _generated(self) -> Path:
        self._generate([])
        return self._folder

    def _missing_tasks(self, names: Sequence[str]) -> list[str]:
        """The tasks that are not there, or whose scenario has been edited since."""
        for name in set(names) - self._made:
            scenario, _, number = name.partition("_")
            if scenario not in scenarios() or not re.fullmatch(r"[1-9][0-9]*", number):
                raise DamagedTask(f"this Backdrop's everyday suite has no task {name}")
            copy = self._folder / "data" / "tasks" / name / "scenario.py"
            if copy.exists() and copy.read_text("utf-8") == scenarios()[scenario]:
                self._made.add(name)
        return [name for name in names if name not in self._made]

    def _generate(self, names: Sequence[str], progress: Progress | None = None) -> None:
        missing = self._missing_tasks(names)
        if missing and progress:
            VENV.python()  # Installing shows its own progress.
            progress(0, len(missing))
        if not (self._folder / "data" / "base_dbs").exists():
            self._run_generator([])
        for done, name in enumerate(missing, 1):
            self._run_generator([name])
            if progress:
                progress(done, len(missing))

    def _run_generator(self, names: Sequence[str]) -> None:
        """Make the base and these tasks, unless another thread or command has meanwhile."""
        arguments = [str(self._seed), str(docs_file()), _WANTED]
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._making, FileLock(self._folder / ".lock"):
            missing = self._missing_tasks(names)
            if not missing and (self._folder / "data" / "base_dbs").exists():
                return
            (self._folder / _WANTED).write_text(json.dumps(missing))
            fork, self._generator = self._generator or self._generators.fork(""), None
            with ExitStack() as on_failure:
                on_failure.callback(fork.kill)
                if complaint := fork.ask("generate", str(GENERATOR), arguments):
                    raise EngineError(complaint)
                on_failure.pop_all()
            self._generator = fork
