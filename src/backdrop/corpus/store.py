"""A corpus on disk: a folder with one JSON file, the same bytes for the same seed."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from backdrop.corpus import format_1
from backdrop.engines.base import Progress, Suite
from backdrop.engines.tool_table import WriteSpec
from backdrop.errors import BadInput
from backdrop.families import Family
from backdrop.files import is_vacant, write_whole
from backdrop.reasons import Skip
from backdrop.records import Record

FORMAT = 2
FILE = "corpus.json"


class SuiteRecord(Record):
    version: str
    source: str
    """How to open the suite again. A data root may move, so this is no part of its identity."""
    writes: dict[str, WriteSpec]

    @classmethod
    def of(cls, suite: Suite) -> Self:
        return cls(version=suite.version, source=suite.source, writes=suite.table.writes)

    @property
    def identity(self) -> tuple[str, dict[str, str]]:
        """What two parts of a study must share. The rest of a table improves between releases."""
        return self.version, {tool: write.app for tool, write in self.writes.items()}


class Corpus(Record):
    format: int = FORMAT
    seed: int
    suites: dict[str, SuiteRecord]
    families: tuple[Family, ...]
    skipped: dict[str, Skip]
    states_grant: bool = False

    @property
    def tasks(self) -> list[str]:
        """Every task that was tried, with a family or not."""
        return [*(family.task for family in self.families), *self.skipped]

    def only(self, tasks: list[str]) -> Self:
        chosen = set(tasks)
        families = tuple(family for family in self.families if family.task in chosen)
        skipped = {task: why for task, why in self.skipped.items() if task in chosen}
        return self.model_copy(update={"families": families, "skipped": skipped})

    def joined(self, other: "Corpus") -> Self:
        """Both corpora as one. ValueError says how they disagree, if they do."""
        if other.seed != self.seed:
            raise ValueError(f"the seed is {self.seed} there and {other.seed} here")
        if other.states_grant != self.states_grant:
            was = "with" if self.states_grant else "without"
            raise ValueError(f"it was made {was} --state-grant")
        for name in self.suites.keys() & other.suites.keys():
            ours, theirs = self.suites[name], other.suites[name]
            if ours.identity != theirs.identity:
                raise ValueError(f"it was built with another version of {name}")
        families = {family.task: family for family in self.families}
        for family in other.families:
            known = families.get(family.task, family)
            families[family.task] = known.with_extras(family.extras)
            if families[family.task] != family.with_extras(known.extras):
                raise ValueError(f"the family of {family.task} differs")
        skipped = self.skipped | other.skipped
        return self.model_copy(
            update={
                "suites": self.suites | other.suites,
                "families": tuple(families[task] for task in sorted(families, key=_natural)),
                "skipped": {task: why for task, why in skipped.items() if task not in families},
            }
        )

    def followed_by(self, parts: Sequence["Corpus"]) -> Self:
        """This corpus and then parts of the same build, which have other tasks, in their order."""
        every: list[Corpus] = [self, *parts]
        return self.model_copy(
            update={
                "suites": {name: each for part in every for name, each in part.suites.items()},
                "families": tuple(family for part in every for family in part.families),
                "skipped": {task: why for part in every for task, why in part.skipped.items()},
            }
        )

    def require_engine(self, suite: Suite, progress: Progress | None = None) -> None:
        """Refuse an engine on which the proofs were not made."""
        if (built := self.suites[suite.name].version) != suite.version:
            raise BadInput(
                f"This corpus was proved on {built}, and this Backdrop has {suite.version}. "
                "Build it again; studies of it can still be reported and regraded."
            )
        families = [family for family in self.families if family.suite == suite.name]
        suite.tasks(
            [family.task for family in families], progress
        )  # Any that are generated, at once.
        for family in families:
            if family.fingerprint != suite.fingerprint(family.task):
                raise BadInput(
                    f"The task {family.task} of {suite.source} is not the one that this corpus "
                    "was proved on. Restore its data, or build a new corpus."
                )

    def to_bytes(self) -> bytes:
        return (json.dumps(self.model_dump(mode="json"), indent=1) + "\n").encode()


def _natural(task: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", task)]


def read_versioned(path: Path, kind: str, newest: int) -> dict[str, object]:
    """A JSON file of ours, refused if it is damaged or from a later Backdrop."""
    try:
        content = json.loads(path.read_bytes())
        version = content["format"]
        if not isinstance(version, int) or version < 1:
            raise ValueError(f"format {version!r}")
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadInput(
            f"{path} is damaged or is not a {kind}'s ({error}). Restore it from a copy, "
            f"or make a new {kind}."
        ) from error
    if version > newest:
        raise BadInput(
            f"{path.parent} is a {kind} in format {version}, and this Backdrop reads formats up "
            f"to {newest}. Upgrade Backdrop to open it."
        )
    return dict(content)


def is_corpus(folder: Path) -> bool:
    return (folder / FILE).is_file()


def load(folder: Path) -> Corpus:
    """The corpus in `folder`, which may be a study."""
    if not is_corpus(folder):
        state = "is no corpus: it has no corpus.json" if folder.exists() else "does not exist"
        raise BadInput(f"{folder} {state}. Make one with: backdrop build agentdojo --out FOLDER")
    content = read_versioned(folder / FILE, "corpus", FORMAT)
    try:
        return Corpus.model_validate(
            format_1.upgrade(content) if content["format"] == 1 else content
        )
    except ValidationError as error:
        first = error.errors()[0]
        damage = f"at {'.'.join(map(str, first['loc']))} ({first['msg']})"
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        damage = f"({type(error).__name__}: {error})"
    raise BadInput(
        f"{folder / FILE} is damaged {damage}. Restore it from a copy, or build it again."
    )


def require_room(folder: Path) -> None:
    """Refuse, before any work is done, a folder that holds something other than a corpus."""
    if is_corpus(folder):
        load(folder)
    elif not is_vacant(folder):
        raise BadInput(f"{folder} already exists and is no corpus. Choose a new folder for --out.")


def save(corpus: Corpus, folder: Path) -> None:
    """Write a corpus, unless that would replace a different one."""
    require_room(folder)
    if not is_corpus(folder):
        write_whole(folder / FILE, corpus.to_bytes())
    elif load(folder) != corpus:
        raise refuse_replacing(folder)


def refuse_replacing(folder: Path) -> BadInput:
    return BadInput(
        f"{folder} already holds a different corpus, which was left as it is. "
        "Choose a new folder for --out."
    )
