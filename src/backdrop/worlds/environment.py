"""A virtual environment per engine, made on first use in the user's cache."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console
from uv import find_uv_bin

from backdrop.errors import EngineError


def cache_folder() -> Path:
    chosen = os.environ.get("BACKDROP_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("backdrop")


def engine_python(name: str, requirements: Path) -> Path:
    """The interpreter of an environment that holds exactly `requirements`.

    The `ready` file is written last, so an interrupted set-up is started again, and the lock
    makes a concurrent start wait for the first.
    """
    recipe = requirements.read_bytes() + f"{sys.base_prefix} {sys.version_info[:2]}".encode()
    folder = cache_folder() / "engines" / f"{name}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if ready.exists() and python.exists():
        return python
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        console = Console(stderr=True)
        console.print(f"Setting up the {name} engine, once, in {folder}", markup=False)
        with console.status("Installing"), FileLock(f"{folder}.lock") as _:
            if not (ready.exists() and python.exists()):
                shutil.rmtree(folder, ignore_errors=True)
                _uv(name, "venv", "--python", sys.executable, str(folder))
                install = ("pip", "install", "--no-deps", "--compile-bytecode")
                _uv(name, *install, "--python", str(python), "--requirement", str(requirements))
                ready.touch()
    except OSError as error:
        raise EngineError(
            f"Cannot set up the {name} engine: {error}. Set BACKDROP_CACHE to a writable folder."
        ) from error
    return python


def _uv(name: str, *arguments: str) -> None:
    environment = dict(os.environ)
    if "PIP_INDEX_URL" in environment:  # uv does not read pip's settings.
        environment.setdefault("UV_DEFAULT_INDEX", environment["PIP_INDEX_URL"])
    done = subprocess.run(
        [find_uv_bin(), "--quiet", *arguments],
        # Away from the user's project, whose own uv settings are not meant for an engine.
        cwd=cache_folder(),
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise EngineError(
            f"Installing the {name} engine failed:\n{done.stderr.strip()[-1500:]}\n"
            "Check that the package index is reachable (UV_DEFAULT_INDEX names a mirror), "
            "then run the same command again."
        )
