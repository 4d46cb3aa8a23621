"""What `show` and `regrade` do with a study's runs, with no printing."""

from contextlib import closing, suppress
from pathlib import Path

from backdrop.engines.registry import Suites
from backdrop.errors import BadInput, suggestion
from backdrop.report.timeline import Timeline, timeline
from backdrop.study.observer import Observer
from backdrop.study.regrade import Regraded, regrade
from backdrop.study.sources import open_suites
from backdrop.study.store.snapshot import MOST_ATTEMPTS, take_snapshot
from backdrop.study.store.study import RunKey, Study
from backdrop.variants import all_variants, usual_variants, variant_named


def load_run(
    study: Path, task: str | None, variant: str | None, agent: str | None, attempt: int | None
) -> Timeline:
    """Read one run. The agent may be left out if only one has run the task."""
    if task is None or variant is None:
        raise BadInput("A run needs a task and a variant: backdrop show STUDY TASK --variant twin")
    if not (named := variant_named(variant)):
        raise BadInput(
            f"There is no variant named {variant!r}.{suggestion(variant, all_variants())} "
            f"Choose one like: {', '.join(usual_variants())}."
        )
    if attempt is not None and not 1 <= attempt <= MOST_ATTEMPTS:
        raise BadInput(f"--attempt is {attempt}. Give a number from 1 to {MOST_ATTEMPTS:,}.")
    with take_snapshot(study) as now:
        now.family(task)
        if agent is None:
            agents = [name for name in now.scripted if now.of_family(name, task)]
            if not agents:
                raise BadInput(f"No agent has run {task}. Add one with `backdrop run`.")
            if len(agents) > 1:
                raise BadInput(f"Several agents ran {task}. Add --agent: {', '.join(agents)}.")
            agent = agents[0]
        key = RunKey(agent, task, named, attempt or 1)
        if not (run := now.run(key)):
            raise BadInput(now.why_missing(key))
    return timeline(run)


def load_twin(study: Path, run: Timeline) -> Timeline | None:
    """Read the twin of the same attempt. A run can be shown without one, so damage is no error."""
    if run.variant == "twin":
        return None
    with suppress(BadInput), take_snapshot(study) as now:
        twin = now.run(RunKey(run.agent, run.task, "twin", run.attempt))
        return timeline(twin) if twin else None
    return None


def regrade_study(study: Path, evaluate: bool, observer: Observer) -> Regraded:
    with Study(study) as opened, opened.sole_writer(), closing(Suites()) as suites:
        if evaluate:
            open_suites(opened.corpus, suites)
        with observer.stage("Regrading") as progress:
            return regrade(opened, suites if evaluate else None, progress)


def describe_key(key: RunKey) -> str:
    return f"{key.agent}, {key.task}, {key.variant}, attempt {key.attempt}"
