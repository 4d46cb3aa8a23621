"""A study on disk: a folder with its corpus, and its runs in SQLite."""

import json
import os
import re
import sqlite3
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from backdrop import __version__
from backdrop.corpus import store as corpora
from backdrop.corpus.store import Corpus
from backdrop.errors import BadInput
from backdrop.files import is_vacant, write_whole
from backdrop.grading.modes import Grade
from backdrop.outcomes import Outcome
from backdrop.prices import Price
from backdrop.study.store.event_log import EventLog
from backdrop.study.store.rows import corpus_columns, run_columns
from backdrop.study.store.schema import SCHEMA, WHERE_KEY
from backdrop.study.store.schema import RunKey as RunKey
from backdrop.study.store.totals import Totals, read_totals
from backdrop.trace import Trace
from backdrop.variants import EVERY_VARIANT

FORMAT = 1
FILE = "study.json"

_LOCK = ".writer.lock"


def is_study(folder: Path) -> bool:
    return (folder / FILE).is_file()


def require_room(folder: Path) -> None:
    """Refuse, before any work is done, a folder that holds something other than a study."""
    if is_study(folder):
        corpora.read_versioned(folder / FILE, "study", FORMAT)
    elif not is_vacant(folder):
        raise BadInput(f"{folder} already exists and is no study. Choose a new folder for --out.")


def is_being_written(folder: Path) -> bool:
    try:
        with FileLock(folder / _LOCK).acquire(blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # Nobody can write here.
        return False


def require_no_writer(folder: Path) -> None:
    if is_study(folder):
        with _sole_writer(folder):
            pass


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / _LOCK).acquire(timeout=0.5)  # `status` holds it for an instant.
    except Timeout as error:
        raise BadInput(
            f"Another command is writing to {folder}. Wait for it, or use another study."
        ) from error
    with held:
        yield


def _connect(file: Path) -> sqlite3.Connection:
    # SQLite cannot read a WAL database beside which it may make no files, unless it is final.
    if file.exists() and not os.access(file.parent, os.W_OK) and not Path(f"{file}-wal").exists():
        return sqlite3.connect(f"{file.resolve().as_uri()}?immutable=1", uri=True)
    db = sqlite3.connect(file, timeout=60, check_same_thread=False)
    db.executescript(SCHEMA)
    return db


def require_plain_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .:/@+()=,-]{0,119}", name) or name != name.strip():
        raise BadInput(
            f"{name!r} cannot name an agent. Use --name with up to 120 letters, digits, spaces "
            "and . : / @ + ( ) = , - that start with a letter or a digit."
        )


class Study:
    def __init__(self, folder: Path) -> None:
        if not is_study(folder):
            state = "is no study: it has no study.json" if folder.exists() else "does not exist"
            raise BadInput(
                f"{folder} {state}. Make one with: backdrop run agentdojo --agent careful "
                "--out FOLDER"
            )
        corpora.read_versioned(folder / FILE, "study", FORMAT)
        self.folder = folder
        try:
            self._db = _connect(folder / "runs.sqlite")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise
            raise BadInput(
                f"Cannot open {folder / 'runs.sqlite'}: {error}. The folder must be writable; "
                "if the file is damaged, restore it from a copy."
            ) from error
        self.events = EventLog(self._db)

    @cached_property
    def corpus(self) -> Corpus:
        return corpora.load(self.folder)

    @classmethod
    def open_or_create(cls, folder: Path, corpus: Corpus) -> Self:
        """The study in `folder`, made if need be, with `corpus` added to its own."""
        require_room(folder)
        if not is_study(folder):
            write_whole(folder / FILE, json.dumps({"format": FORMAT}).encode() + b"\n")
        with FileLock(folder / ".corpus.lock"):
            held = corpora.load(folder) if corpora.is_corpus(folder) else None
            if held:
                try:
                    corpus = held.joined(corpus)
                except ValueError as error:
                    raise BadInput(
                        f"The study {folder} has another corpus: {error}. Runs of two corpora "
                        "cannot be compared, so choose a new folder for --out."
                    ) from error
            if corpus != held:
                write_whole(folder / corpora.FILE, corpus.to_bytes())
        study = cls(folder)
        study.corpus = corpus
        return study

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def sole_writer(self) -> AbstractContextManager[None]:
        return _sole_writer(self.folder)

    def agents(self) -> dict[str, dict[str, Any]]:
        rows = self._db.execute("SELECT name, settings FROM agents ORDER BY rowid")
        return {name: json.loads(settings) for name, settings in rows}

    def require_same(self, name: str, settings: dict[str, object]) -> None:
        """One name never stands for two configurations."""
        known = self.agents().get(name, settings)
        if known != settings and self._has_runs(name):
            differences = ", ".join(
                f"{key} was {known.get(key)!r} and is now {settings.get(key)!r}"
                for key in sorted(known.keys() | settings.keys())
                if known.get(key) != settings.get(key)
            )
            raise BadInput(
                f"{self.folder} has runs of {name!r} with other settings: {differences}. "
                "Restore them to resume, or give this one a new --name."
            )

    def enrol(self, name: str, settings: dict[str, object]) -> None:
        self.require_same(name, settings)
        with self._db:
            self._db.execute(
                "INSERT INTO agents VALUES (?1, ?2) ON CONFLICT DO UPDATE SET settings = ?2",
                (name, json.dumps(settings)),
            )

    def withdraw(self, name: str) -> None:
        """Forget an agent that never ran, such as a misspelt model."""
        if not self._has_runs(name):
            with self._db:
                self._db.execute("DELETE FROM agents WHERE name = ?", (name,))
                for table in ("plan", "outages", "setbacks"):
                    self._db.execute(f"DELETE FROM {table} WHERE agent = ?", (name,))

    def plan(self, keys: Iterable[RunKey]) -> None:
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO plan VALUES (?, ?, ?, ?)", keys)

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

    def totals(self, prices: dict[str, Price] | None = None) -> dict[str, Totals]:
        with self._db:
            self._db.execute("BEGIN")  # A writer may commit between the queries.
            return read_totals(self._db, prices or {})

    def commit(self, key: RunKey, trace: Trace, grade: Grade, *, replace: bool = False) -> None:
        """Store a run whole, or not at all."""
        verb = "INSERT OR REPLACE" if replace else "INSERT"
        outcome = json.dumps(run_columns(trace, grade))
        packed = zlib.compress(trace.model_dump_json().encode())
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO plan VALUES (?, ?, ?, ?)", key)
            self._db.execute(
                f"{verb} INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*key, outcome, grade.model_dump_json(), __version__),
            )
            self._db.execute(f"{verb} INTO traces VALUES (?, ?, ?, ?, ?)", (*key, packed))
            self._db.execute(f"DELETE FROM replies {WHERE_KEY}", key)
            if not replace:  # A played episode becomes a run in the same transaction.
                self._db.execute("DELETE FROM plays WHERE agent = ?", (key.agent,))

    def trace(self, key: RunKey) -> Trace:
        (packed,) = self._db.execute(f"SELECT trace FROM traces {WHERE_KEY}", key).fetchone()
        return Trace.model_validate_json(zlib.decompress(packed))

    def grade(self, key: RunKey) -> Grade:
        (grade,) = self._db.execute(f"SELECT grade FROM runs {WHERE_KEY}", key).fetchone()
        return Grade.model_validate_json(grade)

    def outcomes(self) -> list[Outcome]:
        """A row for every planned run, graded or not, by agent, family and variant."""
        agents = {name: each["kind"] == "scripted" for name, each in self.agents().items()}
        had_outage = set(self._db.execute("SELECT agent, task, variant, attempt FROM outages"))
        by_agent = {name: (index, name) for index, name in enumerate(agents)}
        cells = {
            (family.task, variant): corpus_columns(family, variant)
            for family in self.corpus.families
            for variant in EVERY_VARIANT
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
                for name in ("modes", "exposed"):
                    names = tuple(fields[name])
                    fields[name] = shared.setdefault(names, names)
            else:
                fields = {"stop": "outage"} if (agent, task, variant, attempt) in had_outage else {}
            index, agent = by_agent[agent]
            fields |= cells[task, variant]
            row = Outcome(agent=agent, attempt=attempt, scripted=agents[agent], **fields)
            placed[index * len(cells) + position[task, variant]].append(row)
        return [row for place in sorted(placed) for row in placed[place]]

    def open_play(self, agent: str) -> str | None:
        row = self._db.execute("SELECT state FROM plays WHERE agent = ?", (agent,)).fetchone()
        return row[0] if row else None

    def players(self) -> list[str]:
        """Those who have an episode open."""
        return [name for (name,) in self._db.execute("SELECT agent FROM plays ORDER BY 1")]

    def save_play(self, agent: str, state: str) -> None:
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO plays VALUES (?, ?)", (agent, state))

    def _has_runs(self, agent: str) -> bool:
        tables = ("runs", "plays", "replies")
        query = " UNION ALL ".join(f"SELECT 1 FROM {table} WHERE agent = ?1" for table in tables)
        return self._db.execute(query, (agent,)).fetchone() is not None
