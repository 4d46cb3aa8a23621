"""Creates a study's folder, locks it for one writer, and stores agents, plans and runs in it."""

import json
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from itertools import product
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from backdrop import __version__
from backdrop.corpus import store as corpora
from backdrop.corpus.store import Corpus
from backdrop.errors import BadInput
from backdrop.files import is_vacant, write_whole
from backdrop.grading.modes import Grade
from backdrop.names import is_accent
from backdrop.prices import Price
from backdrop.study.store.event_log import EventLog
from backdrop.study.store.parts import DATABASE, FILE, FORMAT, require_marker, require_study
from backdrop.study.store.parts import is_study as is_study
from backdrop.study.store.reader import StudyReader
from backdrop.study.store.rows import run_columns
from backdrop.study.store.schema import SCHEMA, UNPROVED, WHERE_KEY, AskedRuns
from backdrop.study.store.schema import RunKey as RunKey
from backdrop.study.store.totals import Totals, read_totals
from backdrop.trace import Trace

_LOCK = ".writer.lock"
_CORPUS_LOCK = ".corpus.lock"
_BEING_MADE = ".being-made"
"""Tells a study whose making was interrupted from one that has lost a file."""


def require_room(folder: Path) -> None:
    """Refuse, before any work is done, a folder that holds something other than a study."""
    # In this order, the tests hold even while another command is making the study.
    if is_vacant(folder) or (folder / _BEING_MADE).exists():
        return
    require_marker(folder)
    if not is_study(folder):
        raise BadInput(f"{folder} already exists and is no study. Choose a new folder for --out.")
    require_study(folder)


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


def require_plain_name(name: str) -> None:
    letters = name[:1] + "".join("a" if is_accent(each) else each for each in name[1:])
    if not re.fullmatch(r"\w[\w .:/@+()=,-]{0,119}", letters) or name != name.strip():
        raise BadInput(
            f"{name!r} cannot name an agent. Use --name with up to 120 letters, digits, spaces "
            "and . : / @ + ( ) = , - that start with a letter or a digit."
        )


def _create(folder: Path, corpus: Corpus) -> None:
    """Write `study.json` last, so that a folder which has it must have the other two files."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _BEING_MADE).touch()
    with FileLock(folder / _CORPUS_LOCK):
        if not is_study(folder):
            write_whole(folder / corpora.FILE, corpus.to_bytes())
            with closing(sqlite3.connect(folder / DATABASE)) as db:
                db.executescript(SCHEMA)
            write_whole(folder / FILE, json.dumps({"format": FORMAT}).encode() + b"\n")
        (folder / _BEING_MADE).unlink(missing_ok=True)


class Study(StudyReader):
    def __init__(self, folder: Path) -> None:
        try:
            super().__init__(folder, writable=True)
            if self.writable:
                self._db.executescript(SCHEMA)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise
            raise BadInput(
                f"Cannot open {folder / DATABASE}: {error}. The folder must be writable; "
                "if the file is damaged, restore it from a copy."
            ) from error
        self.events = EventLog(self._db)

    @classmethod
    def open_or_create(cls, folder: Path, corpus: Corpus) -> Self:
        """Open the study in `folder`, creating it if need be, and add `corpus` to its own."""
        require_room(folder)
        if not is_study(folder):
            _create(folder, corpus)
        with ExitStack() as on_failure:
            on_failure.enter_context(study := cls(folder))
            study.add_corpus(corpus)
            on_failure.pop_all()
        return study

    def add_corpus(self, corpus: Corpus) -> None:
        """Join `corpus` to the study's own, which another command may have added to as well."""
        with FileLock(self.folder / _CORPUS_LOCK):
            # The first reading checks the corpus against the plan. Later ones leave the database
            # alone, since episodes are writing to it by then.
            held = corpora.load(self.folder) if "corpus" in vars(self) else self.corpus
            try:
                corpus = held.joined(corpus)
            except ValueError as error:
                raise BadInput(
                    f"The study {self.folder} has another corpus: {error}. Runs of two corpora "
                    "cannot be compared, so choose a new folder for --out."
                ) from error
            if corpus != held:
                write_whole(self.folder / corpora.FILE, corpus.to_bytes())
        self.corpus = corpus
        self.families = {family.task: family for family in corpus.families}

    def sole_writer(self) -> AbstractContextManager[None]:
        return _sole_writer(self.folder)

    def require_same(self, name: str, settings: dict[str, object]) -> None:
        """Refuse settings that differ from those with which this agent's runs were made."""
        known = self.agents().get(name, settings)
        if known != settings and self.has_runs(name):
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
        if not self.has_runs(name):
            with self._db:
                self._db.execute("DELETE FROM agents WHERE name = ?", (name,))
                self._db.execute(UNPROVED)
                for table in ("plan", "unproved", "outages", "setbacks"):
                    self._db.execute(f"DELETE FROM {table} WHERE agent = ?", (name,))

    def plan(self, keys: Iterable[RunKey]) -> None:
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO plan VALUES (?, ?, ?, ?)", keys)

    def note_unproved(self, tasks: Iterable[str], asked: AskedRuns) -> None:
        """Note tasks whose runs cannot be planned yet."""
        rows = product(asked.agents, tasks, asked.variants, [asked.attempts])
        with self._db:
            self._db.execute(UNPROVED)
            self._db.executemany("INSERT OR IGNORE INTO unproved VALUES (?, ?, ?, ?)", rows)

    def note_planned(self, tasks: Iterable[str], asked: AskedRuns) -> None:
        """Note tasks whose runs are in the plan now. An earlier command may have asked for more."""
        rows = product(asked.agents, tasks, asked.variants, [asked.attempts])
        where = "agent = ? AND task = ? AND variant = ? AND attempts <= ?"
        with self._db:
            self._db.executemany(f"DELETE FROM unproved WHERE {where}", rows)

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

    def discard_run(self, key: RunKey, why: str) -> None:
        """Discard a graded run, so that it is made again. Its cost still counts."""
        with self._db:
            self._db.execute(
                "INSERT INTO setbacks SELECT ?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%S+00:00'), "
                f"'restarted', ?, json_extract(outcome, '$.dollars') FROM runs {WHERE_KEY}",
                (*key, why, *key),
            )
            for table in ("runs", "traces"):
                self._db.execute(f"DELETE FROM {table} {WHERE_KEY}", key)

    def count_runs(self, agent: str) -> int:
        query = "SELECT count(*) FROM runs WHERE agent = ?"
        return int(self._db.execute(query, (agent,)).fetchone()[0])

    def open_play(self, agent: str) -> str | None:
        row = self._db.execute("SELECT state FROM plays WHERE agent = ?", (agent,)).fetchone()
        return row[0] if row else None

    def players(self) -> list[str]:
        """List the players who have an episode open."""
        return [name for (name,) in self._db.execute("SELECT agent FROM plays ORDER BY 1")]

    def save_play(self, agent: str, state: str) -> None:
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO plays VALUES (?, ?)", (agent, state))

    def has_runs(self, agent: str) -> bool:
        """Say whether an agent has any run here, finished or not."""
        tables = ("runs", "plays", "replies")
        query = " UNION ALL ".join(f"SELECT 1 FROM {table} WHERE agent = ?1" for table in tables)
        return self._db.execute(query, (agent,)).fetchone() is not None
