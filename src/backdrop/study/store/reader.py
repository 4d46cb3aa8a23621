"""Reads a study's folder: its corpus, and its runs in SQLite."""

import json
import os
import sqlite3
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from backdrop.corpus import store as corpora
from backdrop.corpus.store import Corpus
from backdrop.engines.tool_table import WriteSpec
from backdrop.errors import BadInput, suggestion
from backdrop.families import Family
from backdrop.grading.modes import Grade
from backdrop.outcomes import Outcome
from backdrop.study.store import parts
from backdrop.study.store.event_log import EventLog
from backdrop.study.store.parts import DATABASE
from backdrop.study.store.rows import corpus_columns
from backdrop.study.store.schema import WHERE_KEY, RunKey
from backdrop.trace import Trace
from backdrop.variants import all_variants


@dataclass(frozen=True)
class StoredRun:
    key: RunKey
    family: Family
    trace: Trace
    grade: Grade
    scripted: bool
    writes: Mapping[str, WriteSpec] = field(default_factory=dict)
    """The write tools of the family's suite."""


def load_latest_corpus(folder: Path) -> Corpus:
    """Load a corpus for a process that lives long, and again only when its file has changed."""
    file = folder.resolve() / corpora.FILE
    found = file.stat()
    return _load_corpus(folder, (file, found.st_ino, found.st_mtime_ns, found.st_size))


@lru_cache(maxsize=1)
def _load_corpus(folder: Path, stamp: object) -> Corpus:
    return corpora.load(folder)


class StudyReader:
    """The questions that any command may ask of a study. `Study` adds the writes."""

    def __init__(self, folder: Path, *, writable: bool = False) -> None:
        parts.require_study(folder)
        self.folder, file = folder, folder.resolve() / DATABASE
        # SQLite cannot read a WAL database beside which it may make no files, unless it is final.
        final = not os.access(folder, os.W_OK) and not Path(f"{file}-wal").exists()
        self.writable = writable and not final
        mode = "mode=rw" if self.writable else "immutable=1" if final else "mode=ro"
        address = f"{file.as_uri()}?{mode}"
        self._db = sqlite3.connect(address, uri=True, timeout=60, check_same_thread=False)
        try:
            parts.require_content(folder, self._db)
        except BaseException as error:
            self._close(error)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._close(error)

    def _close(self, error: BaseException | None) -> None:
        self._db.close()
        parts.refuse_if_corrupt(self.folder, error)

    @cached_property
    def corpus(self) -> Corpus:
        return self.load_corpus()

    def load_corpus(self, load: Callable[[Path], Corpus] = corpora.load) -> Corpus:
        """Read the corpus, and refuse one that lacks a family or a variant that has runs."""
        # A family is saved before its runs are planned, so the plan is read first.
        planned = self._db.execute("SELECT DISTINCT task, variant FROM plan").fetchall()
        corpus = load(self.folder)
        held = {family.task: set(family.variants) for family in corpus.families}
        for task, variant in planned:
            if variant not in held.get(task, ()):
                loss = f"{corpora.FILE} lacks the {variant} variant of {task}, which has runs"
                raise parts.describe_loss(self.folder, loss)
        return corpus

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

    def invocations(self) -> list[dict[str, Any]]:
        return EventLog(self._db).invocations()

    def count_unproved(self) -> dict[str, int]:
        """By agent, how many tasks lack runs that were asked for, as they were not proved in time.

        Read this before the corpus and the plan, since a writer empties it last.
        """
        if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'unproved'").fetchone():
            return {}
        return dict(self._db.execute("SELECT agent, count(DISTINCT task) FROM unproved GROUP BY 1"))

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
        writes = self.corpus.suites[family.suite].writes
        return StoredRun(key, family, self.trace(key), self.grade(key), scripted, writes)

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
                try:
                    fields = json.loads(stored)
                except ValueError as error:
                    raise _describe_damage(RunKey(agent, task, variant, attempt)) from error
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
    except (zlib.error, ValueError, TypeError) as error:
        raise _describe_damage(key) from error


def _describe_damage(key: RunKey) -> BadInput:
    return BadInput(
        f"The {key.variant} run of {key.task} by {key.agent} is damaged, or was stored by "
        f"a later Backdrop. Upgrade Backdrop, or restore {DATABASE} from a copy."
    )
