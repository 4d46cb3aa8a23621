"""A virtual environment per engine, made on first use in the user's cache."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from uv import find_uv_bin

from backdrop.cache import cache_folder, make_once
from backdrop.digests import short_digest
from backdrop.errors import EngineError

# An engine gets none of the user's environment. The hash seed fixes the order of sets.
VARIABLES = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "TZ": "UTC"}


@dataclass(frozen=True)
class Venv:
    """An engine's environment. `folder` has `requirements.txt` and the code that runs inside."""

    name: str
    folder: Path
    pythons: tuple[str, ...] = ()
    """The versions that it works on, best first. Any, if none is given."""
    finish: str = ""
    """A script of `folder` that completes the installation."""
    variables: Mapping[str, str] = field(default_factory=dict)
    remedy: str = "delete the engine from the cache"
    """What to do if it keeps failing."""

    def python(self) -> Path:
        """The interpreter of its environment, which is made if need be."""
        recipe = [self.folder / name for name in ("requirements.txt", self.finish) if name]
        key = b"".join(path.read_bytes() for path in recipe) + self._base().encode()
        key += f"{sys.base_prefix} {sys.version_info[:2]}".encode()
        home = cache_folder() / "engines" / f"{self.name}-{short_digest(key)}"
        python = home / "bin" / "python"
        make_once(home, f"the {self.name} engine", self._install, python.exists)
        return python

    def run(
        self,
        script: Path,
        *arguments: str,
        cwd: Path,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """Run a script in the environment, and return its output."""
        variables = {**self.variables, **(variables or {})}
        return _run_script(self.python(), script, arguments, cwd, variables)

    def _base(self) -> str:
        ours = "{}.{}".format(*sys.version_info)
        return self.pythons[0] if self.pythons and ours not in self.pythons else ""

    def _install(self, home: Path) -> None:
        python = home / "bin" / "python"
        run_uv(self.name, "venv", "--python", self._base() or sys.executable, str(home))
        # Copies, since a finishing script that rewrote a linked file would damage uv's cache.
        install = ("pip", "install", "--no-deps", "--compile-bytecode", "--link-mode", "copy")
        requirements = str(self.folder / "requirements.txt")
        run_uv(self.name, *install, "--python", str(python), "--requirement", requirements)
        if self.finish:
            _run_script(python, self.folder / self.finish, (), home, self.variables)


def _run_script(
    python: Path,
    script: Path,
    arguments: Sequence[str],
    cwd: Path,
    variables: Mapping[str, str],
) -> str:
    done = subprocess.run(
        [python, "-s", script, *arguments],
        cwd=cwd,
        env={**VARIABLES, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise EngineError(f"{script.name} failed:\n{done.stdout.strip()[-4000:]}")
    return done.stdout


def run_uv(name: str, *arguments: str) -> None:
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
