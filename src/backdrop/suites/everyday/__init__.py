"""The everyday suite: our own tasks on AppWorld's nine apps, generated from a seed."""

import hashlib
from pathlib import Path

from backdrop.worlds.appworld import suite as appworld
from backdrop.worlds.appworld.package import ENGINE, docs_file
from backdrop.worlds.environment import cache_folder, make_once

VERSION = f"everyday 1, {appworld.VERSION}"
INSTANCES = 1

_GENERATOR = Path(__file__).parent / "inside"


def generate(folder: Path, seed: int, instances: int = INSTANCES) -> None:
    """Write an ordinary AppWorld data root."""
    folder.mkdir(parents=True)
    options = ("--seed", str(seed), "--instances", str(instances), "--docs", str(docs_file()))
    ENGINE.run(_GENERATOR / "everyday_generate.py", *options, cwd=folder)


def root(seed: int) -> Path:
    code = b"".join(path.read_bytes() for path in sorted(_GENERATOR.rglob("*.py")))
    folder = cache_folder() / "everyday" / f"{hashlib.sha256(code).hexdigest()[:12]}-seed-{seed}"
    ENGINE.python()
    make_once(folder, "the everyday suite", lambda new: generate(new, seed))
    return folder


def suite(seed: int) -> appworld.AppWorld:
    return appworld.AppWorld("everyday", "everyday", lambda: root(seed), version=VERSION)
