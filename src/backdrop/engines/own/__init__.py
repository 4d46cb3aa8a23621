"""Worlds that users declare in a Python file, with `backdrop.world`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from backdrop.engines.engine import Engine, SuiteOptions
from backdrop.errors import BadInput

if TYPE_CHECKING:
    from backdrop.engines.base import Suite


def _split(source: str) -> tuple[Path, str]:
    file, _, variable = (f"{source}:" if source.endswith(".py") else source).rpartition(":")
    return Path(file).expanduser(), variable


class OwnEngine(Engine):
    name = "a world file"
    usage = "FILE.py:NAME"
    is_users = True

    def accepts(self, source: str) -> bool:
        """A file without its NAME is accepted too, so that the error can give the name."""
        return bool(re.search(r"\.py(:[^/]*)?$", source)) and not Path(source).is_dir()

    def suite_name(self, source: str) -> str:
        file, variable = _split(source)
        return f"{file.name}:{variable}"

    def open(self, source: str, options: SuiteOptions) -> "Suite":
        from backdrop.engines.own.suite import open_world

        file, variable = _split(source)
        if not file.is_file():
            raise BadInput(
                f"There is no file {file}. `backdrop init` writes a world to start from."
            )
        return open_world(file, variable)

    def draft(self, file: Path, servers: Path | None) -> tuple[str, list[str]]:
        if not servers:
            return Path(__file__).with_name("starter.py").read_text("utf-8"), []
        from backdrop.engines.own.servers.draft import draft_world

        return draft_world(servers, file)

    def map_path(self, source: str, change: Callable[[str], str]) -> str:
        return change(source) if ".py:" in source else source

    def find_again(self, source: str) -> str:
        """A file that has moved is looked for from the working directory."""
        file, variable = _split(source)
        for start in range(len(file.parts)):
            if (found := Path(*file.parts[start:])).is_file():
                return f"{found}:{variable}"
        raise BadInput(
            f"This corpus was built on {file}, which is not there. "
            f"Run the command from the folder that holds {file.name} now."
        )

    def source_on_worker(self, source: str, download: Callable[[], Path]) -> str:
        return str(download() / Path(source).name)
