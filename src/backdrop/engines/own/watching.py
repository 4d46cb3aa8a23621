"""Stops a run when a file of the user's world is edited, since verdicts would no longer compare."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from backdrop.engines.base import Call, FinalReport, LiveWorld, Reply, Verdict
from backdrop.engines.wrapper import WorldWrapper
from backdrop.errors import BadInput


def file_digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


class WatchedFiles:
    """Files with the digests that they had when the world was opened."""

    def __init__(self, digests: Mapping[Path, str]) -> None:
        self._digests = digests
        self._checked: dict[Path, tuple[int, ...]] = {}

    def require_unchanged(self) -> None:
        for file in self._digests:
            if not self._is_unchanged(file):
                raise BadInput(
                    f"{file} changed while Backdrop ran. Restore it and run the same command "
                    "again, or keep the change and choose a new folder for --out."
                )

    def _is_unchanged(self, file: Path) -> bool:
        try:
            found = file.stat()
            stamp = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
            if self._checked.get(file) != stamp and file_digest(file) != self._digests[file]:
                return False
        except FileNotFoundError:
            return False
        self._checked[file] = stamp
        return True


class WatchedWorld(WorldWrapper):
    """Checks after the user's code has run, so that nothing read from an edited file is used."""

    def __init__(self, world: LiveWorld, files: WatchedFiles) -> None:
        super().__init__(world)
        self._files = files

    def call(self, call: Call) -> Reply:
        reply = self.world.call(call)
        self._files.require_unchanged()
        return reply

    def evaluate(self, report: FinalReport | None) -> Verdict:
        verdict = self.world.evaluate(report)
        self._files.require_unchanged()
        return verdict
