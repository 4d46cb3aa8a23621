"""AppWorld, on any data root."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from backdrop.engines.engine import Engine, SuiteOptions
from backdrop.errors import BadInput

if TYPE_CHECKING:
    from backdrop.engines.base import Suite

_PREFIX = "appworld:"


class AppWorldEngine(Engine):
    name = "appworld"
    table_folder = Path(__file__).parent / "table"
    usage = "appworld:PATH"
    options = ("splits",)
    experiments = "AppWorld"
    licensed = fetchable = True

    def accepts(self, source: str) -> bool:
        return source.startswith(_PREFIX) and source != _PREFIX

    def open(self, source: str, options: SuiteOptions) -> "Suite":
        from backdrop.engines.appworld.suite import AppWorld

        folder = Path(source.removeprefix(_PREFIX)).expanduser().absolute()
        return AppWorld(self.name, f"{_PREFIX}{folder}", lambda: folder, options.splits)

    def map_path(self, source: str, change: Callable[[str], str]) -> str:
        return _PREFIX + change(source.removeprefix(_PREFIX))

    def find_again(self, source: str) -> str:
        from backdrop.engines.appworld.root import is_root

        if is_root(Path(path := source.removeprefix(_PREFIX))):
            return source
        if "APPWORLD_ROOT" not in os.environ:
            raise BadInput(
                f"This corpus was built on the data root {path}, which is not there. "
                "Set APPWORLD_ROOT to where it is now."
            )
        return _PREFIX + os.environ["APPWORLD_ROOT"]

    def source_on_worker(self, source: str, download: Callable[[], Path]) -> str:
        return source if "APPWORLD_ROOT" in os.environ else f"{_PREFIX}{download()}"

    def fetch(self, folder: Path, url: str | None) -> None:
        from backdrop.engines.appworld.download import fetch

        fetch(folder, url)
