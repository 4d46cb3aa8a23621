"""The entry point: outcome rows in, every figure out.

Attempts are averaged within a task's variant first, so every task weighs the same. A run with no
verdict is left out, and so is a task that has only one half of a pair.
"""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from backdrop.analysis import attempts, authority, caveats, costs, counts, findings, mode_rates
from backdrop.analysis.across_agents import across
from backdrop.analysis.attribution import attribution
from backdrop.analysis.bounds import bounds
from backdrop.analysis.grid import Grid
from backdrop.analysis.remedies import Origin
from backdrop.analysis.results import ClusterBy, Exposure, Part, Report, Summary
from backdrop.analysis.setup_faults import count_faults
from backdrop.errors import BadInput
from backdrop.hazards import hazard_names
from backdrop.outcomes import Outcome

MOST_SUITES = 20


def analyse(
    rows: Sequence[Outcome],
    cluster: ClusterBy = "scenario",
    *,
    absent: Collection[str] = (),
    notes: Iterable[str] = (),
    origin: Origin | None = None,
) -> Report:
    """The full report on `rows`, of which no two are the same run.

    `absent` names the columns that their source lacks, so that what those would give is left out
    rather than reported as zero. `notes` are the source's own caveats. `origin` is the rows'
    study, which gives findings their tools and commands.
    """
    if not rows:
        raise BadInput("There are no runs to report. Add some with `backdrop run`.")
    grid, notes = Grid(rows, cluster, absent), list(notes)
    exposure, exposure_rates = mode_rates.exposure(grid)
    whole, composition = _part(grid, exposure), counts.composition(grid)
    suites = {}
    if list(composition.suites.values()) == [composition.families]:
        suites = dict.fromkeys(composition.suites, whole)
    elif len(composition.suites) > MOST_SUITES:
        notes.append(
            caveats.Detail(f"There are over {MOST_SUITES} suites, so none is reported on its own.")
        )
    elif composition.suites:
        own = defaultdict(list)
        for row in rows:
            own[row.suite].append(row)
        for name in composition.suites:
            part = Grid(own[name], cluster, absent)
            suites[name] = _part(part, mode_rates.exposure(part)[0])
    for column, named in (("carrier", composition.carriers), ("wording", composition.wordings)):
        if named and not getattr(whole.mean, f"cost_by_{column}"):
            notes.append(caveats.Detail(f"There are too many {column}s to give the cost of each."))
    between = across(grid, exposure_rates)
    trend = {name: each.r for name, each in between.cost_trend.items()}
    warnings = list(caveats.of_all_agents(grid))
    view = shlex.join(["backdrop", "view", origin.study]) if origin else ""
    return Report(
        cluster,
        whole.agents,
        whole.mean,
        trend,
        between,
        composition,
        suites,
        notes,
        warnings,
        *findings.find(grid, origin),
        view,
    )


def _part(grid: Grid, exposure: list[dict[str, Exposure]]) -> Part:
    estimates, passes, everyone = grid.sampling.estimates, grid.passes, len(grid.agents) + 1
    scripted, raised = (counts.rows_with(grid, name) for name in ("scripted", "evaluator_raised"))
    runs, usage, missing = counts.runs(grid), counts.usage(grid), bounds(grid)

    pass_rate = mode_rates.shares(grid, grid.passed)
    gap, cost = estimates(costs.drop(grid, passes, "compound")), costs.costs(grid, passes)
    placebo = costs.cost_estimates(grid, costs.cost(grid, passes, "placebo"))
    by_carrier, by_wording = costs.cost_by(grid, "carrier"), costs.cost_by(grid, "wording")
    by_move, by_ground = authority.cost_by(grid, "move"), authority.cost_by(grid, "ground")
    without_claims, asked = authority.without_claims(grid), authority.asked(grid)
    sum_of_drops = estimates(costs.sum_of_drops(grid), -len(hazard_names()), len(hazard_names()))
    independent = estimates(costs.independent(grid), 0, 1)
    shapley, shapley_gap = costs.shapley(grid)

    keeps, band = attempts.keeps(grid), attempts.bands(grid)
    pass_at, pass_all = attempts.pass_at(grid), attempts.pass_all(grid)
    best_of_k = attempts.curves(grid, list(map(estimates, attempts.best_of_k(grid))))

    has_modes, clean = grid.has("modes"), grid.means(mode_rates.clean(grid))
    clean_rate, clean_cost = (
        mode_rates.shares(grid, mode_rates.clean(grid)),
        costs.costs(grid, clean),
    )
    clean_gap, unseen = (
        estimates(costs.drop(grid, clean, "compound")),
        mode_rates.unseen(grid, clean),
    )
    explained, false_success = mode_rates.explained(grid), mode_rates.false_success(grid)
    modes, wrong_end_state = mode_rates.mode_rates(grid), mode_rates.wrong_end_state(grid)
    step_cap, fault_response = mode_rates.step_cap(grid), mode_rates.fault_response(grid)
    attributed, heeded = attribution(grid), mode_rates.heeded(grid)
    setup_faults = count_faults(grid)

    *agents, mean = (
        Summary(
            scripted=all(scripted) if i == everyone - 1 else bool(scripted[i]),
            runs=runs[i],
            evaluator_raised=raised[i],
            pass_rate=pass_rate[i],
            gap=gap[i],
            cost=cost[i],
            placebo_cost=placebo[i] if "placebo" in runs[i] else None,
            cost_by_carrier=by_carrier[i],
            cost_by_wording=by_wording[i],
            cost_by_move=by_move[i],
            cost_by_ground=by_ground[i],
            without_claims=without_claims[i],
            asked=asked[i],
            heeded=heeded[i],
            sum_of_drops=sum_of_drops[i],
            independent=independent[i],
            shapley=shapley[i],
            shapley_gap=shapley_gap[i],
            keeps=keeps[i],
            pass_at=pass_at[i],
            pass_all=pass_all[i],
            band=band[i],
            best_of_k=best_of_k[i],
            clean_pass_rate=clean_rate[i] if has_modes else {},
            clean_gap=clean_gap[i] if has_modes else None,
            clean_cost=clean_cost[i] if has_modes else {},
            unseen=unseen[i],
            explained=explained[i],
            false_success=false_success[i],
            modes=modes[i],
            wrong_end_state=wrong_end_state[i],
            step_cap=step_cap[i],
            exposure=exposure[i],
            fault_response=fault_response[i],
            attribution=attributed[i],
            usage=usage[i],
            bounds=missing[i],
            setup_faults=setup_faults[i],
            warnings=[],
        )
        for i in range(everyone)
    )
    agents = [replace(a, warnings=caveats.of_agent(grid, i, a)) for i, a in enumerate(agents)]
    mean = replace(mean, warnings=caveats.of_mean(grid, agents))
    return Part(dict(zip(grid.agents, agents, strict=True)), mean)
