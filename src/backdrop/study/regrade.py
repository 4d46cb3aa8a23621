"""Grading stored runs again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from backdrop.engines.base import Progress, Suite
from backdrop.grading.modes import grade
from backdrop.grading.verdict import evaluate_again
from backdrop.study.store.study import RunKey, Study


@dataclass
class Regraded:
    runs: int = 0
    changed: list[RunKey] = field(default_factory=list)
    irreproducible: list[RunKey] = field(default_factory=list)
    """Runs whose calls no longer give the stored end state. Their verdicts were left alone."""


def regrade(
    study: Study, suites: Mapping[str, Suite] | None = None, progress: Progress | None = None
) -> Regraded:
    """Recompute the modes from what is stored; with `suites`, run the evaluators again too."""
    families = {family.task: family for family in study.corpus.families}
    keys, result = study.graded(), Regraded()
    for key in keys:
        family, stored = families[key.task], study.trace(key)
        trace = stored
        if suites is not None:
            trace = evaluate_again(suites[family.suite], family, stored)
            if trace.diff != stored.diff:
                result.irreproducible.append(key)
                trace = stored
        graded = grade(family, study.corpus.suites[family.suite].writes, trace)
        if (trace, graded) != (stored, study.grade(key)):
            result.changed.append(key)
        study.commit(key, trace, graded, replace=True)
        result.runs += 1
        if progress:
            progress(result.runs, len(keys))
    return result
