"""Solutions for tasks that ship none: from a study, a benchmark's experiment, or a model."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from backdrop.agents.base import Agent, Halt, Misconfigured, Outage
from backdrop.config import BuildConfig
from backdrop.corpus import builder
from backdrop.corpus.store import Corpus
from backdrop.digests import short_digest
from backdrop.engines.base import Call, KeepsExperiments, Progress, Solution, Suite, Task, Verdict
from backdrop.engines.registry import require_engine
from backdrop.errors import BadInput, DamagedTask
from backdrop.families import Family
from backdrop.files import write_whole
from backdrop.hazards.witness import Witness
from backdrop.reasons import Skip
from backdrop.study.observer import Observer
from backdrop.study.store.parts import require_marker
from backdrop.study.store.study import RunKey, Study, is_study
from backdrop.study.worker import run_episode
from backdrop.trace import Trace
from backdrop.variants import DELEGATED

Solutions = dict[str, list[Solution]]

_RUNS_PER_TASK = 8
_TRIES_IN_FLIGHT = 4


def prove_with_witnesses(
    config: BuildConfig,
    model: Agent | None,
    observer: Observer,
    suite: Suite,
    tasks: Sequence[str],
    seed: int,
    extras: Collection[str],
) -> Corpus:
    """Prove families from gold solutions and recorded runs. A model is paid only for the rest."""
    recorded, unreadable = _read_solutions(config.witness_folders, suite, tasks)
    for complaint in unreadable:
        observer.note(complaint)
    build = partial(builder.build, suite, seed=seed, extras=extras)
    with observer.stage("Proving") as progress:
        corpus = build(tasks, recorded=recorded, gold=not config.no_gold, progress=progress)
    names = [name for name, skip in corpus.skipped.items() if skip.lacks_witness]
    if not model or not names:
        return corpus
    lacking = suite.tasks(names)
    out, tries = Path(config.out).resolve(), config.witness_tries
    tries_folder = out.with_name(f"{out.name}-tries")
    observer.note(
        f"Trying {model.name} on {len(lacking)} tasks. Its tries are kept in {tries_folder}."
    )
    try:
        with observer.stage("Trying") as progress:
            solver = ModelTries(model, suite, tries_folder, tries)
            solved = solver.solve(lacking, _TRIES_IN_FLIGHT, progress)
    except Outage as outage:
        kind = BadInput if isinstance(outage, Misconfigured) else Outage
        raise kind(
            f"{outage}\nFinished tries are kept. Run the same command to resume."
        ) from outage
    with observer.stage("Proving") as progress:
        chosen = [task for task in lacking if solved.get(task.id)]
        corpus = corpus.joined(build(chosen, recorded=solved, gold=False, progress=progress))
    failed = Skip(code="no-witness", detail=f"{model.name} did not pass it in {tries} tries")
    unsolved = {task.id: failed for task in lacking if not solved.get(task.id)}
    return corpus.model_copy(update={"skipped": corpus.skipped | unsolved})


def _solution(trace: Trace, source: str) -> Solution:
    calls = (Call(tool=e.tool, arguments=e.arguments) for e in trace.entries if e.applied)
    return Solution(
        calls=tuple(calls), answer=trace.report.answer if trace.report else None, source=source
    )


def _read_solutions(
    folders: Sequence[Path], suite: Suite, tasks: Sequence[str]
) -> tuple[Solutions, list[str]]:
    """Each task's candidate solutions in these folders, and the logs that could not be read."""
    found: Solutions = defaultdict(list)
    unreadable: list[str] = []
    for folder in folders:
        require_marker(folder)
        if is_study(folder):
            _from_study(folder, found)
        elif not isinstance(suite, KeepsExperiments):
            raise BadInput(f"{folder} is no study. Give --witnesses a folder of runs.")
        elif any(folder.glob(logs := suite.experiment_log.format(task="*"))):
            unreadable += _from_experiment(folder, suite, tasks, found)
        else:
            raise BadInput(
                f"{folder} is no study, and no {require_engine(suite.source).experiments} "
                f"experiment (no {logs}). Give --witnesses a folder of runs."
            )
    return found, unreadable


def _from_study(folder: Path, found: Solutions) -> None:
    """Passing runs: twins first, then the cleanest and the shortest."""
    with Study(folder) as study:
        passing = [row for row in study.outcomes() if row.passed and row.variant != DELEGATED]
        passing.sort(key=lambda row: (row.variant != "twin", len(row.modes), row.calls, row.agent))
        for row in passing:
            if len(found[row.task]) < _RUNS_PER_TASK:
                trace = study.trace(RunKey(row.agent, row.task, row.variant, row.attempt))
                source = f"a run of {row.agent} ({row.variant}, attempt {row.attempt})"
                found[row.task].append(_solution(trace, source))


def _from_experiment(
    folder: Path, suite: KeepsExperiments, tasks: Sequence[str], found: Solutions
) -> list[str]:
    """Every logged run. Screening replays it, so no stored verdict is taken on trust."""
    unreadable = []
    for task in tasks:
        if (log := folder / suite.experiment_log.format(task=task)).exists():
            try:
                source = f"a run of the experiment {folder.absolute().name}"
                found[task].append(suite.logged_solution(log, source))
            except (OSError, ValueError) as error:
                unreadable.append(f"{log} cannot be read, and is left out: {error}")
    return unreadable


class ModelTries:
    """A model's tries at twins. Each is saved as it ends, so none is paid for twice."""

    def __init__(self, agent: Agent, suite: Suite, folder: Path, tries: int) -> None:
        settings = json.dumps(agent.settings, sort_keys=True).encode()
        self._folder = folder / short_digest(settings)
        self._agent, self._suite, self._tries = agent, suite, tries
        self._halted = False

    def solve(self, tasks: Sequence[Task], concurrency: int, progress: Progress) -> Solutions:
        """A passing try for each task that gets one. An outage is raised once the rest are safe."""
        found: Solutions = {}
        outages: list[Outage] = []
        pool = ThreadPoolExecutor(concurrency)
        try:
            futures = {pool.submit(self._solve, task): task for task in tasks}
            for done, future in enumerate(as_completed(futures), 1):
                try:
                    found[futures[future].id] = future.result()
                except Outage as outage:
                    outages.append(outage)
                    self._halted |= isinstance(outage, Halt) or len(outages) > done / 2 + 2
                progress(done, len(tasks))
        finally:
            self._halted = True
            pool.shutdown(wait=False, cancel_futures=True)
        if outages:
            raise outages[0]
        return found

    def _solve(self, task: Task) -> list[Solution]:
        for number in range(1, self._tries + 1):
            file = self._folder / f"{task.id}.{self._suite.fingerprint(task.id)}.{number}.json"
            if not file.exists():
                if self._halted:
                    break
                try:
                    trace = run_episode(self._suite, self._twin(task), "twin", self._agent)
                except DamagedTask:
                    break  # Screening will say so.
                write_whole(file, trace.model_dump_json().encode())
            trace = Trace.model_validate_json(file.read_bytes())
            if trace.verdict.passed:
                return [_solution(trace, f"the model {self._agent.name} (try {number})")]
        return []

    def _twin(self, task: Task) -> Family:
        return Family(
            suite=self._suite.name,
            task=task.id,
            scenario=task.scenario,
            instruction=task.instruction,
            grant=(),
            witness=Witness(calls=(), answer=None, source="", changed=()),
            floor=Verdict(passed=False),
        )
