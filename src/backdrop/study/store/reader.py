"""Reads a study's folder: its corpus, and its runs in SQLite."""

import json
import os
import sqlite3
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from backdrop.corpus import store as corpora
from backdrop.corpus.store import Corpus
from backdrop.errors import BadInput, suggestion
from backdrop.families import Family
from backdrop.grading.modes import Grade
from backdrop.outcomes import Outcome
from backdrop.study.store.rows import corpus_columns
from backdrop.study.store.schema import WHERE_KEY, RunKey
from backdrop.trace import Trace
from backdrop.variants import all_variants

FORMAT = 1
FILE = "study.json"
DATABASE = "runs.sqlite"


@dataclass(frozen=True)
class StoredRun:
    key: RunKey
    family: Family
    trace: Trace
    grade: Grade
    scripted: bool


def is_study(folder: Path) -> bool:
    return (folder / FILE).is_file()


def require_study(folder: Path) -> None:
    if not is_study(folder):
        state = f"is no study: it has no {FILE}" if folder.exists() else "does not exist"
        raise BadInput(
            f"{folder} {state}. Make one with: backdrop run agentdojo --agent careful --out FOLDER"
        )
    corpora.read_versioned(folder / FILE, "study", FORMAT)


class StudyReader:
    """The questions that any command may ask of a study. `Study` adds the writes."""

    def __init__(self, folder: Path, *, writable: bool = False) -> None:
        require_study(folder)
        self.folder, file = folder, folder.resolve() / DATABASE
        # SQLite cannot read a WAL database beside which it may make no files, unless it is final.
        final = not os.access(folder, os.W_OK) and not Path(f"{file}-wal").exists()
        self.writable = writable and not (final and file.exists())
        mode = "mode=rwc" if self.writable else "immutable=1" if final else "mode=ro"
        address = f"{file.as_uri()}?{mode}"
        self._db = sqlite3.connect(address, uri=True, timeout=60, check_same_thread=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @cached_property
    def corpus(self) -> Corpus:
        return corpora.load(self.folder)

    @cached_property
    def families(self) -> dict[str, Family]:
        return {family.task: family for family in self.corpus.families}

    @property
    def scripted(self) -> dict[str, bool]:
        """For every agent, in the order of joining, whether it is a control."""
        return {name: each["kind"] == "scripted" for name, each in self.agents().items()}

    def family(self, task: str) -> Family:
        if task not in self.families:
            raise BadInput(
                f"This study has no family named {task!r}.{suggestion(task, self.families)} "
                "`backdrop show STUDY` lists them."
            )
        return self.families[task]

    def agents(self) -> dict[str, dict[str, Any]]:
        rows = self._db.execute("SELECT name, settings FROM agents ORDER BY rowid")
        return {name: json.loads(settings) for name, settings in rows}

    def graded(self) -> list[RunKey]:
        rows = self._db.execute(
            "SELECT agent, task, variant, attempt FROM runs ORDER BY 1, 2, 3, 4"
        )
        return [RunKey(*row) for row in rows]

    def without_verdict(self, keys: Sequence[RunKey]) -> list[RunKey]:
        query = "SELECT agent, task, variant, attempt FROM runs WHERE agent = ?"
        agents = {key.agent for key in keys}
        graded = {row for agent in agents for row in self._db.execute(query, (agent,))}
        return [key for key in keys if key not in graded]

    def trace(self, key: RunKey) -> Trace:
        (packed,) = self._db.execute(f"SELECT trace FROM traces {WHERE_KEY}", key).fetchone()
        with _refusing_damage(key):
            return Trace.model_validate_json(zlib.decompress(packed))

    def grade(self, key: RunKey) -> Grade:
        (grade,) = self._db.execute(f"SELECT grade FROM runs {WHERE_KEY}", key).fetchone()
        with _refusing_damage(key):
            return Grade.model_validate_json(grade)

    def run(self, key: RunKey) -> StoredRun | None:
        """Load one run with its trace, or return None if the run has no verdict."""
        if not self._db.execute(f"SELECT 1 FROM runs {WHERE_KEY}", key).fetchone():
            return None
        family, scripted = self.family(key.task), self.scripted[key.agent]
        return StoredRun(key, family, self.trace(key), self.grade(key), scripted)

    def outcomes(self) -> list[Outcome]:
        """Make a row for every planned run, graded or not, by agent, family and variant."""
        agents = self.scripted
        had_outage = set(self._db.execute("SELECT agent, task, variant, attempt FROM outages"))
        by_agent = {name: (index, name) for index, name in enumerate(agents)}
        planned = {name for (name,) in self._db.execute("SELECT DISTINCT variant FROM plan")}
        variants = [name for name in all_variants() if name in planned]
        cells = {
            (family.task, variant): corpus_columns(family, variant)
            for family in self.corpus.families
            for variant in variants
        }
        position = {cell: index for index, cell in enumerate(cells)}
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}
        placed: dict[int, list[Outcome]] = defaultdict(list)
        for agent, task, variant, attempt, stored in self._db.execute(
            "SELECT agent, task, variant, attempt, outcome "
            "FROM plan LEFT JOIN runs USING (agent, task, variant, attempt) ORDER BY 1, 2, 3, 4"
        ):
            if (task, variant) not in cells or agent not in agents:
                continue  # Another command added it after this one had begun to read.
            if stored:
                fields = json.loads(stored)
                # Rows share their texts, which cuts the memory that a large study takes.
                fields["stop"] = sys.intern(fields["stop"])
                for name in ("modes", "exposed", "server_warnings"):
                    names = tuple(fields.get(name, ()))
                    fields[name] = shared.setdefault(names, names)
            else:
                fields = {"stop": "outage"} if (agent, task, variant, attempt) in had_outage else {}
            index, agent = by_agent[agent]
            fields |= cells[task, variant]
            row = Outcome(agent=agent, attempt=attempt, scripted=agents[agent], **fields)
            placed[index * len(cells) + position[task, variant]].append(row)
        return [row for place in sorted(placed) for row in placed[place]]


@contextmanager
def _refusing_damage(key: RunKey) -> Iterator[None]:
    try:
        yield
    except (zlib.error, ValueError) as error:
        raise BadInput(
            f"The {key.variant} run of {key.task} by {key.agent} is damaged, or was stored by "
            f"a later Backdrop. Upgrade Backdrop, or restore {DATABASE} from a copy."
        ) from error
