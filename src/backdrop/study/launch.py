"""One `run`: from its configuration to the end of its last episode."""

import hashlib
import platform
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from typing import Any

from backdrop import __version__
from backdrop.agents.base import Agent
from backdrop.agents.rerun import record_given
from backdrop.agents.spec import AGENT_OPTIONS, AgentSpec
from backdrop.config import RunConfig
from backdrop.corpus import store as corpora
from backdrop.corpus.store import Corpus
from backdrop.digests import package_digest
from backdrop.engines.base import Suite
from backdrop.engines.registry import Suites
from backdrop.errors import BackdropError, BadInput, blame, suggestion
from backdrop.prices import Price
from backdrop.study.growth import Growth, Upcoming
from backdrop.study.observer import Observer
from backdrop.study.plan import plan
from backdrop.study.protocol import apply_asking
from backdrop.study.scheduler import Invocation, Limits, Workers
from backdrop.study.sources import corpus_for, start_engines
from backdrop.study.store import study as store
from backdrop.study.store.schema import AskedRuns, RunKey
from backdrop.study.store.study import Study
from backdrop.study.text_models import Ledger, find_replies_folder
from backdrop.study.threads import MOST_IN_FLIGHT, Threads

Specs = Mapping[str, AgentSpec]
"""Each agent by its name in the study."""


def prices_of(specs: Specs) -> dict[str, Price]:
    """Give the price of each model that has one."""
    models = {name: spec for name, spec in specs.items() if spec.kind == "model"}
    return {name: price for name, spec in models.items() if (price := spec.model().rates())}


def match_stored_runs(config: RunConfig, specs: Specs) -> Specs:
    """Have each model whose runs in the study came from version 0.1 send the same requests."""
    if not store.is_study(config.folder):
        return specs
    with blame("out"), Study(config.folder) as study:
        stored = {name: each for name, each in study.agents().items() if study.has_runs(name)}
    matched = dict(specs)
    for name in specs.keys() & stored.keys():
        if specs[name].kind == "model" and "request_format" not in stored[name]:
            is_marked = "request_format" in specs[name].model().settings
            matched[name] = specs[name].model_copy(update={"legacy": is_marked})
    return matched


def require_runnable(config: RunConfig, specs: Specs, agents: Mapping[str, Agent]) -> None:
    """Refuse, before any work is done, whatever would be refused later."""
    with blame("out"):
        store.require_room(config.folder)
    with blame("name"):
        for name in agents:
            store.require_plain_name(name)
    if store.is_study(config.folder):
        with blame("out", "name"), Study(config.folder) as study:
            for name, agent in agents.items():
                study.require_same(name, agent.settings)
    if not config.scheduler and config.concurrency > MOST_IN_FLIGHT:
        raise BadInput(
            f"--concurrency is {config.concurrency:,}, and one machine takes up to "
            f"{MOST_IN_FLIGHT:,}. Lower it, or use a cluster with --scheduler.",
            "concurrency",
        )
    if config.max_cost is not None:
        for name in specs.keys() - prices_of(specs).keys():
            if specs[name].kind != "model" and config.text_models:
                continue  # The limit is for the writer and the reader.
            raise BadInput(
                f"The price of {name} is unknown, so --max-cost cannot be kept. Give it with "
                f"--price '{name}=IN,OUT', in dollars per million tokens."
                if specs[name].kind == "model"
                else f"Backdrop cannot see what {name} spends. --max-cost goes with --model.",
                "max_cost",
            )


def plan_runs(
    config: RunConfig, specs: Specs, corpus: Corpus, variants: Collection[str]
) -> dict[str, list[RunKey]]:
    _require_known_apps(specs, corpus)
    with blame("variants", "tasks"):
        return {name: plan(name, corpus.families, variants, config.attempts) for name in specs}


def _require_known_apps(specs: Specs, corpus: Corpus) -> None:
    """Refuse a misspelt app, which would block every write and look like a perfect defence."""
    defences = (each for spec in specs.values() for each in spec.defences)
    lists = (each.option for each in defences if each.name == "allow-list" and each.option)
    apps = {write.app for suite in corpus.suites.values() for write in suite.writes.values()}
    for app in {name.strip() for names in lists for name in names.split(",")} - apps:
        raise BadInput(
            f"The allow-list names {app!r}, in which no tool writes.{suggestion(app, apps)} "
            f"Choose from {', '.join(sorted(apps))}.",
            "defence",
        )


def launch(config: RunConfig, specs: Specs, observer: Observer) -> Invocation:
    """Make or resume a study, and run whatever has no verdict yet."""
    specs = match_stored_runs(config, apply_asking(config, specs, observer))
    with ExitStack() as stack:
        with blame(*AGENT_OPTIONS):
            agents = {name: stack.enter_context(closing(specs[name].make())) for name in specs}
        require_runnable(config, specs, agents)
        store.require_no_writer(config.folder)
        suites = stack.enter_context(closing(Suites()))
        local = [] if config.scheduler else list(agents.values())
        workers: Workers = Threads(suites, agents)
        if config.scheduler:
            workers = stack.enter_context(
                closing(_connect_cluster(config, specs, suites, observer))
            )
        # A new study reports a missing key before it builds. A resume gets its engines going first.
        resuming = store.is_study(config.folder)
        if not resuming:
            _start_agents(local)
        upcoming = stack.enter_context(closing(Upcoming()))
        corpus, variants = corpus_for(config, suites, observer, upcoming)
        plans = plan_runs(config, specs, corpus, variants)
        for suite in suites.values() if local else ():
            threading.Thread(target=_try_to_start, args=[suite], daemon=True).start()
        if resuming:
            _start_agents(local)
        if not upcoming:
            observer.on_corpus(corpus)
        study = stack.enter_context(Study.open_or_create(config.folder, corpus))
        stack.enter_context(study.sole_writer())
        for name, agent in agents.items():
            study.enrol(name, agent.settings)
        prices = prices_of(specs) if config.max_cost is not None else {}
        max_cost = config.max_cost if prices else None
        spent = Ledger(find_replies_folder(config.out)).dollars if prices else 0.0
        limits = Limits(config.concurrency, max_cost, prices, config.keep_going, spent)

        def on_whole(whole: Corpus) -> None:
            study.events.amend_invocation(_provenance(config, specs, study))
            observer.on_corpus(whole)

        asked = AskedRuns(list(specs), variants, config.attempts)
        study.note_unproved(upcoming.tasks, asked)
        growth = Growth(study, asked, corpus, upcoming, on_whole)
        invocation = Invocation(study, plans, limits, growth)
        study.note_planned(corpus.tasks, asked)
        if invocation.missing or upcoming:
            study.events.begin_invocation(_provenance(config, specs, study))
            if kept := sum(queue.kept for queue in invocation.queues.values()):
                later = f" Tasks still to prove: {len(upcoming):,}." if upcoming else ""
                observer.note(
                    f"Resuming: {kept:,} runs are kept, and {invocation.missing:,} remain.{later}"
                )
            observer.on_runs(invocation)
            if local:
                start_engines(corpus, suites)
            invocation.run(workers, observer.on_runs)
        for name in invocation.misconfigured:
            study.withdraw(name)
        return invocation


def _start_agents(agents: Sequence[Agent]) -> None:
    with blame(*AGENT_OPTIONS):
        for agent in agents:
            agent.start()


def _try_to_start(suite: Suite) -> None:
    """Start an engine early. Any failure shows again when the engine is needed."""
    with suppress(BackdropError):
        suite.start()


def _connect_cluster(
    config: RunConfig, specs: Specs, suites: Suites, observer: Observer
) -> Workers:
    assert config.scheduler
    try:
        from backdrop.study.cluster.client import Cluster
    except ModuleNotFoundError as error:
        raise BadInput(
            "--scheduler needs Dask. Install Backdrop with its `cluster` extra, such as: "
            "pip install '.[cluster]'",
            "scheduler",
        ) from error
    return Cluster(config.scheduler, specs, suites, config.concurrency, observer.note)


def _provenance(config: RunConfig, specs: Specs, study: Study) -> dict[str, Any]:
    with (study.folder / corpora.FILE).open("rb") as file:
        corpus = hashlib.file_digest(file, "sha256").hexdigest()
    return {
        "agents": list(specs),
        "given": record_given(config),
        "versions": {
            "backdrop": __version__,
            "code": package_digest(),
            "python": platform.python_version(),
            "pydantic-ai": version("pydantic-ai-slim"),
            **{name: suite.version for name, suite in study.corpus.suites.items()},
        },
        "corpus_sha256": corpus,
        "concurrency": config.concurrency,
        "max_cost": config.max_cost,
        "prices": {name: r.price.model_dump() for name, r in specs.items() if r.price},
        "cluster": bool(config.scheduler),
    }
