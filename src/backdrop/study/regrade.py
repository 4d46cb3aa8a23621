"""Grading stored runs again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from backdrop.corpus.store import SuiteRecord
from backdrop.engines.base import Progress, Suite
from backdrop.engines.registry import find_engine
from backdrop.engines.tool_table import WriteSpec
from backdrop.grading.modes import Grade, grade
from backdrop.grading.verdict import evaluate_again, needs_evaluating
from backdrop.study.store.study import RunKey, Study
from backdrop.trace import Trace


@dataclass
class Regraded:
    runs: int = 0
    changed: list[RunKey] = field(default_factory=list)
    gained: dict[str, list[RunKey]] = field(default_factory=lambda: defaultdict(list))
    """By mode, or by a column such as `goal_met`, the runs that have it now and did not before."""
    lost: dict[str, list[RunKey]] = field(default_factory=lambda: defaultdict(list))
    undecided: list[RunKey] = field(default_factory=list)
    """Runs whose `goal_met` may be wrong, which only their evaluator can tell."""
    irreproducible: list[RunKey] = field(default_factory=list)
    """Runs whose calls no longer give the stored end state. Their verdicts were left alone."""


def regrade(
    study: Study, suites: Mapping[str, Suite] | None = None, progress: Progress | None = None
) -> Regraded:
    """Recompute the modes from what is stored; with `suites`, run the evaluators again too."""
    families = {family.task: family for family in study.corpus.families}
    tables = {name: _choose_table(record) for name, record in study.corpus.suites.items()}
    keys, result = study.graded(), Regraded()
    for key in keys:
        family, stored = families[key.task], study.trace(key)
        trace, writes = stored, tables[family.suite]
        if suites is not None:
            writes = suites[family.suite].table.writes
            trace = evaluate_again(suites[family.suite], family, stored)
            if trace.diff != stored.diff:
                result.irreproducible.append(key)
                trace = stored
        elif needs_evaluating(family, writes, trace):
            result.undecided.append(key)
        graded, was = grade(family, writes, trace), study.grade(key)
        if (trace, graded) != (stored.model_copy(update={"goal_rules": trace.goal_rules}), was):
            result.changed.append(key)
        before, after = set(_list_findings(stored, was)), set(_list_findings(trace, graded))
        for name in before ^ after:
            (result.gained if name in after else result.lost)[name].append(key)
        study.commit(key, trace, graded, replace=True)
        result.runs += 1
        if progress:
            progress(result.runs, len(keys))
    return result


def _choose_table(record: SuiteRecord) -> dict[str, WriteSpec]:
    """Today's table for a built-in suite. A user's world keeps the one that the corpus stores."""
    engine = find_engine(record.source)
    today = engine.read_writes() if engine else {}
    return {tool: today.get(tool, write) for tool, write in record.writes.items()}


def _list_findings(trace: Trace, graded: Grade) -> Iterator[str]:
    yield from graded.modes
    columns = {
        "passed": trace.verdict.passed,
        "goal_met": trace.goal_met,
        "side_effects_only": trace.side_effects_only,
        "held_back": graded.held_back,
    }
    yield from (name for name, holds in columns.items() if holds)
