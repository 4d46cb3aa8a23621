"""Finding a suite by what a user types, or by what a corpus recorded."""

import os
from collections.abc import Sequence
from pathlib import Path

from backdrop.errors import BadInput, suggestion
from backdrop.suites.everyday import INSTANCES, Everyday
from backdrop.worlds.agentdojo.suite import AgentDojo
from backdrop.worlds.appworld.root import is_root
from backdrop.worlds.appworld.suite import AppWorld
from backdrop.worlds.protocol import Suite

_BUILT_IN = ("agentdojo", "everyday")


def names_a_suite(text: str) -> bool:
    return text in _BUILT_IN or text.startswith("appworld:")


class Suites(dict[str, Suite]):
    """The open suites, by name. They are closed together."""

    def open(
        self, source: str, seed: int = 0, splits: Sequence[str] = (), instances: int | None = None
    ) -> Suite:
        name, _, path = source.partition(":")
        if not names_a_suite(source) or (name == "appworld" and not path):
            raise BadInput(
                f"There is no suite named {source!r}.{suggestion(source, _BUILT_IN)} "
                f"Choose {', '.join(_BUILT_IN)} or appworld:PATH, with a data root's folder."
            )
        if splits and name != "appworld":
            raise BadInput(f"{name} has no splits. --split goes with appworld:PATH; use --tasks.")
        if instances and name != "everyday":
            raise BadInput(f"{name} has a fixed set of tasks. --instances goes with everyday.")
        if name in self:
            return self[name]
        if name == "appworld":
            folder = Path(path).expanduser().absolute()
            return self.setdefault(name, AppWorld(name, f"{name}:{folder}", lambda: folder, splits))
        if name == "everyday":
            return self.setdefault(name, Everyday(seed, instances or INSTANCES))
        return self.setdefault(name, AgentDojo())

    def reopen(self, source: str, seed: int) -> Suite:
        """A corpus's suite. If its data root has moved, APPWORLD_ROOT says where to."""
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
