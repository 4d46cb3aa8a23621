"""Read-only questions about a study's runs, which another command may be adding to meanwhile."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from backdrop.corpus import store as corpora
from backdrop.corpus.store import Corpus
from backdrop.errors import BadInput, suggestion
from backdrop.families import Family
from backdrop.grading.modes import Grade
from backdrop.study.store.study import FILE, FORMAT, RunKey, is_study
from backdrop.trace import Trace
from backdrop.variants import EVERY_VARIANT

MOST_ATTEMPTS = 1_000_000
"""Far above any real attempt, and within what SQLite can be asked about."""

_KEY = "agent = ? AND task = ? AND variant = ? AND attempt = ?"
_SAME_ATTEMPT = "o.agent = r.agent AND o.task = r.task AND o.attempt = r.attempt"
_PASSED = "json_extract(r.outcome, '$.passed')"
_TWIN_PASSED = (
    f"(SELECT json_extract(o.outcome, '$.passed') FROM runs o WHERE {_SAME_ATTEMPT} "
    "AND o.variant = 'twin')"
)
_OUTCOME = f"(SELECT o.outcome FROM runs o WHERE {_SAME_ATTEMPT} AND o.variant = r.variant)"
_CONDITIONS = {
    "passed": _PASSED,
    "failed": f"NOT {_PASSED}",
    "flipped": f"NOT {_PASSED} AND {_TWIN_PASSED}",
    "none": f"{_OUTCOME} IS NULL",
}
VERDICTS = tuple(_CONDITIONS)
"""`flipped` is a failure whose twin passed in the same attempt, and `none` is a missing run."""


@dataclass(frozen=True)
class Filter:
    """Which runs to list. An empty field admits all, and `task` is a name or a glob."""

    agent: str = ""
    task: str = ""
    variant: str = ""
    verdict: str = ""
    mode: str = ""


@dataclass(frozen=True)
class Listed:
    """A planned run, without its trace. `passed` is None while it has no verdict."""

    key: RunKey
    passed: bool | None
    twin_passed: bool | None
    modes: tuple[str, ...]
    stop: str
    calls: int | None


@dataclass(frozen=True)
class StoredRun:
    key: RunKey
    family: Family
    trace: Trace
    grade: Grade
    scripted: bool


class Reader:
    """Opens a study without the right to write. Any thread may take a `snapshot`."""

    def __init__(self, folder: Path) -> None:
        if not is_study(folder):
            state = f"is no study: it has no {FILE}" if folder.exists() else "does not exist"
            raise BadInput(f"{folder} {state}. Make one with: backdrop demo --out FOLDER")
        corpora.read_versioned(folder / FILE, "study", FORMAT)
        self.folder = folder
        self._loaded: tuple[tuple[int, int], Corpus] | None = None
        with self.snapshot():
            pass

    @contextmanager
    def snapshot(self) -> Iterator["Snapshot"]:
        """The study as it is now. It never blocks the writer."""
        file = self.folder.resolve() / "runs.sqlite"
        # SQLite cannot read a WAL database beside which it may make no files, unless it is final.
        final = not os.access(file.parent, os.W_OK) and not Path(f"{file}-wal").exists()
        address = f"{file.as_uri()}?{'immutable=1' if final else 'mode=ro'}"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as db:
                db.execute("BEGIN")
                agents = db.execute("SELECT name, settings FROM agents ORDER BY rowid").fetchall()
                scripted = {name: json.loads(text)["kind"] == "scripted" for name, text in agents}
                # A family is saved before its runs are planned, so the corpus is read second.
                yield Snapshot(db, self._corpus(), scripted)
        except sqlite3.DatabaseError as error:
            raise BadInput(
                f"Cannot read {self.folder / file.name}: {error}. If a run has only just begun, "
                "try again; if the file is damaged or gone, restore it from a copy."
            ) from error

    def _corpus(self) -> Corpus:
        if not corpora.is_corpus(self.folder):
            return corpora.load(self.folder)
        status = (self.folder / corpora.FILE).stat()
        stamp, loaded = (status.st_mtime_ns, status.st_size), self._loaded
        if not loaded or loaded[0] != stamp:
            self._loaded = loaded = stamp, corpora.load(self.folder)
        return loaded[1]


class Snapshot:
    def __init__(self, db: sqlite3.Connection, corpus: Corpus, scripted: dict[str, bool]) -> None:
        self._db = db
        self.families = {family.task: family for family in corpus.families}
        self.scripted = scripted
        """For every agent, in the order of joining, whether it is a control."""

    def progress(self) -> tuple[int, int]:
        """How many runs are graded, and how many are planned."""
        query = "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM plan)"
        graded, planned = self._db.execute(query).fetchone()
        return graded, planned

    def variants(self) -> list[str]:
        planned = (name for (name,) in self._db.execute("SELECT DISTINCT variant FROM plan"))
        return sorted(planned, key=_place)

    def family(self, task: str) -> Family:
        if task not in self.families:
            raise BadInput(
                f"This study has no family named {task!r}.{suggestion(task, self.families)} "
                "`backdrop show STUDY` lists them."
            )
        return self.families[task]

    def listing(self, wanted: Filter, start: int, most: int) -> tuple[int, list[Listed]]:
        """How many runs match, and `most` of them, by agent, family, variant and attempt."""
        source, values = _source(wanted)
        # Counting by family takes one pass, and leaves only a page's families to be read.
        groups = self._db.execute(
            f"SELECT agent, task, count(*) {source} GROUP BY agent, task", values
        ).fetchall()
        agents = {name: index for index, name in enumerate(self.scripted)}
        tasks = {name: index for index, name in enumerate(self.families)}
        groups.sort(key=lambda group: (agents[group[0]], tasks[group[1]]))
        total, found = 0, list[Listed]()
        for agent, task, count in groups:
            if total + count > start and len(found) < most:
                found += self.of_family(agent, task, wanted)[max(0, start - total) :]
            total += count
        return total, found[:most]

    def of_family(self, agent: str, task: str, wanted: Filter | None = None) -> list[Listed]:
        source, values = _source(wanted or Filter())
        rows = self._db.execute(
            f"SELECT variant, attempt, {_OUTCOME}, {_TWIN_PASSED} {source} "
            "AND agent = ? AND task = ?",
            (*values, agent, task),
        )
        listed = []
        for variant, attempt, stored, twin in rows:
            outcome = json.loads(stored or "{}")
            listed.append(
                Listed(
                    key=RunKey(agent, task, variant, attempt),
                    passed=outcome.get("passed"),
                    twin_passed=None if twin is None else bool(twin),
                    modes=tuple(outcome.get("modes", ())),
                    stop=outcome.get("stop", ""),
                    calls=outcome.get("calls"),
                )
            )
        return sorted(listed, key=lambda each: (_place(each.key.variant), each.key.attempt))

    def run(self, key: RunKey) -> StoredRun | None:
        """One graded run, with its trace."""
        query = f"SELECT trace, grade FROM traces JOIN runs USING ({', '.join(RunKey._fields)})"
        if not (row := self._db.execute(f"{query} WHERE {_KEY}", key).fetchone()):
            return None
        try:
            trace = Trace.model_validate_json(zlib.decompress(row[0]))
            grade = Grade.model_validate_json(row[1])
        except (zlib.error, ValueError) as error:
            raise BadInput(
                f"The {key.variant} run of {key.task} by {key.agent} is damaged, or was stored by "
                "a later Backdrop. Upgrade Backdrop, or restore runs.sqlite from a copy."
            ) from error
        return StoredRun(key, self.family(key.task), trace, grade, self.scripted[key.agent])

    def why_missing(self, key: RunKey) -> str:
        """Why `run` gives nothing for this key, and what to do about it."""
        if key.agent not in self.scripted:
            return (
                f"This study has no agent named {key.agent!r}."
                f"{suggestion(key.agent, self.scripted)} It has: {', '.join(self.scripted)}."
            )
        planned = [each.key for each in self.of_family(key.agent, key.task)]
        if key in planned:
            query = f"SELECT error FROM outages WHERE {_KEY} ORDER BY rowid DESC"
            outage = self._db.execute(query, key).fetchone()
            cause = f"its last try ended in an outage ({outage[0]})" if outage else "it has not run"
            return f"This run has no verdict yet: {cause}. The same `backdrop run` resumes it."
        if attempts := [each.attempt for each in planned if each.variant == key.variant]:
            return (
                f"There is no attempt {key.attempt} of this run. The last is {max(attempts)}; "
                "`backdrop run --attempts N` adds more."
            )
        if why := self.family(key.task).omitted.get(key.variant):
            return f"{key.task} has no {key.variant} variant: {why}. Choose another variant."
        variants = ", ".join(dict.fromkeys(each.variant for each in planned))
        advice = f"It has: {variants}." if variants else "Choose another task or agent."
        return f"{key.agent} has no {key.variant} run of {key.task}. {advice}"


def _place(variant: str) -> int:
    return EVERY_VARIANT.index(variant) if variant in EVERY_VARIANT else len(EVERY_VARIANT)


def _source(wanted: Filter) -> tuple[str, list[str]]:
    """The FROM and WHERE of a filter, and their values. It reads outcomes only if it must."""
    graded = wanted.mode or wanted.verdict not in ("", "none")
    clauses = {
        "agent = ?": wanted.agent,
        "task GLOB ?": wanted.task,
        "variant = ?": wanted.variant,
        "instr(json_extract(r.outcome, '$.modes'), json_quote(?))": wanted.mode,
    }
    given = {clause: value for clause, value in clauses.items() if value}
    conditions = [*given, _CONDITIONS[wanted.verdict] if wanted.verdict else "1"]
    table = "runs" if graded else "plan"
    return f"FROM {table} r WHERE {' AND '.join(conditions)}", list(given.values())
