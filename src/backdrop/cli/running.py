"""Running agents for `run` and `demo`, with progress and a closing account."""

from contextlib import closing
from pathlib import Path

from backdrop.agents.protocol import Agent, Misconfigured
from backdrop.cli.display import Meter, note
from backdrop.errors import BadInput
from backdrop.report.corpus_view import coverage
from backdrop.study import runner, store
from backdrop.study.sources import Wanted, corpus_for, start_engines
from backdrop.suites import Suites


def run_agents(
    wanted: Wanted, out: Path, agents: dict[str, Agent], *, attempts: int, concurrency: int
) -> bool:
    """Whether every planned run has a verdict."""
    store.require_room(out)
    for name in agents:
        store.require_plain_name(name)
    with closing(Suites()) as suites:
        corpus, variants = corpus_for(wanted, out, suites, Meter)
        plans = {name: runner.plan(name, corpus.families, variants, attempts) for name in agents}
        note(coverage(corpus))
        start_engines(corpus, suites)
        with store.Study.holding(out, corpus) as study, study.sole_writer():
            tallies = [
                _run(study, agents[name], plans[name], suites, concurrency) for name in plans
            ]
    return not any(tally.missing for tally in tallies)


def _run(
    study: store.Study, agent: Agent, keys: list[store.RunKey], suites: Suites, concurrency: int
) -> runner.Tally:
    name = keys[0].agent
    label = f"{name} (scripted)" if agent.settings["kind"] == "scripted" else name
    with Meter(label) as meter:

        def progress(tally: runner.Tally) -> None:
            outages = f", {tally.outages} outages" if tally.outages else ""
            meter(tally.kept + tally.graded, tally.planned, f"{tally.passed} passed{outages}")

        try:
            tally = runner.run(study, agent, keys, suites, concurrency, progress)
        except KeyboardInterrupt:
            note("Interrupted. Finished runs are kept; run the same command to resume.")
            raise
    if isinstance(tally.halt, Misconfigured):
        raise BadInput(f"{tally.halt} Then run the same command again; finished runs are kept.")
    kept = f", {tally.kept} kept from before" if tally.kept else ""
    note(f"{label}: {tally.graded} new runs{kept}.")
    if tally.crashes:
        note(
            f"It crashed in {tally.crashes} runs, graded as they stood. First:\n{tally.first_crash}"
        )
    if tally.missing:
        note(str(tally.halt or tally.last_outage))
        note(f"{tally.missing} planned runs have no verdict. Run the same command to resume.")
    return tally
