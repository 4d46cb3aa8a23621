"""The page of one run beside its twin."""

from collections.abc import Mapping

from backdrop.report.timeline import as_json, timeline
from backdrop.report.viewer import pairing
from backdrop.report.viewer.addresses import Missing, read_key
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
    runs = [(run := now.run(each)) and timeline(run) for each in keys]
    steps = [run.steps if run else () for run in runs]
    return {
        "pairing": pairing,
        "key": key,
        "family": now.family(key.task),
        "cue": corpus_columns(now.family(key.task), key.variant),
        "scripted": now.scripted[key.agent],
        "sides": [
            {"key": each, "run": run, "missing": "" if run else now.why_missing(each)}
            for each, run in zip(keys, runs, strict=True)
        ],
        "rows": pairing.pair_steps(steps[0] if len(keys) == 2 else (), steps[-1]),
        "variants": [each for each in siblings if each.key.attempt == key.attempt],
        "attempts": [each for each in siblings if each.key.variant == key.variant],
        "agents": [
            each
            for agent in now.scripted
            for each in now.of_family(agent, key.task, Filter(variant=key.variant))
            if each.key.attempt == key.attempt
        ],
        "whole": "whole" in query,
    }
