"""The files that another machine needs to open a suite. Built-in suites need none."""

from collections.abc import Sequence
from pathlib import Path

from backdrop.engines.appworld.suite import AppWorld
from backdrop.engines.base import Suite
from backdrop.engines.own.suite import OwnWorld
from backdrop.suites import names_a_world


def files_of(suite: Suite, tasks: Sequence[str]) -> tuple[Path, list[Path]] | None:
    """A folder, and those of its files that these tasks need."""
    if isinstance(suite, OwnWorld):
        return suite.folder, list(suite.files)
    if not isinstance(suite, AppWorld) or suite.name != "appworld":
        return None
    parts = ("api_docs", "base_dbs", *(f"tasks/{task}" for task in tasks))
    found = (path for part in parts for path in (suite.root.folder / "data" / part).rglob("*"))
    return suite.root.folder, sorted(p for p in found if p.is_file() and p.suffix != ".pyc")


def source_in(source: str, folder: Path) -> str:
    """What opens a suite whose files have been copied to `folder`."""
    return str(folder / Path(source).name) if names_a_world(source) else f"appworld:{folder}"
