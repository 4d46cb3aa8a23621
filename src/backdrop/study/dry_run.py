"""What a `run` would do, and what it would cost. Working this out changes nothing."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from backdrop.config import RunConfig
from backdrop.engines.registry import Suites
from backdrop.prices import Price
from backdrop.study.launch import Specs, match_stored_runs, plan_runs, prices_of, require_runnable
from backdrop.study.observer import Observer
from backdrop.study.protocol import apply_asking
from backdrop.study.sources import corpus_for
from backdrop.study.store.event_log import Unfinished
from backdrop.study.store.schema import RunKey
from backdrop.study.store.study import Study, is_study
from backdrop.study.store.totals import Totals

# Tokens in and out of one run, by the scaffold that is usual in its world. The first is the size of
# a long AppWorld run. Both are guesses, and give way to the first runs that a study measures.
_ASSUMED = {"code": (150_000, 3_000), "tools": (20_000, 1_000)}


@dataclass(frozen=True)
class Forecast:
    agent: str
    kept: int
    redone: int
    """Runs that had an outage or were interrupted."""
    new: int
    stored_replies: int
    spent: float | None
    dollars: float | None
    basis: str
    """What `dollars` rests on."""
    planned_pairs: Sequence[int]
    """For each scenario, how many pairs of a twin and a compound run the plan holds."""
    seen_drops: Sequence[Sequence[int]]
    """For each scenario, twin less compound in the pairs that have been graded."""


def forecast(config: RunConfig, specs: Specs, observer: Observer) -> list[Forecast]:
    specs = match_stored_runs(config, apply_asking(config, specs, observer))
    require_runnable(config, specs, {name: spec.make() for name, spec in specs.items()})
    with closing(Suites()) as suites:
        corpus, variants = corpus_for(config, suites, observer)
        plans = plan_runs(config, specs, corpus, variants)
        usual = {f.task: _ASSUMED[suites[f.suite].table.scaffold] for f in corpus.families}
    scenario_of = {family.task: family.scenario for family in corpus.families}
    rates, todo = prices_of(specs), plans
    totals: dict[str, Totals] = {}
    unfinished: dict[RunKey, Unfinished] = {}
    had_outage: set[RunKey] = set()
    if is_study(config.folder):
        with Study(config.folder) as study:
            todo = {name: study.without_verdict(keys) for name, keys in plans.items()}
            totals, unfinished = study.totals(rates), study.events.unfinished()
            had_outage = {key for key, _, _ in study.events.outages()} | unfinished.keys()

    def one(name: str) -> Forecast:
        own, keys, kind = totals.get(name, Totals()), todo[name], specs[name].kind
        dollars: float | None
        if kind == "model":
            assumed = [usual[key.task] for key in keys]
            dollars, basis = _cost(own, list(totals.values()), rates.get(name), assumed)
        elif kind == "control":
            dollars, basis = 0.0, "it is scripted"
        else:
            dollars, basis = None, "Backdrop cannot see what it spends"
        begun = [unfinished[key] for key in keys if key in unfinished]
        redone = len(had_outage.intersection(keys))
        return Forecast(
            agent=name,
            kept=len(plans[name]) - len(keys),
            redone=redone,
            new=len(keys) - redone,
            stored_replies=sum(each.replies for each in begun),
            spent=own.spent if kind == "model" else dollars,
            dollars=dollars and max(0.0, dollars - sum(each.dollars for each in begun)),
            basis=basis,
            planned_pairs=_pairs(plans[name], scenario_of),
            seen_drops=_drops(own, scenario_of),
        )

    return [one(name) for name in plans]


def _cost(
    own: Totals, everyone: Sequence[Totals], price: Price | None, runs: list[tuple[int, int]]
) -> tuple[float | None, str]:
    if not runs:
        return 0.0, "nothing is left to run"
    if own.cost_of_a_run is not None:
        return own.cost_of_a_run * len(runs), f"the mean of its {own.priced:,} runs so far"
    if price is None:
        return None, "its price is unknown; give it with --price"
    if measured := sum(each.measured for each in everyone):
        tokens = [sum(each.tokens[side] for each in everyone) / measured for side in (0, 1)]
        source = f"the mean of other agents' {measured:,} runs"
    else:
        tokens = [sum(run[side] for run in runs) / len(runs) for side in (0, 1)]
        source = "a guess until a few runs have been made"
    return price.of(*tokens) * len(runs), (
        f"{tokens[0]:,.0f} tokens in and {tokens[1]:,.0f} out a run, {source}, "
        "with no discount for cached tokens"
    )


def _pairs(keys: Sequence[RunKey], scenario_of: dict[str, str]) -> list[int]:
    ends = Counter((k.task, k.attempt) for k in keys if k.variant in ("twin", "compound"))
    return list(Counter(scenario_of[task] for (task, _), n in ends.items() if n == 2).values())


def _drops(own: Totals, scenario_of: dict[str, str]) -> list[list[int]]:
    drops: dict[str, list[int]] = {}
    for task, both in own.ends.items():
        for attempt in both["twin"].keys() & both["compound"].keys() if task in scenario_of else ():
            drop = both["twin"][attempt] - both["compound"][attempt]
            drops.setdefault(scenario_of[task], []).append(drop)
    return list(drops.values())
