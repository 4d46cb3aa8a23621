"""Lists and filters a study's runs, while another command may be adding to them."""

import json
import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from backdrop.corpus import store as corpora
from backdrop.errors import BadInput, suggestion
from backdrop.study.store import filters
from backdrop.study.store.filters import Filter as Filter
from backdrop.study.store.filters import Query, TaskFacts
from backdrop.study.store.parts import DATABASE
from backdrop.study.store.reader import StudyReader, load_latest_corpus
from backdrop.study.store.schema import WHERE_KEY, RunKey
from backdrop.variants import all_variants

MOST_ATTEMPTS = 1_000_000
"""Far above any real attempt, and within what SQLite can be asked about."""

_T = TypeVar("_T")


@dataclass(frozen=True)
class ListedRun:
    """A planned run, without its trace. `passed` is None while it has no verdict."""

    key: RunKey
    passed: bool | None
    twin_passed: bool | None
    modes: tuple[str, ...]
    stop: str
    calls: int | None
    asked: int | None
    duplicated: bool | None


class Place(NamedTuple):
    """Where a run stands in a list of `total` runs, or would stand if it were listed."""

    before: int
    total: int
    is_listed: bool
    previous: RunKey | None
    following: RunKey | None


class _Memo:
    """Keeps the latest answers about a study, for as long as its state stays the same."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._state: tuple[object, ...] = ()
        self._answers: dict[Hashable, Any] = {}

    def recall(self, state: tuple[object, ...], question: Hashable, make: Callable[[], _T]) -> _T:
        with self._lock:
            if state != self._state or len(self._answers) >= self._most:
                self._state, self._answers = state, {}
            answers = self._answers
        if question not in answers:
            answers[question] = make()
        answer: _T = answers[question]
        return answer


_OF_RUNS, _OF_CORPUS = _Memo(most=16), _Memo(most=2)


class Snapshot(StudyReader):
    """A study as it is at one moment. It cannot write, and it never blocks the writer."""

    stamp: str
    """Two snapshots with the same stamp hold the same runs."""

    def begin(self) -> None:
        files = _stamp_files(self.folder)
        self._db.execute("BEGIN")
        # A file's time is too coarse to tell two quick commits apart, and the rows tell those.
        (last,) = self._db.execute("SELECT max(rowid) FROM runs").fetchone()
        self.stamp = repr((self.folder, files, last, self.progress()))
        self.corpus = self._recall("corpus", lambda: self.load_corpus(load_latest_corpus))

    def _recall(self, question: Hashable, make: Callable[[], _T]) -> _T:
        return _OF_RUNS.recall((self.stamp,), question, make)

    def progress(self) -> tuple[int, int]:
        """Count the runs that are graded, and those that are planned."""
        query = "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM plan)"
        graded, planned = self._db.execute(query).fetchone()
        return graded, planned

    def variants(self) -> list[str]:
        def find() -> list[str]:
            planned = (name for (name,) in self._db.execute("SELECT DISTINCT variant FROM plan"))
            return sorted(planned, key=_variant_order)

        return self._recall("variants", find)

    def describe_tasks(self) -> dict[str, TaskFacts]:
        def describe() -> dict[str, TaskFacts]:
            return {
                task: TaskFacts(
                    family.suite,
                    {name: each.describe(family.witness) for name, each in family.planted.items()},
                )
                for task, family in self.families.items()
            }

        return _OF_CORPUS.recall((self.corpus,), "tasks", describe)

    def count(self, wanted: Filter) -> int:
        return sum(count for _, _, count in self._count_by_family(wanted))

    def listing(self, wanted: Filter, start: int, most: int) -> tuple[int, list[ListedRun]]:
        """Count the runs that match, and list `most` of them by agent, family and variant."""
        total, skipped, shown = 0, 0, []
        for agent, task, count in self._count_by_family(wanted):
            if total + count <= start:
                skipped += count
            elif total < start + most:
                shown.append((agent, task))
            total += count
        return total, self._list(shown, wanted)[start - skipped :][:most]

    def locate(self, key: RunKey, wanted: Filter) -> Place:
        place, own = self._order_families(), (key.agent, key.task)
        groups = self._count_by_family(wanted)
        before = sum(count for *family, count in groups if place(family) < place(own))
        before += sum(_run_order(each.key) < _run_order(key) for each in self._list([own], wanted))
        start = max(0, before - 1)
        total, near = self.listing(wanted, start, 3)
        keys = {index: each.key for index, each in enumerate(near, start)}
        is_listed = keys.get(before) == key
        following = keys.get(before + 1 if is_listed else before)
        return Place(before, total, is_listed, keys.get(before - 1), following)

    def of_family(self, agent: str, task: str, wanted: Filter | None = None) -> list[ListedRun]:
        return self._list([(agent, task)], wanted or Filter())

    def _make_query(self, wanted: Filter) -> Query:
        def glob(pattern: str, name: str) -> bool:
            return bool(self._db.execute("SELECT glob(?, ?)", (pattern, name)).fetchone()[0])

        return filters.make_query(wanted, self.describe_tasks(), glob)

    def _order_families(self) -> Callable[[Sequence[Any]], tuple[int, int]]:
        agents = {name: index for index, name in enumerate(self.scripted)}
        tasks = {name: index for index, name in enumerate(self.families)}
        return lambda group: (agents[group[0]], tasks[group[1]])

    def _count_by_family(self, wanted: Filter) -> list[tuple[str, str, int]]:
        """Counting by family takes one pass, and leaves only a page's families to be read."""

        def count() -> list[tuple[str, str, int]]:
            table, where, values = self._make_query(wanted)
            query = f"SELECT agent, task, count(*) FROM {table} r WHERE {where} GROUP BY 1, 2"
            return sorted(self._db.execute(query, values), key=self._order_families())

        return self._recall(wanted, count)

    def _list(self, families: Sequence[tuple[str, str]], wanted: Filter) -> list[ListedRun]:
        table, where, values = self._make_query(wanted)
        rows = self._db.execute(
            f"SELECT f.key, r.variant, r.attempt, {filters.OUTCOME}, {filters.TWIN_PASSED} "
            f"FROM json_each(:families) f CROSS JOIN {table} r "
            "ON r.agent = json_extract(f.value, '$[0]') AND r.task = json_extract(f.value, '$[1]') "
            f"WHERE {where}",
            values | {"families": json.dumps(families)},
        )
        listed = {}
        for index, variant, attempt, stored, twin in rows:
            agent, task = families[index]
            key, outcome = RunKey(agent, task, variant, attempt), json.loads(stored or "{}")
            listed[index, _run_order(key)] = ListedRun(
                key=key,
                passed=outcome.get("passed"),
                twin_passed=None if twin is None else bool(twin),
                modes=tuple(outcome.get("modes", ())),
                stop=outcome.get("stop", ""),
                calls=outcome.get("calls"),
                asked=outcome.get("asked"),
                duplicated=outcome.get("fault_duplicated"),
            )
        return [listed[place] for place in sorted(listed)]

    def why_missing(self, key: RunKey) -> str:
        """Say why there is no stored run for this key, and what to do about it."""
        if key.agent not in self.scripted:
            return (
                f"This study has no agent named {key.agent!r}."
                f"{suggestion(key.agent, self.scripted)} It has: {', '.join(self.scripted)}."
            )
        planned = [each.key for each in self.of_family(key.agent, key.task)]
        if key in planned:
            query = f"SELECT error FROM outages {WHERE_KEY} ORDER BY rowid DESC"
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


@contextmanager
def take_snapshot(folder: Path) -> Iterator[Snapshot]:
    try:
        with Snapshot(folder) as snapshot:
            snapshot.begin()
            yield snapshot
    except sqlite3.DatabaseError as error:
        raise BadInput(
            f"Cannot read {folder / DATABASE}: {error}. If a run has only just begun, "
            "try again; if the file is damaged or gone, restore it from a copy."
        ) from error


def _variant_order(variant: str) -> int:
    return all_variants().index(variant) if variant in all_variants() else len(all_variants())


def _run_order(key: RunKey) -> tuple[int, str, int]:
    return _variant_order(key.variant), key.variant, key.attempt


def _stamp_files(folder: Path) -> list[tuple[int, int, int]]:
    """Readers make and remove an empty log, which changes no run."""
    found = []
    for name in (corpora.FILE, DATABASE, f"{DATABASE}-wal"):
        with suppress(FileNotFoundError):
            found.append((folder / name).stat())
    return [(each.st_ino, each.st_mtime_ns, each.st_size) for each in found if each.st_size]
