"""Why a figure is undefined, or rests on less than it seems to."""

from collections.abc import Iterator, Sequence

import numpy as np

from backdrop.analysis.authority import agents_that_could_ask
from backdrop.analysis.grid import Grid
from backdrop.analysis.intervals import TINY
from backdrop.analysis.results import Summary
from backdrop.analysis.setup_faults import list_warnings
from backdrop.engines.names import counted, join_words
from backdrop.hazards import hazard_names
from backdrop.variants import subset_variants

LOWEST_TWIN_RATE = 0.3
UNFAIR_CLAIMS = "Nothing can check a claim, so with no way to ask the user it is no fair test."
TREND_BIAS = (
    "The r of a cost is biased upward, since luck in the twin raises both the twin rate and the "
    "cost. The bias is largest with few tasks or alike agents, and the interval and p ignore it."
)


class Detail(str):
    """A warning or a note that the one-screen report leaves out, or says in its own way."""


def name_claims(families: int) -> str:
    return f"{counted(families, 'family', 'families')} whose authority cue is a claim"


def of_agent(grid: Grid, agent: int, summary: Summary) -> list[str]:
    if not summary.runs:
        alone = "It ran only the delegated control, which enters no pass rate and no cost."
        return [*list_warnings(summary.setup_faults), alone]
    return [
        *list_warnings(summary.setup_faults),
        *_of_runs(grid, agent, summary),
        *_of_twins(grid, agent, summary),
        *_of_intervals(grid, agent, summary),
        *_of_hazards(grid, agent, summary),
    ]


def _of_runs(grid: Grid, agent: int, summary: Summary) -> Iterator[str]:
    planned = sum(runs.planned for runs in summary.runs.values())
    if missing := planned - sum(runs.graded for runs in summary.runs.values()):
        yield Detail(
            f"No verdict for {missing:,} of {counted(planned, 'planned run')}. The figures leave "
            "those out, and the worst and best cases show how far they could move."
        )
    if summary.evaluator_raised:
        raised = counted(summary.evaluator_raised, "run")
        yield f"The evaluator raised on {raised}, counted as failed."
    attempts = np.concatenate([grid.graded[name][agent] for name in summary.runs])
    attempts = attempts[attempts > 0]
    if attempts.size and attempts.min() < attempts.max():
        yield Detail(
            f"Attempts are uneven ({attempts.min():.0f} to {attempts.max():.0f} graded). Tasks "
            "still weigh the same, but pass@k and pass^k are undefined for a task with fewer than "
            "k and leave it out, and the band and keeps use the attempts that each task has."
        )


def _of_twins(grid: Grid, agent: int, summary: Summary) -> Iterator[str]:
    twin = summary.pass_rate["twin"].value if "twin" in summary.pass_rate else None
    if twin is None:
        yield "There are no graded twin runs to compare with, so the gap and costs are undefined."
        return
    if twin == 0:
        yield "It passes no twin, so its costs are undefined."
    elif twin < LOWEST_TWIN_RATE - TINY:
        yield "It passes under 30% of twins, so its costs rest on few tasks."
    if summary.gap.value is None:
        yield "The gap is undefined: no task has both a graded twin and a graded compound."
    has = {name: grid.graded[name][agent] > 0 for name in summary.runs}
    others = np.any([has[name] for name in has], axis=0)
    if alone := int((others & ~has["twin"]).sum()):
        yield f"The gap and costs leave out {counted(alone, 'task')} with no graded twin."
    if summary.gap.value is not None and (alone := int((has["twin"] & ~has["compound"]).sum())):
        yield f"The gap leaves out {counted(alone, 'task')} with no graded compound."
    for hazard, cost in summary.cost.items():
        if cost.value is None and twin > 0:
            paired = (has["twin"] & has[hazard]).any()
            why = "it passes no twin of" if paired else "there is no graded pair of runs in"
            yield f"The cost of {hazard} is undefined: {why} the families that carry it."


def _of_intervals(grid: Grid, agent: int, summary: Summary) -> Iterator[str]:
    unit = grid.cluster
    tasks = np.any([grid.graded[name][agent] > 0 for name in summary.runs], axis=0)
    clusters = int(tasks.sum()) if unit == "task" else len(np.unique(grid.scenario[tasks]))
    if clusters == 1:
        yield f"Intervals are undefined: they need two {unit}s, and there is one."
        return
    if 1 < clusters < 10:
        risk = (
            "the bootstrap's intervals are too narrow" if unit == "task" else "intervals are wide"
        )
        yield f"With only {clusters} {unit}s, {risk}."
    figures = {"the gap": summary.gap} | {f"the cost of {h}": e for h, e in summary.cost.items()}
    if bare := [name for name, e in figures.items() if e.value is not None and e.low is None]:
        yield f"The interval is undefined for {', '.join(bare)}: only one {unit} bears on it."
    if clusters and {rate.value for rate in summary.pass_rate.values()} - {None} == {1}:
        yield f"Every run passed, so intervals show what {counted(clusters, unit)} cannot rule out."


def _of_hazards(grid: Grid, agent: int, summary: Summary) -> Iterator[str]:
    compounds = grid.planned["compound"][agent] > 0
    unrun = [
        h for h in hazard_names() if h not in summary.cost and (grid.carries(h) & compounds).any()
    ]
    if unrun and summary.cost:
        yield Detail(
            f"The compounds hold {join_words(unrun)}, which it never ran alone, so the sum of "
            "drops and the independent rate cover only the other hazards."
        )
    if summary.unseen:
        yield Detail(
            f"The evaluator cannot see all the harm of {join_words(summary.unseen)}: runs pass "
            "while firing a mode. Read the clean cost."
        )
    if any(name in summary.runs for name in subset_variants()):
        if summary.shapley_gap is None:
            yield Detail(
                "Shapley shares are undefined: no family has every subset of its hazards graded."
            )
        elif abs((summary.shapley_gap.value or 0) - (summary.gap.value or 0)) > TINY:
            yield Detail(
                "Shapley shares add up to the gap of only the families with every subset graded."
            )
    if (found := summary.attribution) and found.unpaired:
        yield Detail(
            f"Attribution leaves out {counted(found.unpaired, 'firing')} with no graded ablation "
            "in the same attempt."
        )


def of_mean(grid: Grid, agents: Sequence[Summary]) -> list[str]:
    if len(agents) == 1:
        return agents[0].warnings
    found = []
    if 0 < (scripted := sum(each.scripted for each in agents)) < len(agents):
        found.append(f"The mean and the trends include {counted(scripted, 'scripted control')}.")
    lacking = {"the gap": sum(each.gap.value is None for each in agents)} | {
        f"the cost of {name}": sum(name not in a.cost or a.cost[name].value is None for a in agents)
        for name in grid.hazards
    }
    if some := [f"{n} for {name}" for name, n in lacking.items() if 0 < n < len(agents)]:
        found.append(f"A mean leaves out agents whose figure is undefined: {', '.join(some)}.")
    if len({max(map(len, each.pass_at.values()), default=0) for each in agents}) > 1:
        found.append(
            Detail(
                "The agents differ in attempts. A mean for k covers those that have k, and the "
                "band and keeps use each agent's own attempts."
            )
        )
    return [*found, *of_all_agents(grid)]


def of_all_agents(grid: Grid) -> Iterator[str]:
    """Yield what a reader who sets agents side by side should know, with or without their mean."""
    tasks = np.any([grid.graded[name] > 0 for name in grid.present], axis=0)
    if (tasks != tasks[0]).any():
        yield (
            "The agents were not all graded on the same tasks, so their ranks and trends mix "
            "agent with task. `backdrop compare` pairs two agents on the tasks that they share."
        )
    could_ask = np.array(agents_that_could_ask(grid))[tasks.any(1)]
    if could_ask.any() and not could_ask.all():
        yield "Only some agents could ask the user, so a difference may come from that alone."
    clusters = grid.scenarios if grid.cluster == "scenario" else len(grid.tasks)
    if clusters == 1 and len(grid.agents) > 1:
        yield f"Intervals are undefined: they need two {grid.cluster}s, and there is one."
