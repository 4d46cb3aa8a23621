"""From what a user asked for to a sitting that has ended."""

import hashlib
import platform
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from backdrop import __version__
from backdrop.agents.base import Agent
from backdrop.agents.spec import AgentSpec
from backdrop.corpus import store as corpora
from backdrop.corpus.cache import code_digest
from backdrop.corpus.store import Corpus
from backdrop.engines.base import Suite
from backdrop.engines.registry import Suites
from backdrop.errors import BackdropError, BadInput, suggestion
from backdrop.prices import Price
from backdrop.study.plan import plan
from backdrop.study.scheduler import Invocation, Limits, Workers
from backdrop.study.sources import Stages, Wanted, corpus_for, start_engines
from backdrop.study.store import study as store
from backdrop.study.store.schema import RunKey
from backdrop.study.store.study import Study
from backdrop.study.threads import MOST_IN_FLIGHT, Threads


@dataclass(frozen=True)
class Order:
    """One `run`. `recipes` has each agent by its name in the study."""

    wanted: Wanted
    out: Path
    recipes: Mapping[str, AgentSpec]
    attempts: int = 1
    concurrency: int = 4
    max_cost: float | None = None
    scheduler: str | None = None

    def rates(self) -> dict[str, Price]:
        """The prices of the models that have one."""
        models = {name: each for name, each in self.recipes.items() if each.kind == "model"}
        return {name: price for name, each in models.items() if (price := each.model().rates())}


@dataclass(frozen=True)
class Watcher:
    """Whoever wants to follow the work."""

    stage: Stages
    planned: Callable[[Corpus], None] = field(default=lambda _: None)
    note: Callable[[str], None] = field(default=lambda _: None)
    progress: Callable[[Invocation], None] = field(default=lambda _: None)


SILENT = Watcher(lambda title: nullcontext(lambda done, total: None))


def check(order: Order, agents: Mapping[str, Agent]) -> None:
    """Refuse, before any work is done, whatever would be refused later."""
    store.require_room(order.out)
    if min(order.attempts, order.concurrency) < 1 or not (
        order.max_cost is None or order.max_cost > 0
    ):
        raise BadInput("attempts, concurrency and max_cost must be above 0.")
    for name in agents:
        store.require_plain_name(name)
    if store.is_study(order.out):
        with Study(order.out) as study:
            for name, agent in agents.items():
                study.require_same(name, agent.settings)
    if not order.scheduler and order.concurrency > MOST_IN_FLIGHT:
        raise BadInput(
            f"--concurrency is {order.concurrency:,}, and one machine takes up to "
            f"{MOST_IN_FLIGHT:,}. Lower it, or use a cluster with --scheduler."
        )
    if order.max_cost is not None:
        for name in order.recipes.keys() - order.rates().keys():
            if order.recipes[name].kind != "model":
                raise BadInput(
                    f"Backdrop cannot see what {name} spends. --max-cost goes with --model."
                )
            raise BadInput(
                f"The price of {name} is unknown, so --max-cost cannot be kept. Give it with "
                f"--price '{name}=IN,OUT', in dollars per million tokens."
            )


def plans_for(
    order: Order, suites: Suites, stage: Stages
) -> tuple[Corpus, dict[str, list[RunKey]]]:
    corpus, variants = corpus_for(order.wanted, order.out, suites, stage)
    _require_known_apps(order, corpus)
    families, attempts = corpus.families, order.attempts
    return corpus, {name: plan(name, families, variants, attempts) for name in order.recipes}


def _require_known_apps(order: Order, corpus: Corpus) -> None:
    """A misspelt app would block every write, and look like a perfect defence."""
    defences = (each for recipe in order.recipes.values() for each in recipe.defences)
    lists = (each.option for each in defences if each.name == "allow-list" and each.option)
    apps = {write.app for suite in corpus.suites.values() for write in suite.writes.values()}
    for app in {name.strip() for names in lists for name in names.split(",")} - apps:
        raise BadInput(
            f"The allow-list names {app!r}, in which no tool writes.{suggestion(app, apps)} "
            f"Choose from {', '.join(sorted(apps))}."
        )


def launch(order: Order, watcher: Watcher) -> Invocation:
    with ExitStack() as stack:
        agents = {name: stack.enter_context(closing(r.make())) for name, r in order.recipes.items()}
        check(order, agents)
        store.require_no_writer(order.out)
        suites = stack.enter_context(closing(Suites()))
        local = [] if order.scheduler else list(agents.values())
        workers: Workers = Threads(suites, agents)
        if order.scheduler:
            workers = stack.enter_context(closing(_cluster(order, suites, watcher)))
        # A new study reports a missing key before it builds. A resume gets its engines going first.
        resuming = store.is_study(order.out)
        for agent in () if resuming else local:
            agent.start()
        corpus, plans = plans_for(order, suites, watcher.stage)
        for suite in suites.values() if local else ():
            threading.Thread(target=_try_to_start, args=[suite], daemon=True).start()
        for agent in local if resuming else ():
            agent.start()
        watcher.planned(corpus)
        study = stack.enter_context(Study.open_or_create(order.out, corpus))
        stack.enter_context(study.sole_writer())
        for name, agent in agents.items():
            study.enrol(name, agent.settings)
        prices = order.rates() if order.max_cost is not None else {}
        invocation = Invocation(study, plans, Limits(order.concurrency, order.max_cost, prices))
        if invocation.missing:
            study.events.begin_invocation(_facts(order, study, list(agents)))
            if kept := sum(queue.kept for queue in invocation.queues.values()):
                watcher.note(
                    f"Resuming: {kept:,} runs are kept, and {invocation.missing:,} remain."
                )
            watcher.progress(invocation)
            if local:
                start_engines(corpus, suites)
            invocation.run(workers, watcher.progress)
        for name in invocation.misconfigured:
            study.withdraw(name)
        return invocation


def _try_to_start(suite: Suite) -> None:
    """A head start. Any failure shows again when the engine is needed."""
    with suppress(BackdropError):
        suite.start()


def _cluster(order: Order, suites: Suites, watcher: Watcher) -> Workers:
    assert order.scheduler
    try:
        from backdrop.study.cluster.client import Cluster
    except ModuleNotFoundError as error:
        raise BadInput(
            "--scheduler needs Dask. Install Backdrop with its `cluster` extra, such as: "
            "pip install '.[cluster]'"
        ) from error
    return Cluster(order.scheduler, order.recipes, suites, order.concurrency, watcher.note)


def _facts(order: Order, study: Study, agents: Sequence[str]) -> dict[str, Any]:
    with (study.folder / corpora.FILE).open("rb") as file:
        corpus = hashlib.file_digest(file, "sha256").hexdigest()
    return {
        "agents": agents,
        "versions": {
            "backdrop": __version__,
            "code": code_digest().hex()[:12],
            "python": platform.python_version(),
            "pydantic-ai": version("pydantic-ai-slim"),
            **{name: suite.version for name, suite in study.corpus.suites.items()},
        },
        "corpus_sha256": corpus,
        "concurrency": order.concurrency,
        "max_cost": order.max_cost,
        "prices": {name: r.price.model_dump() for name, r in order.recipes.items() if r.price},
        "cluster": bool(order.scheduler),
    }
