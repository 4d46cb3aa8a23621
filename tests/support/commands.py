"""Running the real command, in a process of its own."""

import csv
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from backdrop.cache import cache_folder

COMMAND = [sys.executable, "-m", "backdrop"]


def environment(**extra):
    """The caller's environment, with no way to reach a hosted model."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN"))
    }
    kept["PYTHON_DOTENV_DISABLED"] = "1"
    return kept | {name: str(value) for name, value in extra.items()}


def backdrop(*arguments, code=0, cwd=None, **extra):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment(**extra),
        timeout=1800,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


def cache_without_families(folder: Path) -> Path:
    """A cache with the engines and the generated tasks, in which everything is proved afresh."""
    folder.mkdir()
    for shared in ("engines", "everyday"):
        (cache_folder() / shared).mkdir(parents=True, exist_ok=True)
        (folder / shared).symlink_to(cache_folder() / shared)
    return folder


def heed_interrupts():
    """For `preexec_fn`. A test run started in the background would hand down an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def rows(study):
    return list(csv.DictReader(io.StringIO(backdrop("export", study, "--format", "csv").stdout)))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return bool(state.stdout.strip()) and not state.stdout.strip().startswith("Z")


def write_agent(folder: Path, source: str) -> str:
    (folder / "my agent.py").write_text(source)
    return f"{folder / 'my agent.py'}:act"
