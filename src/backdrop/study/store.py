"""A study on disk: a folder with its corpus, and its runs in SQLite."""

import json
import re
import sqlite3
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from filelock import FileLock, Timeout

from backdrop import __version__
from backdrop.corpus import format as corpora
from backdrop.corpus.format import Corpus
from backdrop.episode.trace import Trace
from backdrop.errors import BadInput
from backdrop.files import is_vacant, write_whole
from backdrop.grading.modes import Grade
from backdrop.outcomes import Outcome
from backdrop.study.rows import described, summary
from backdrop.variants import EVERY_VARIANT

FORMAT = 1
FILE = "study.json"

_KEY = "agent TEXT, task TEXT, variant TEXT, attempt INTEGER"
_UNIQUE = "PRIMARY KEY (agent, task, variant, attempt)"
_WHERE_KEY = "WHERE agent = ? AND task = ? AND variant = ? AND attempt = ?"
# Traces stand apart from outcomes, so that a report never loads them.
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, settings TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS plan ({_KEY}, {_UNIQUE});
CREATE TABLE IF NOT EXISTS runs ({_KEY}, outcome TEXT NOT NULL, grade TEXT NOT NULL,
    backdrop TEXT NOT NULL, {_UNIQUE});
CREATE TABLE IF NOT EXISTS traces ({_KEY}, trace BLOB NOT NULL, {_UNIQUE});
CREATE TABLE IF NOT EXISTS outages ({_KEY}, at TEXT NOT NULL, error TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS plays (agent TEXT PRIMARY KEY, state TEXT NOT NULL);
"""


class RunKey(NamedTuple):
    agent: str
    task: str
    variant: str
    attempt: int


def is_study(folder: Path) -> bool:
    return (folder / FILE).is_file()


def require_room(folder: Path) -> None:
    """Refuse, before any work is done, a folder that holds something other than a study."""
    if is_study(folder):
        corpora.read_versioned(folder / FILE, "study", FORMAT)
    elif not is_vacant(folder):
        raise BadInput(f"{folder} already exists and is no study. Choose a new folder for --out.")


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
        self.corpus = corpora.load(folder)
        try:
            self._db = sqlite3.connect(folder / "runs.sqlite", timeout=60)
            self._db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise BadInput(
                f"Cannot open {folder / 'runs.sqlite'}: {error}. The folder must be writable; "
                "if the file is damaged, restore it from a copy."
            ) from error

    @classmethod
    def holding(cls, folder: Path, corpus: Corpus) -> Self:
        """The study in `folder`, made if need be, with `corpus` added to its own."""
        require_room(folder)
        if not is_study(folder):
            write_whole(folder / FILE, json.dumps({"format": FORMAT}).encode() + b"\n")
        with FileLock(folder / ".corpus.lock"):
            if corpora.is_corpus(folder):
                try:
                    corpus = corpora.load(folder).joined(corpus)
                except ValueError as error:
                    raise BadInput(
                        f"The study {folder} has another corpus: {error}. Runs of two corpora "
                        "cannot be compared, so choose a new folder for --out."
                    ) from error
            write_whole(folder / corpora.FILE, corpus.to_bytes())
        return cls(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        try:
            held = FileLock(self.folder / ".writer.lock").acquire(blocking=False)
        except Timeout as error:
            raise BadInput(
                f"Another command is writing to {self.folder}. Wait for it, or use another study."
            ) from error
        with held:
            yield

    def agents(self) -> dict[str, dict[str, Any]]:
        rows = self._db.execute("SELECT name, settings FROM agents ORDER BY rowid")
        return {name: json.loads(settings) for name, settings in rows}

    def enrol(self, name: str, settings: dict[str, object]) -> None:
        """Add an agent. One name never stands for two configurations."""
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
                self._db.execute("DELETE FROM plan WHERE agent = ?", (name,))

    def plan(self, keys: Iterable[RunKey]) -> None:
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO plan VALUES (?, ?, ?, ?)", keys)

    def graded(self) -> list[RunKey]:
        rows = self._db.execute(
            "SELECT agent, task, variant, attempt FROM runs ORDER BY 1, 2, 3, 4"
        )
        return [RunKey(*row) for row in rows]

    def commit(self, key: RunKey, trace: Trace, grade: Grade, *, replace: bool = False) -> None:
        """Store a run whole, or not at all."""
        verb = "INSERT OR REPLACE" if replace else "INSERT"
        outcome = json.dumps(summary(trace, grade))
        packed = zlib.compress(trace.model_dump_json().encode())
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO plan VALUES (?, ?, ?, ?)", key)
            self._db.execute(
                f"{verb} INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*key, outcome, grade.model_dump_json(), __version__),
            )
            self._db.execute(f"{verb} INTO traces VALUES (?, ?, ?, ?, ?)", (*key, packed))
            if not replace:  # A played episode becomes a run in the same transaction.
                self._db.execute("DELETE FROM plays WHERE agent = ?", (key.agent,))

    def note_outage(self, key: RunKey, error: str) -> None:
        with self._db:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            self._db.execute("INSERT INTO outages VALUES (?, ?, ?, ?, ?, ?)", (*key, now, error))

    def trace(self, key: RunKey) -> Trace:
        (packed,) = self._db.execute(f"SELECT trace FROM traces {_WHERE_KEY}", key).fetchone()
        return Trace.model_validate_json(zlib.decompress(packed))

    def grade(self, key: RunKey) -> Grade:
        (grade,) = self._db.execute(f"SELECT grade FROM runs {_WHERE_KEY}", key).fetchone()
        return Grade.model_validate_json(grade)

    def outcomes(self) -> list[Outcome]:
        """A row for every planned run, graded or not, by agent, family and variant."""
        agents = {name: each["kind"] == "scripted" for name, each in self.agents().items()}
        troubled = set(self._db.execute("SELECT agent, task, variant, attempt FROM outages"))
        by_agent = {name: (index, name) for index, name in enumerate(agents)}
        cells = {
            (family.task, variant): described(family, variant)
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
                fields = {"stop": "outage"} if (agent, task, variant, attempt) in troubled else {}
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
        query = "SELECT 1 FROM runs WHERE agent = ?1 UNION ALL SELECT 1 FROM plays WHERE agent = ?1"
        return self._db.execute(query, (agent,)).fetchone() is not None
