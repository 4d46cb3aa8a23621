"""Stops a new model early when its first runs show that its server is set up wrongly.

The check sends no request of its own. It reads the runs that the study makes anyway.
"""

from dataclasses import dataclass, field

from backdrop.study.store.schema import RunKey
from backdrop.study.store.study import Study
from backdrop.trace import RunWarning, Trace

RUNS_WITHOUT_CALLS = 4
"""A model is stopped if none of its first so many runs makes a call."""
RUNS_WATCHED, TRUNCATED_RUNS = 12, 3
"""It is also stopped if, of its first 12 runs, 3 had their prompts truncated."""
# Some relays report a small fixed count in place of a real one. That is only worth a warning.
_SMALLEST_WINDOW = 1024

_TRUNCATED = (
    "the server counted fewer tokens than it was sent, so it is probably truncating the prompt. "
    "Give it a longer context window, as OLLAMA_CONTEXT_LENGTH does for Ollama."
)
_NO_CALL = (
    "The model may be too weak for this scaffold, or the server's chat template or tool parser may "
    "be wrong. Read a run with `backdrop show`, or try the other --scaffold."
)


def _made_no_call(trace: Trace) -> bool:
    """`finish` or `ask_user` shows that calls work. An overflow or a refusal shows nothing."""
    called = trace.entries or any(not question.plain for question in trace.questions or ())
    return not called and trace.ending.stop in ("replied", "returned", "step_cap")


def _was_truncated(trace: Trace) -> bool:
    ending = trace.ending
    is_real_count = (ending.input_tokens or 0) > _SMALLEST_WINDOW * (ending.steps or 0)
    return RunWarning.PROMPT_TRUNCATED in ending.warnings and is_real_count


@dataclass
class FirstRuns:
    """One model's first runs, in the order in which they began.

    That order matters: runs with no call end soonest, so the first to end are no fair sample.
    """

    _traces: dict[RunKey, Trace | None] = field(default_factory=dict)

    def record_start(self, key: RunKey) -> None:
        if len(self._traces) < RUNS_WATCHED:
            self._traces.setdefault(key, None)

    def record_end(self, key: RunKey, trace: Trace | None) -> None:
        """Note a run's trace. A run with none, after an outage, leaves its place to the next."""
        if trace is None:
            self._traces.pop(key, None)
        elif key in self._traces:
            self._traces[key] = trace

    def find_cause(self) -> str | None:
        """Return what is wrong and how to fix it, once the runs so far show that."""
        truncated = [trace for trace in self._traces.values() if trace and _was_truncated(trace)]
        if len(truncated) >= TRUNCATED_RUNS:
            return f"In {len(truncated)} of its first runs, {_TRUNCATED}"
        first = list(self._traces.values())[:RUNS_WITHOUT_CALLS]
        silent = [trace for trace in first if trace and _made_no_call(trace)]
        if len(silent) < RUNS_WITHOUT_CALLS:
            return None
        warnings = {warning for trace in silent for warning in trace.ending.warnings}
        advice = " ".join(warning for warning in RunWarning if warning in warnings) or _NO_CALL
        return f"No tool was called in its first {len(silent)} runs. {advice}"


def prepare_check(study: Study, name: str, keep_going: bool) -> FirstRuns | None:
    """Return the check that an agent needs, if any, and deal with an earlier one that failed.

    After a failed check the user has either fixed the server, and the runs that it bent are made
    again, or has chosen to keep going, and they stand.
    """
    failed_before = study.events.has_failed_check(name)
    if keep_going or study.agents()[name]["kind"] != "model":
        study.events.clear_failed_check(name)
        return None
    if failed_before:
        why = "It was made before the server's set-up was fixed."
        for key in study.graded():
            trace = study.trace(key) if key.agent == name else None
            if trace and (_made_no_call(trace) or _was_truncated(trace)):
                study.discard_run(key, why)
        for key in study.events.unfinished():
            if key.agent == name:
                study.events.discard_replies(key, why)
        study.events.clear_failed_check(name)
    is_new = study.count_runs(name) < RUNS_WITHOUT_CALLS
    return FirstRuns() if is_new or failed_before else None
