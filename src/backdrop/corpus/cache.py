"""Families that have been proved, kept so that no later build need prove them again."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from backdrop.cache import cache_folder
from backdrop.digests import short_digest
from backdrop.engines.base import Solution, Suite, Task
from backdrop.families import Family
from backdrop.files import write_whole
from backdrop.reasons import Skip

_RESULT: TypeAdapter[Family | Skip] = TypeAdapter(Family | Skip)
# No proof imports these.
_APART = ("analysis", "cli", "report", "study")


@cache
def code_digest() -> bytes:
    """All that a proof runs: after any change to it, everything is proved afresh."""
    package = Path(__file__).parents[1]
    files = (
        path
        for path in package.rglob("*")
        if path.suffix in (".py", ".toml") and path.relative_to(package).parts[0] not in _APART
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).digest()


class ProofCache:
    """One task's family, or the reason why it has none, as these solutions give it."""

    def __init__(
        self, suite: Suite, task: Task, seed: int, gold: bool, runs: Sequence[Solution]
    ) -> None:
        solutions = gold and suite.fingerprint(task.id, solution=True), list(runs)
        key = repr((suite.name, suite.version, suite.fingerprint(task.id), task, seed, solutions))
        self._file = cache_folder() / "families" / short_digest(code_digest() + key.encode(), 32)

    def get(self) -> Family | Skip | None:
        try:
            return _RESULT.validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return None

    def put(self, result: Family | Skip) -> None:
        write_whole(self._file, _RESULT.dump_json(result))
