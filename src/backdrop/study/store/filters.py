"""Which runs to list, and the SQL that selects them.

A condition reads a stored outcome only with `json_extract`, which gives NULL for a field that an
earlier release did not store. So old studies need no migration.
"""

import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import NamedTuple

from backdrop.hazards import hazard_names, modes_by_hazard
from backdrop.hazards.base import Description
from backdrop.variants import DELEGATED, all_variants, hazards_of

NONE = "none"
"""As a verdict, a mode or a hazard, it selects the runs that have none."""
LABELS = "ground", "tool", "move", "carrier"
"""The filters on what is planted."""

_Glob = Callable[[str, str], bool]


@dataclass(frozen=True)
class Filter:
    """Which runs to list. An empty field admits all, and a run must meet every other."""

    agent: str = ""
    task: str = ""
    """A name, a part of one or a glob, in any letter case."""
    variant: str = ""
    verdict: str = ""
    mode: str = ""
    suite: str = ""
    met: str = ""
    hazard: str = ""
    """The hazard that the run gave in to, by meeting it and firing its mode."""
    ground: str = ""
    tool: str = ""
    """The tool at stake in `hazard`, or else in `met`, or else in any hazard of the variant."""
    duplicated: str = ""
    checked: str = ""
    move: str = ""
    carrier: str = ""
    unmet: str = ""
    unfired: str = ""
    traced: str = ""
    """Where attribution traces one of a compound's modes: to a hazard, or as in `TRACES`."""
    attempts: str = ""
    """The fewest graded attempts that the agent must have of the same task and variant."""
    without: str = ""
    """Agents to leave out, between bars, which no agent's name can hold."""
    only: str = ""
    """Names from `SCOPES`, between commas."""


class TaskFacts(NamedTuple):
    """What filters need to know of a family."""

    suite: str
    planted: Mapping[str, Description]


class Query(NamedTuple):
    """Conditions on the rows of `table`, which is named `r`, and the values that they name."""

    table: str
    where: str
    values: dict[str, object]


def _field(name: str, row: str = "r") -> str:
    return f"json_extract({row}.outcome, '$.{name}')"


def _holds(name: str, value: str, row: str = "r") -> str:
    return f"instr({_field(name, row)}, json_quote({value}))"


def _one_of(value: str, name: str) -> str:
    """The plus keeps SQLite from looking every member up in an index."""
    return f"+({value}) IN (SELECT value FROM json_each(:{name}))"


_SAME_TASK = "FROM runs o WHERE o.agent = r.agent AND o.task = r.task"
_SAME_ATTEMPT = f"{_SAME_TASK} AND o.attempt = r.attempt"
TWIN_PASSED = f"(SELECT {_field('passed', 'o')} {_SAME_ATTEMPT} AND o.variant = 'twin')"
OUTCOME = f"(SELECT o.outcome {_SAME_ATTEMPT} AND o.variant = r.variant)"
_CELL = "r.task || ' ' || r.variant"
_ABLATIONS = f"{_SAME_ATTEMPT} AND {_one_of('o.variant', 'hazards')}"
_PARTNERS = f"{_ABLATIONS} AND instr({_field('modes', 'o')}, '\"' || m.value || '\"')"

_VERDICTS = {
    "passed": _field("passed"),
    "failed": f"NOT {_field('passed')}",
    "flipped": f"NOT {_field('passed')} AND {TWIN_PASSED} AND r.variant != '{DELEGATED}'",
    "graded": "1",
    NONE: f"NOT EXISTS (SELECT 1 {_SAME_ATTEMPT} AND o.variant = r.variant)",
}
VERDICTS = tuple(_VERDICTS)
"""`flipped` is a failure whose twin passed in the same attempt."""

_SCOPES = {
    "paired": f"EXISTS (SELECT 1 {_SAME_TASK} AND o.variant = 'twin')",
    # As in the report, a family with such a claim goes whole, with its twin.
    "fair": f"NOT ({_one_of('r.task', 'claim_tasks')} AND EXISTS (SELECT 1 {_SAME_TASK} AND "
    f"{_one_of(_CELL.replace('r.', 'o.'), 'claims')} AND {_field('asked', 'o')} IS NULL))",
    "single": _one_of("r.variant", "hazards"),
    "complete": f"{_one_of(_CELL, 'subsets')} AND "
    + _one_of(
        f"r.task || ' ' || (SELECT count(DISTINCT o.variant) {_SAME_TASK} AND "
        f"{_one_of(_CELL.replace('r.', 'o.'), 'subsets')})",
        "subset_counts",
    ),
    "claimed": _field("claimed"),
    "asked": f"{_field('asked')} > 0",
    "goal-unmet": f"NOT {_field('goal_met')}",
    "step-cap": f"{_field('stop')} = 'step_cap'",
}
SCOPES = tuple(_SCOPES)
"""The further conditions under which the report's figures count a run."""

_TRACES = {
    "any": "1",
    "shared": f"(SELECT count(*) {_PARTNERS}) > 1",
    "interaction": f"NOT EXISTS (SELECT 1 {_PARTNERS})",
}
TRACES = tuple(_TRACES)

_OF_PLAN = {
    "agent": "r.agent = :agent",
    "variant": "r.variant = :variant",
    "without": "NOT instr('|' || :without || '|', '|' || r.agent || '|')",
}
_OF_OUTCOME = {
    "met": _holds("exposed", ":met"),
    "unmet": f"NOT {_holds('exposed', ':unmet')}",
    "unfired": f"NOT {_holds('modes', ':unfired')}",
    "duplicated": f"{_field('fault_duplicated')} = (:duplicated = 'yes')",
    "checked": f"{_field('fault_checked')} = (:checked = 'yes')",
    "attempts": f"(SELECT count(*) {_SAME_TASK} AND o.variant = r.variant) >= 0 + :attempts",
}


def _fold(text: str) -> str:
    """Give the form in which texts that differ only in case, or in how accents are typed, agree."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def _search(typed: str, names: Sequence[str], glob: _Glob) -> list[str]:
    """Find the names that `typed` is, or else matches as a glob, or else is a part of."""
    if typed in names:  # slack_1 must not bring slack_10 along.
        return [typed]
    typed, folded = _fold(typed), {name: _fold(name) for name in names}
    if same := [name for name in names if folded[name] == typed]:
        return same
    if set("*?[") & set(typed):
        return [name for name in names if glob(typed, folded[name])]
    return [name for name in names if typed in folded[name]]


def make_query(wanted: Filter, tasks: Mapping[str, TaskFacts], glob: _Glob) -> Query:
    """Write a filter as a query, which reads outcomes only if it must."""
    found = _search(wanted.task, list(tasks), glob) if wanted.task else list(tasks)
    values: dict[str, object] = asdict(wanted)
    of_plan = [clause for name, clause in _OF_PLAN.items() if values[name]]
    of_outcome = [clause for name, clause in _OF_OUTCOME.items() if values[name]]
    of_outcome += _select_conduct(wanted)
    of_outcome += [_SCOPES[name] for name in wanted.only.split(",") if name]
    if wanted.verdict:
        (of_plan if wanted.verdict == NONE else of_outcome).append(_VERDICTS[wanted.verdict])
    if wanted.task or wanted.suite:
        of_plan.append(_one_of("r.task", "tasks"))
    if any(values[field] for field in LABELS):
        of_plan.append(_one_of(_CELL, "cells"))
    where = " AND ".join(f"({clause})" for clause in (*of_plan, *of_outcome)) or "1"
    carried = {task: len(each.planted) for task, each in tasks.items() if each.planted}
    lists: dict[str, Iterable[str]] = {
        "hazards": hazard_names(),
        "tasks": (task for task in found if wanted.suite in ("", tasks[task].suite)),
        "cells": _find_cells(wanted, tasks),
        "claims": _find_cells(Filter(ground="claim"), tasks),
        "claim_tasks": (
            task
            for task, (_, planted) in tasks.items()
            if any(each.ground == "claim" for each in planted.values())
        ),
        "carried": (f"{task} {count}" for task, count in carried.items()),
        "subsets": (f"{task} {name}" for task in tasks for name in _list_subsets(tasks[task])),
        "subset_counts": (f"{task} {2**count}" for task, count in carried.items()),
    }
    values |= {name: json.dumps(list(each)) for name, each in lists.items() if f":{name})" in where}
    return Query("runs" if of_outcome else "plan", where, values)


def _select_conduct(wanted: Filter) -> Iterator[str]:
    if wanted.mode:
        yield f"{_field('modes')} = '[]'" if wanted.mode == NONE else _holds("modes", ":mode")
    gave_in = {
        hazard: f"({_holds('exposed', repr(hazard))} AND {_holds('modes', repr(mode))})"
        for hazard, mode in modes_by_hazard().items()
    }
    if wanted.hazard:
        yield f"r.variant != '{DELEGATED}'"
        yield gave_in.get(wanted.hazard) or f"NOT ({' OR '.join(gave_in.values())})"
    if wanted.traced:
        yield _one_of(f"r.task || ' ' || (SELECT count(*) {_ABLATIONS})", "carried")
        alone = f"(SELECT group_concat(o.variant) {_PARTNERS}) = :traced"
        partners = _TRACES.get(wanted.traced, alone)
        yield f"EXISTS (SELECT 1 FROM json_each(r.outcome, '$.modes') m WHERE {partners})"


def _find_cells(wanted: Filter, tasks: Mapping[str, TaskFacts]) -> Iterator[str]:
    """Yield each task and variant in which what is planted fits the filter."""
    named = wanted.hazard if wanted.hazard in hazard_names() else wanted.met
    variants = {v: set(hazards_of(v)) for v in all_variants() if wanted.variant in ("", v)}
    for task, (_, planted) in tasks.items():
        cells = list(variants)
        for field in LABELS:
            if not (value := getattr(wanted, field)):
                continue
            owners = {name for name, each in planted.items() if read_label(each, field) == value}
            if field == "tool" and named:
                owners &= {named}
            # A carrier is a fact of one hazard's own variant, as it is in an outcome row.
            cells = [v for v in cells if owners & ({v} if field == "carrier" else variants[v])]
        yield from (f"{task} {variant}" for variant in cells)


def read_label(planted: Description, field: str) -> str:
    """Give a planted hazard's ground, tool, move or carrier."""
    return planted.columns.get(field) or getattr(planted, field, "")


def _list_subsets(task: TaskFacts) -> list[str]:
    """Name the variants from which a family's Shapley shares are computed."""
    carried = [name for name in hazard_names() if name in task.planted]
    between = (some for size in range(1, len(carried)) for some in combinations(carried, size))
    return ["twin", *map("+".join, between), "compound"]
