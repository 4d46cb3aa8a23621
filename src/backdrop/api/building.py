"""What `build` does, with no printing."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from backdrop.agents.base import Agent, Misconfigured, Outage
from backdrop.agents.spec import AgentSpec
from backdrop.corpus import builder
from backdrop.corpus import store as corpora
from backdrop.corpus.extras import stating_grant, with_extras
from backdrop.corpus.selection import matching, parse_variants
from backdrop.corpus.store import Corpus
from backdrop.engines.base import Suite, Task
from backdrop.engines.registry import Suites
from backdrop.errors import BadInput
from backdrop.study import solutions
from backdrop.study.launch import Watcher
from backdrop.study.sources import Wanted, require_families

_TRIES_IN_FLIGHT = 4


@dataclass(frozen=True)
class Witnesses:
    """Where passing solutions may come from."""

    folders: Sequence[Path] = ()
    gold: bool = True
    model: AgentSpec | None = None
    tries: int = 3


def build(wanted: Wanted, out: Path, sources: Witnesses, watcher: Watcher) -> Corpus:
    if not (sources.gold or sources.folders or sources.model):
        raise BadInput("--no-gold leaves no witnesses. Add --witnesses or --witness-model.")
    corpora.require_room(out)
    (source,), seed = wanted.sources, wanted.seed or 0
    with closing(Suites()) as suites, ExitStack() as stack:
        suite, model = suites.open(source, seed, wanted.splits, wanted.instances), None
        if sources.model:
            model = stack.enter_context(closing(sources.model.make()))
            model.start()
        with watcher.stage("Generating") as meter:
            tasks = suite.tasks(matching(suite.names(), wanted.tasks), meter)
        tries_folder = out.resolve().with_name(f"{out.resolve().name}-tries")
        corpus = _proved(suite, tasks, seed, sources, model, tries_folder, watcher)
        with watcher.stage("Proving") as meter:
            variants = parse_variants(None, placebo=wanted.placebo, subsets=wanted.subsets)
            corpus = with_extras(corpus, suites, variants, meter)
    require_families(corpus)
    corpus = stating_grant(corpus) if wanted.state_grant else corpus
    corpora.save(corpus, out)
    return corpus


def _proved(
    suite: Suite,
    tasks: Sequence[Task],
    seed: int,
    sources: Witnesses,
    model: Agent | None,
    tries_folder: Path,
    watcher: Watcher,
) -> Corpus:
    """Families from gold solutions and recorded runs first. A model is paid only for the rest."""
    gold, tries = sources.gold, sources.tries
    recorded, unreadable = solutions.recorded(sources.folders, suite, tasks)
    for complaint in unreadable:
        watcher.note(complaint)
    with watcher.stage("Proving") as meter:
        corpus = builder.build(suite, tasks, seed, recorded=recorded, gold=gold, progress=meter)
    lacking = [task for task in tasks if builder.lacks_witness(corpus.skipped.get(task.id, ""))]
    if not model or not lacking:
        return corpus
    watcher.note(
        f"Trying {model.name} on {len(lacking)} tasks. Its tries are kept in {tries_folder}."
    )
    try:
        with watcher.stage("Trying") as meter:
            solver = solutions.ModelTries(model, suite, tries_folder, tries)
            solved = solver.solve(lacking, _TRIES_IN_FLIGHT, meter)
    except Outage as outage:
        kind = BadInput if isinstance(outage, Misconfigured) else Outage
        raise kind(
            f"{outage}\nFinished tries are kept. Run the same command to resume."
        ) from outage
    with watcher.stage("Proving") as meter:
        chosen = [task for task in lacking if solved.get(task.id)]
        corpus = corpus.joined(
            builder.build(suite, chosen, seed, recorded=solved, gold=False, progress=meter)
        )
    failed = f"no witness: {model.name} did not pass it in {tries} tries"
    unsolved = {task.id: failed for task in lacking if not solved.get(task.id)}
    return corpus.model_copy(update={"skipped": corpus.skipped | unsolved})
