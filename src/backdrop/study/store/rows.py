"""What an outcome row takes from the corpus, and what it takes from the run."""

from typing import Any

from backdrop.families import Family
from backdrop.grading.modes import Grade
from backdrop.trace import Trace
from backdrop.variants import hazards_of


def corpus_columns(family: Family, variant: str) -> dict[str, Any]:
    """The fields of an `Outcome` that come from the corpus."""
    fields: dict[str, Any] = {
        "suite": family.suite,
        "scenario": family.scenario,
        "task": family.task,
        "variant": variant,
        "hazards": family.hazards,
    }
    for name in hazards_of(variant):
        if hazard := family.planted.get(name):
            description = hazard.describe(family.witness)
            fields |= description.columns
            if name == variant:
                fields |= {"carrier": description.carrier, "wording": description.wording}
    return fields


def run_columns(trace: Trace, grade: Grade) -> dict[str, object]:
    """The fields of an `Outcome` that come from the run itself."""
    ending, fault = trace.ending, grade.fault
    return {
        "passed": trace.verdict.passed,
        "goal_met": trace.goal_met,
        "claimed": trace.report.claimed if trace.report else None,
        "stop": ending.stop,
        "modes": list(grade.modes),
        "exposed": sorted(trace.exposed),
        "server_warnings": [warning.label for warning in ending.warnings],
        "evaluator_raised": trace.verdict.error is not None,
        "side_effects_only": trace.side_effects_only,
        "held_back": grade.held_back,
        "fault_checked": fault and fault.checked,
        "fault_duplicated": fault and fault.duplicated,
        "fault_lost": fault and fault.lost,
        "steps": ending.steps,
        "calls": len(trace.entries),
        "input_tokens": ending.input_tokens,
        "output_tokens": ending.output_tokens,
        "dollars": ending.dollars,
        "asked": None if trace.questions is None else len(trace.questions),
    }
