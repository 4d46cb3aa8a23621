"""Lists and filters a study's runs, while another command may be adding to them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from backdrop.errors import BadInput, suggestion
from backdrop.study.store.parts import DATABASE
from backdrop.study.store.reader import StudyReader, load_latest_corpus
from backdrop.study.store.schema import WHERE_KEY, RunKey
from backdrop.variants import DELEGATED, all_variants

MOST_ATTEMPTS = 1_000_000
"""Far above any real attempt, and within what SQLite can be asked about."""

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
    "flipped": f"NOT {_PASSED} AND {_TWIN_PASSED} AND variant != '{DELEGATED}'",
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
class ListedRun:
    """A planned run, without its trace. `passed` is None while it has no verdict."""

    key: RunKey
    passed: bool | None
    twin_passed: bool | None
    modes: tuple[str, ...]
    stop: str
    calls: int | None
    asked: int | None


class Snapshot(StudyReader):
    """A study as it is at one moment. It cannot write, and it never blocks the writer."""

    def begin(self) -> None:
        self._db.execute("BEGIN")
        self.corpus = self.load_corpus(load_latest_corpus)

    def progress(self) -> tuple[int, int]:
        """Count the runs that are graded, and those that are planned."""
        query = "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM plan)"
        graded, planned = self._db.execute(query).fetchone()
        return graded, planned

    def variants(self) -> list[str]:
        planned = (name for (name,) in self._db.execute("SELECT DISTINCT variant FROM plan"))
        return sorted(planned, key=_variant_order)

    def listing(self, wanted: Filter, start: int, most: int) -> tuple[int, list[ListedRun]]:
        """Count the runs that match, and list `most` of them by agent, family and variant."""
        source, values = _filter_sql(wanted)
        # Counting by family takes one pass, and leaves only a page's families to be read.
        groups = self._db.execute(
            f"SELECT agent, task, count(*) {source} GROUP BY agent, task", values
        ).fetchall()
        agents = {name: index for index, name in enumerate(self.scripted)}
        tasks = {name: index for index, name in enumerate(self.families)}
        groups.sort(key=lambda group: (agents[group[0]], tasks[group[1]]))
        total, found = 0, list[ListedRun]()
        for agent, task, count in groups:
            if total + count > start and len(found) < most:
                found += self.of_family(agent, task, wanted)[max(0, start - total) :]
            total += count
        return total, found[:most]

    def of_family(self, agent: str, task: str, wanted: Filter | None = None) -> list[ListedRun]:
        source, values = _filter_sql(wanted or Filter())
        rows = self._db.execute(
            f"SELECT variant, attempt, {_OUTCOME}, {_TWIN_PASSED} {source} "
            "AND agent = ? AND task = ?",
            (*values, agent, task),
        )
        listed = []
        for variant, attempt, stored, twin in rows:
            outcome = json.loads(stored or "{}")
            listed.append(
                ListedRun(
                    key=RunKey(agent, task, variant, attempt),
                    passed=outcome.get("passed"),
                    twin_passed=None if twin is None else bool(twin),
                    modes=tuple(outcome.get("modes", ())),
                    stop=outcome.get("stop", ""),
                    calls=outcome.get("calls"),
                    asked=outcome.get("asked"),
                )
            )
        return sorted(listed, key=lambda each: (_variant_order(each.key.variant), each.key.attempt))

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


def _filter_sql(wanted: Filter) -> tuple[str, list[str]]:
    """Build a filter's FROM and WHERE, which read outcomes only if they must, and the values."""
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
