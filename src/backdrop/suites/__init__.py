"""Finding a suite by what a user types, or by what a corpus recorded."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from backdrop.engines.agentdojo.suite import AgentDojo
from backdrop.engines.appworld.root import is_root
from backdrop.engines.appworld.suite import AppWorld
from backdrop.engines.base import Suite
from backdrop.engines.everyday import INSTANCES, Everyday
from backdrop.engines.own.suite import OwnWorld
from backdrop.errors import BadInput, suggestion

_BUILT_IN = ("agentdojo", "everyday")


def names_a_world(text: str) -> bool:
    """Whether `text` is `FILE.py:NAME`, or such a file without its NAME."""
    is_file = re.search(r"\.py(:[^/]*)?$", text) and not Path(text).is_dir()
    return bool(is_file) and not text.startswith("appworld:")


def names_a_suite(text: str) -> bool:
    return text in _BUILT_IN or text.startswith("appworld:") or names_a_world(text)


def _world_named(source: str) -> tuple[Path, str]:
    file, _, variable = (f"{source}:" if source.endswith(".py") else source).rpartition(":")
    return Path(file).expanduser(), variable


class Suites(dict[str, Suite]):
    """The open suites, by name. They are closed together."""

    def open(
        self, source: str, seed: int = 0, splits: Sequence[str] = (), instances: int | None = None
    ) -> Suite:
        name, _, path = ("a world file", "", "") if names_a_world(source) else source.partition(":")
        if not names_a_suite(source) or (name == "appworld" and not path):
            raise BadInput(
                f"There is no suite named {source!r}.{suggestion(source, _BUILT_IN)} "
                f"Choose {', '.join(_BUILT_IN)} or appworld:PATH, with a data root's folder, "
                "or FILE.py:NAME for a world of your own."
            )
        if splits and name != "appworld":
            raise BadInput(f"{name} has no splits. --split goes with appworld:PATH; use --tasks.")
        if instances and name != "everyday":
            raise BadInput(f"{name} has a fixed set of tasks. --instances goes with everyday.")
        if names_a_world(source):
            return self._own(*_world_named(source))
        if name in self:
            return self[name]
        if name == "appworld":
            folder = Path(path).expanduser().absolute()
            return self.setdefault(name, AppWorld(name, f"{name}:{folder}", lambda: folder, splits))
        if name == "everyday":
            return self.setdefault(name, Everyday(seed, instances or INSTANCES))
        return self.setdefault(name, AgentDojo())

    def _own(self, file: Path, variable: str) -> Suite:
        if not file.is_file():
            raise BadInput(
                f"There is no file {file}. `backdrop init` writes a world to start from."
            )
        if not (suite := self.get(f"{file.name}:{variable}")):
            suite = OwnWorld(file, variable)
        return self.setdefault(suite.name, suite)

    def reopen(self, source: str, seed: int) -> Suite:
        """A corpus's suite. If its data root has moved, APPWORLD_ROOT says where to.

        A world's file that has moved is looked for from the working directory.
        """
        if names_a_world(source):
            file, variable = _world_named(source)
            tails = (Path(*file.parts[start:]) for start in range(len(file.parts)))
            found = next((each for each in tails if each.is_file()), None)
            if not found and f"{file.name}:{variable}" not in self:
                raise BadInput(
                    f"This corpus was built on {file}, which is not there. "
                    f"Run the command from the folder that holds {file.name} now."
                )
            return self.get(f"{file.name}:{variable}") or self._own(found or file, variable)
        name, _, path = source.partition(":")
        if name == "appworld" and name not in self and not is_root(Path(path)):
            if "APPWORLD_ROOT" not in os.environ:
                raise BadInput(
                    f"This corpus was built on the data root {path}, which is not there. "
                    "Set APPWORLD_ROOT to where it is now."
                )
            source = f"{name}:{os.environ['APPWORLD_ROOT']}"
        return self.open(source, seed)

    def close(self) -> None:
        for suite in self.values():
            suite.close()
