"""Keeps the everyday suite's generator loaded, with the quick lookups, and runs it task by task.

The working directory is the data root. What it writes is the same, byte for byte, as what the
generator writes when it is run as a script.
"""

import importlib
import sys
from functools import cache
from typing import Any

import aw_speedups.shortcuts  # noqa: F401 - before the apps
from aw_speedups.records import quicken


def prepare(task: str) -> None:
    """One session serves every task."""


@cache
def _load(folder: str) -> Any:
    sys.path.append(folder)
    script: Any = importlib.import_module("everyday_generate")
    script.Engine, script.make_town = cache(script.Engine), cache(script.make_town)
    quicken([])
    return script


class Session:
    def __init__(self, task: str, ask_parent: object) -> None:
        pass

    def generate(self, folder: str, arguments: list[str]) -> str | None:
        """Run the script in `folder`, and return its complaint, if it has one."""
        sys.argv[1:] = arguments
        try:
            _load(folder).main()
        except SystemExit as end:
            return str(end.code) if end.code else None
        return None
