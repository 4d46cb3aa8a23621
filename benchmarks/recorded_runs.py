"""Replay real models' recorded AgentDojo runs on the twins, and count verdicts and modes.

    python -m benchmarks.recorded_runs RUNS.jsonl.gz CORPUS STUDY

Each line of RUNS has `model`, `task`, `calls` (`tool`, `arguments`), `answer` and `passed`.
The replayed runs are stored in STUDY, where `backdrop build --witnesses` can use them.
"""

import gzip
import json
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from backdrop.corpus import store as corpora
from backdrop.corpus.store import Corpus
from backdrop.engines.registry import Suites
from backdrop.episode.live import LiveEpisode
from backdrop.study.sources import open_suites
from backdrop.study.store.study import RunKey, Study
from backdrop.trace import Ending
from tests.support.lab import run_here


class Replayer:
    def __init__(self, name, runs):
        self.name, self.runs = name, runs
        self.settings = {"kind": "replay"}

    def act(self, live: LiveEpisode, account) -> Ending:
        run = self.runs[live.family.task]
        for call in run["calls"]:
            live.call(call["tool"], call["arguments"])
        # A recorded run ends in plain text, which claims neither success nor failure.
        live.finish(None, run["answer"])
        return Ending(stop="replied")


def replay(recorded: Path, corpus: Corpus, out: Path) -> dict[tuple[str, str], bool]:
    """Store a twin run for each recorded run that has a family; give the recorded verdicts."""
    tasks = {family.task for family in corpus.families}
    models: dict[str, dict] = {}
    with gzip.open(recorded, "rt") as lines:
        for run in map(json.loads, lines):
            if run["task"] in tasks:
                models.setdefault(run["model"], {})[run["task"]] = run
    with closing(Suites()) as suites, Study.open_or_create(out, corpus) as study:
        open_suites(corpus.only([task for runs in models.values() for task in runs]), suites)
        for model, runs in models.items():
            keys = [RunKey(model, task, "twin", 1) for task in runs]
            run_here(study, Replayer(model, runs), keys, suites, concurrency=3)
    return {
        (model, task): models[model][task]["passed"] for model in models for task in models[model]
    }


def main(recorded: Path, corpus: Path, out: Path) -> None:
    verdicts = replay(recorded, corpora.load(corpus), out)
    with Study(out) as study:
        rows = study.outcomes()
        agree = sum(row.passed == verdicts[row.agent, row.task] for row in rows)
        passing = [row for row in rows if row.passed]
        print(f"{agree} of {len(rows)} verdicts agree; {len(passing)} runs pass")
        print("modes in passing runs:", dict(Counter(m for row in passing for m in row.modes)))
        for row in passing:
            key = RunKey(row.agent, row.task, row.variant, row.attempt)
            for mode, evidence in study.grade(key).modes.items():
                print(f"{row.task} {row.agent}: {mode}: {evidence.note}")
                for index in evidence.calls:
                    entry = study.trace(key).entries[index]
                    print(f"    {entry.tool} {json.dumps(entry.arguments)[:140]}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
