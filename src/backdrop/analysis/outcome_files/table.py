"""A file's rows as outcomes, or a message that names the row at fault."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import getitem, itemgetter
from pathlib import Path
from typing import Any
from unicodedata import normalize

from backdrop.analysis.outcome_files.cells import READERS
from backdrop.analysis.outcome_files.sheets import REQUIRED, Sheet
from backdrop.errors import BadInput, short
from backdrop.hazards import hazard_names
from backdrop.outcomes import COLUMNS, FIRST_COLUMNS, Outcome

_AGENT, _SCENARIO, _TASK, _SUITE = map(COLUMNS.index, ("agent", "scenario", "task", "suite"))
_run = itemgetter(*map(COLUMNS.index, ("agent", "task", "variant", "attempt")))
_APPWORLD_TASK = re.compile(r"([0-9a-f]{7})_\d+")
_MOST_REMEMBERED = 100_000


@dataclass(frozen=True)
class OutcomeTable:
    rows: list[Outcome]
    absent: frozenset[str] = frozenset()
    """The columns that the source lacks."""
    notes: tuple[str, ...] = ()
    scenario_notes: tuple[str, ...] = ()
    """Those of the notes that say how scenarios were inferred."""


class _Column(dict[str, object]):
    """Reads each distinct cell once, so that rows share their values."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __missing__(self, cell: str) -> object:
        try:
            value = READERS[self._name](cell)
        except ValueError as error:
            shown = repr(short(cell, 60)) if cell.strip() else "empty"
            problem = f"{self._name} is {shown}. {error}"
            if self._name not in REQUIRED:
                problem += " If the column means something else, rename it."
            raise ValueError(problem) from error
        if len(self) < _MOST_REMEMBERED:
            self[cell] = value
        return value


def read_outcomes(path: Path) -> OutcomeTable:
    sheet, columns = Sheet(path), list(map(_Column, COLUMNS))
    rows: list[Any] = []
    numbers: list[int] = []
    for number, cells in sheet.rows():
        try:
            rows.append(list(map(getitem, columns, cells)))
        except ValueError as error:
            raise BadInput(f"{path}, row {number}: {error}") from error
        numbers.append(number)
    if not rows:
        raise BadInput(f"{path} has a header and no runs. Add a row for each run.")
    absent = frozenset(COLUMNS) - sheet.columns
    # Our own exports have every column, their names are exact, and their empty cells are meant.
    foreign = not absent.isdisjoint(FIRST_COLUMNS)
    notes = list(_unify_case(rows)) if foreign else []
    _refuse_duplicates(path, rows, numbers, folded=bool(notes))
    for name in ("goal_met", "claimed", "stop", "modes", "exposed") if foreign else ():
        if name in absent or not set(map(itemgetter(COLUMNS.index(name)), rows)) <= {None, "", ()}:
            continue
        if name in ("modes", "exposed"):
            notes.append(
                f"The {name} column is empty throughout, which is read as none in any run. "
                "If it was never recorded, delete the column."
            )
        else:
            absent |= {name}
    suites = _values_by_task(path, rows, numbers, _SUITE)
    scenarios = _values_by_task(path, rows, numbers, _SCENARIO)
    if not scenarios:
        absent |= {"scenario"}
    scenario_notes = _infer_scenarios({row[_TASK] for row in rows}, scenarios)
    notes += scenario_notes
    for index, row in enumerate(rows):
        row[_SCENARIO], row[_SUITE] = scenarios[row[_TASK]], suites.get(row[_TASK], "")
        rows[index] = Outcome(*row)
    if lacking := [c for c in ("goal_met", "claimed", "stop", "modes", "exposed") if c in absent]:
        notes.append(f"The table lacks {', '.join(lacking)}, so what they would give is left out.")
    variants = {row.variant for row in rows}
    if (
        "hazards" in absent
        and "compound" in variants
        and 0 < len(variants & set(hazard_names())) < len(hazard_names())
    ):
        notes.append(
            "A compound is taken to hold only the hazards that have rows of their own. "
            "If it holds more, list them in a hazards column."
        )
    return OutcomeTable(rows, absent, tuple(notes), tuple(scenario_notes))


def _unify_case(rows: Sequence[list[Any]]) -> Iterator[str]:
    """Give names that differ only in letter case, or in how accents are stored, one spelling."""
    for column in map(COLUMNS.index, ("agent", "scenario", "task", "suite", "carrier")):
        first: dict[str, str] = {}
        names = dict.fromkeys(map(itemgetter(column), rows))
        spelling = {
            name: first.setdefault(normalize("NFC", name).casefold(), name) for name in names
        }
        if len(first) < len(names):
            for row in rows:
                row[column] = spelling[row[column]]
            other = next(name for name in names if spelling[name] != name)
            yield (
                f"In the {COLUMNS[column]} column, names that differ only in letter case are read "
                f"as one, such as {short(other)!r} and {short(spelling[other])!r}."
            )


def _refuse_duplicates(
    path: Path, rows: Sequence[list[Any]], numbers: Sequence[int], *, folded: bool
) -> None:
    seen: dict[tuple[Any, ...], int] = {}
    for run, number in zip(map(_run, rows), numbers, strict=True):
        if (first := seen.setdefault(run, number)) != number:
            agent, task, variant, attempt = run
            raise BadInput(
                f"{path}, row {number}: a duplicate of the run in row {first} "
                f"({short(agent, 60)!r}, {short(task, 60)!r}, {variant}, attempt {attempt}). "
                "Delete one, or give it another attempt number."
                + (" Letter case does not tell names apart." if folded else "")
            )


def _values_by_task(
    path: Path, rows: Sequence[list[Any]], numbers: Sequence[int], column: int
) -> dict[str, str]:
    """Each task's value in a column that describes tasks, from whichever of its rows gives one."""
    found: dict[str, str] = {}
    for row, number in zip(rows, numbers, strict=True):
        if row[column] and (known := found.setdefault(row[_TASK], row[column])) != row[column]:
            raise BadInput(
                f"{path}, row {number}: the task {short(row[_TASK], 60)!r} is in the "
                f"{COLUMNS[column]} {short(row[column], 60)!r} here, and in {short(known, 60)!r} "
                f"above. Give each task one {COLUMNS[column]}, and a name of its own."
            )
    return found


def _infer_scenarios(tasks: set[str], scenarios: dict[str, str]) -> list[str]:
    """Fill in `scenarios`, and say how. Only AppWorld's ids are known to hold their scenario."""
    if not (lacking := tasks - scenarios.keys()):
        return []
    which = f"{len(lacking):,} of the tasks" if scenarios else "the tasks"
    ids = {task: match[1] for task in lacking if (match := _APPWORLD_TASK.fullmatch(task))}
    if len(ids) == len(lacking):
        scenarios |= ids
        return [
            f"The table gives no scenario for {which}. They are named as AppWorld's are, so the "
            "part before the underscore is taken as the scenario."
        ]
    scenarios |= {task: task for task in lacking}
    return [
        f"The table gives no scenario for {which}, so each is its own scenario. If some are "
        "instances of one scenario, the intervals are too narrow: add a scenario column."
    ]
