"""The user's cache, which holds engines' environments, generated tasks and proved families."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console

from backdrop.errors import EngineError


def cache_folder() -> Path:
    chosen = os.environ.get("BACKDROP_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("backdrop")


def make_once(
    folder: Path, what: str, make: Callable[[Path], None], intact: Callable[[], bool] = lambda: True
) -> None:
    """Have `make` fill a folder of the cache, unless it already has.

    The `ready` file is written last, so an interrupted set-up is started again, and the lock
    makes a concurrent start wait for the first.
    """
    ready = folder / "ready"
    if ready.exists() and intact():
        return
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        console.print(f"Setting up {what}, once, in {folder}")
        with console.status("Working"), FileLock(f"{folder}.lock"):
            if not (ready.exists() and intact()):
                shutil.rmtree(folder, ignore_errors=True)
                make(folder)
                ready.touch()
    except OSError as error:
        raise EngineError(
            f"Cannot set up {what}: {error}. Set BACKDROP_CACHE to a writable folder."
        ) from error
