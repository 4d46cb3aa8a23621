"""Twin runs as a benchmark's own experiment folders, which its own tools can score."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from backdrop.engines.base import KeepsExperiments, Progress, Suite
from backdrop.engines.registry import ENGINES, find_engine
from backdrop.errors import BadInput
from backdrop.files import new_folder
from backdrop.study.store.study import RunKey, Study


def twin_runs(study: Study) -> dict[str, list[RunKey]]:
    """The runs of each experiment, by its folder. A lone experiment is the folder itself."""
    engines = {name: find_engine(suite.source) for name, suite in study.corpus.suites.items()}
    able = {name for name, engine in engines.items() if engine and engine.experiments}
    tasks = {family.task for family in study.corpus.families if family.suite in able}
    groups: dict[tuple[str, int], list[RunKey]] = defaultdict(list)
    for key in study.graded():
        if key.variant == "twin" and key.task in tasks:
            groups[key.agent, key.attempt].append(key)
    if not groups:
        benchmarks = " or ".join(sorted({engine.experiments for engine in ENGINES} - {""}))
        raise BadInput(f"{study.folder} has no twin runs on {benchmarks}. Use --format csv.")
    named: dict[str, list[RunKey]] = {}
    for (agent, attempt), keys in groups.items():
        name = re.sub(r"[^\w.-]+", "-", agent) + f"-attempt-{attempt}" if len(groups) > 1 else ""
        while name in named:
            name += "_"
        named[name] = keys
    return named


def export(study: Study, suites: Mapping[str, Suite], out: Path, progress: Progress) -> list[Path]:
    """Replay each twin run and save its world. `out` appears whole, or not at all."""
    experiments, families = twin_runs(study), {f.task: f for f in study.corpus.families}
    runs = [(name, key) for name, keys in experiments.items() for key in keys]
    with new_folder(out) as draft:
        for done, (name, key) in enumerate(runs, 1):
            suite, trace = suites[families[key.task].suite], study.trace(key)
            assert isinstance(suite, KeepsExperiments)
            calls = (entry for entry in trace.entries if entry.applied)
            for path, content in suite.experiment(key.task, calls, trace.report).items():
                file = draft / name / path
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(content, "utf-8")
            progress(done, len(runs))
    return [out / name for name in experiments]
