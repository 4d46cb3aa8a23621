"""The page of one run beside its twin."""

from collections.abc import Mapping

from backdrop.report.terms import list_terms
from backdrop.report.timeline import Timeline, TimelineCall, TimelineStep, as_json, timeline
from backdrop.report.viewer.addresses import Missing, read_key
from backdrop.report.viewer.run_view import RunView
from backdrop.study.store.rows import corpus_columns
from backdrop.study.store.snapshot import Filter, Snapshot


def dump_run(now: Snapshot, query: Mapping[str, str]) -> str:
    key = read_key(now, query)
    if not (run := now.run(key)):
        raise Missing(now.why_missing(key))
    return as_json(timeline(run))


def describe_run(now: Snapshot, query: Mapping[str, str]) -> dict[str, object]:
    key = read_key(now, query)
    siblings = now.of_family(key.agent, key.task)
    planned, twin = {each.key for each in siblings}, key._replace(variant="twin")
    if key not in planned:
        raise Missing(now.why_missing(key))
    keys = [twin, key] if twin != key and twin in planned else [key]
    runs = [timeline(run) if (run := now.run(each)) else None for each in keys]
    is_paired = len(keys) == 2
    shown, clean = runs[-1], runs[0] if is_paired else None
    return {
        "view": RunView(shown, clean, whole="whole" in query),
        "run": shown,
        "twin": clean,
        "is_paired": is_paired,
        "layout": "pair" if is_paired else "pair alone",
        "known_terms": list_terms(),
        "name_call": _name_call,
        "key": key,
        "family": now.family(key.task),
        "cue": corpus_columns(now.family(key.task), key.variant),
        "scripted": now.scripted[key.agent],
        "sides": [
            {"key": each, "run": run, "missing": "" if run else now.why_missing(each)}
            for each, run in zip(keys, runs, strict=True)
        ],
        "variants": [each for each in siblings if each.key.attempt == key.attempt],
        "attempts": [each for each in siblings if each.key.variant == key.variant],
        "agents": [
            each
            for agent in now.scripted
            for each in now.of_family(agent, key.task, Filter(variant=key.variant))
            if each.key.attempt == key.attempt
        ],
    }


def _name_call(call: TimelineCall, run: Timeline, step: TimelineStep) -> str:
    """A call's id in the page. One that never reached the world has no number."""
    if call.number:
        return f"{run.variant}-call-{call.number}"
    return f"{run.variant}-step-{step.number}-{[each is call for each in step.calls].index(True)}"
