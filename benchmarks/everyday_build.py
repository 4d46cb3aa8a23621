"""Times generating and proving the default everyday corpus, with only the engine installed.

Run: python benchmarks/everyday_build.py [SEED]
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from backdrop.cache import cache_folder
from backdrop.engines.appworld.package import VENV


def timed(label: str, cache: Path, *arguments: str) -> None:
    began = time.monotonic()
    command = [sys.executable, "-m", "backdrop", "build", "everyday", *arguments]
    subprocess.run(command, env=os.environ | {"BACKDROP_CACHE": str(cache)}, check=True)
    print(f"{label}: {time.monotonic() - began:.0f} s on {os.cpu_count()} cores")


def main() -> None:
    VENV.python()
    seed = ("--seed", sys.argv[1] if len(sys.argv) > 1 else "0")
    with TemporaryDirectory() as folder:
        cache = Path(folder)
        (cache / "engines").symlink_to(cache_folder() / "engines")
        timed("From nothing", cache, *seed, "--out", str(cache / "first"))
        timed("From the cache", cache, *seed, "--out", str(cache / "second"))


if __name__ == "__main__":
    main()
