"""Finding a suite by what a user types, or by what a corpus recorded."""

import os
from collections.abc import Sequence
from pathlib import Path

from backdrop.errors import BadInput, suggestion
from backdrop.suites import everyday
from backdrop.worlds.agentdojo.suite import AgentDojo
from backdrop.worlds.appworld.root import is_root
from backdrop.worlds.appworld.suite import AppWorld
from backdrop.worlds.protocol import Suite

_BUILT_IN = ("agentdojo", "everyday")


def names_a_suite(text: str) -> bool:
    return text in _BUILT_IN or text.startswith("appworld:")


class Suites(dict[str, Suite]):
    """The open suites, by name. They are closed together."""

    def open(self, source: str, seed: int = 0, splits: Sequence[str] = ()) -> Suite:
        name, _, path = source.partition(":")
        if not names_a_suite(source) or (name == "appworld" and not path):
            raise BadInput(
                f"There is no suite named {source!r}.{suggestion(source, _BUILT_IN)} "
                f"Choose {', '.join(_BUILT_IN)} or appworld:PATH, with a data root's folder."
            )
        if splits and name != "appworld":
            raise BadInput(f"{name} has no splits. --split goes with appworld:PATH; use --tasks.")
        if name in self:
            return self[name]
        if name == "appworld":
            folder = Path(path).expanduser().absolute()
            return self.setdefault(name, AppWorld(name, f"{name}:{folder}", lambda: folder, splits))
        return self.setdefault(name, AgentDojo() if name == "agentdojo" else everyday.suite(seed))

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
