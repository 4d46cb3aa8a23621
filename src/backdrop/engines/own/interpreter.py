"""Choosing the Python in which a world runs: its project's own, or else Backdrop's."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from backdrop.cache import cache_folder, make_once
from backdrop.digests import short_digest
from backdrop.process.venv import VARIABLES, run_uv

_OLDEST_PYTHON, _OLDEST_PYDANTIC = [3, 11], [2, 11]
_NEEDED = ("pydantic>=2.11", "jsonschema>=4.20")
"""What Backdrop's part of the world's process imports."""
_DESCRIBE = """
import json, sys, sysconfig
from importlib.metadata import distributions
found = [each.version.split(".")[:2] for each in distributions(name="pydantic")]
pydantic = [int(each) for each in found[0]] if found else None
print(json.dumps([sys.version_info[:2], sysconfig.get_config_var("SOABI"), pydantic, sys.path]))
"""


@dataclass(frozen=True)
class Interpreter:
    python: Path
    path: tuple[Path, ...]
    """Its import path."""
    advice: str
    """What to do about a module that is missing there."""


def list_interpreters(folder: Path) -> list[Interpreter]:
    """Those to try for the world in `folder`. Backdrop's packages fill the gaps in a project's."""
    ours = Path(sys.executable), _list_our_path()
    installing = "Install it where Backdrop is installed"
    usual = Interpreter(*ours, f"{installing}, or put it beside the world's file.")
    home = next(_find_environments(folder), None)
    if not home or home.samefile(sys.prefix):
        return [usual]
    python = home / "bin" / "python"
    try:
        done = subprocess.run(
            [python, "-I", "-c", _DESCRIBE], env=VARIABLES, capture_output=True, timeout=60
        )
        version, abi, pydantic, path = json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.TimeoutExpired):
        version, pydantic = [], None
    if version < _OLDEST_PYTHON or (pydantic and pydantic < _OLDEST_PYDANTIC):
        advice = (
            f"The environment {home} was not used, since a world needs a working Python 3.11 or "
            f"newer, and no pydantic older than 2.11. Upgrade that environment. {installing} "
            "otherwise, or offer the tools as an MCP server."
        )
        return [Interpreter(*ours, advice)]
    rest = ours[1] if version == list(sys.version_info[:2]) else (_install_needed(python, abi),)
    advice = f"Install it in {home}, or put it beside the world's file."
    return [Interpreter(python, (*_list_asked_path(), *map(Path, path), *rest), advice), usual]


def _find_environments(folder: Path) -> Iterator[Path]:
    """The nearest `.venv` from the folder upwards, and then the environment that is activated."""
    activated = filter(None, map(os.getenv, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    for home in (*(each / ".venv" for each in (folder, *folder.parents)), *map(Path, activated)):
        # Anybody can leave a folder in /tmp, and it must not get to run its programs.
        if os.path.lexists(home / "bin" / "python") and home.stat().st_uid in (os.getuid(), 0):
            yield home.absolute()


def _list_asked_path() -> list[Path]:
    return [Path(each).absolute() for each in os.getenv("PYTHONPATH", "").split(os.pathsep) if each]


def _list_our_path() -> tuple[Path, ...]:
    """Our import path without the working directory, so that a world opens alike everywhere."""
    entries = (Path(each).absolute() for each in sys.path)
    kept = [each for each in entries if each != Path.cwd() or each in _list_asked_path()]
    return *kept, Path(__file__).parents[3]


def _install_needed(python: Path, abi: str) -> Path:
    """Another version of Python cannot import our compiled packages, so it gets its own."""

    def install(folder: Path) -> None:
        run_uv("world", "pip", "install", f"--python={python}", f"--target={folder}", *_NEEDED)

    folder = cache_folder() / "engines" / f"world-{short_digest(f'{abi} {_NEEDED}')}"
    make_once(folder, f"what a world needs on {abi}", install)
    return folder
