"""Running the installed `backdrop` command, with no knowledge of the modules behind it."""

import csv
import gc
import io
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

(SCRIPT,) = entry_points(group="console_scripts", name="backdrop")


def environment():
    """Return an environment with no key, in which `python` is this interpreter."""
    secret = ("_API_KEY", "_BASE_URL", "_AUTH_TOKEN", "DOTENV_DISABLED")
    kept = {name: value for name, value in os.environ.items() if not name.endswith(secret)}
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def backdrop(line, code=0):
    """Run a command line in this process, which saves the seconds that imports take."""
    out, err, status = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    threshold = gc.get_threshold()
    with (
        mock.patch.object(sys, "argv", ["backdrop", *shlex.split(line)]),
        mock.patch.dict(os.environ, environment(), clear=True),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            SCRIPT.load()()
        except SystemExit as exit:
            status = exit.code
        finally:
            gc.enable()
            gc.set_threshold(*threshold)
    out.seek(0)
    done = SimpleNamespace(stdout=out.read(), stderr=err.getvalue())
    assert status == code, f"backdrop {line}\n{done.stdout}{done.stderr}"
    return done


@contextmanager
def serving(line):
    """Start a command that prints a URL and serves there, and give the URL."""
    words = [sys.executable, "-m", "backdrop", *shlex.split(line)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment()) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def rows(study):
    return list(csv.DictReader(io.StringIO(backdrop(f"export {study}").stdout)))
