"""How often a gate is wrong about a simulated agent whose true figure is exactly at the limit.

python -m benchmarks.gate
"""

import math
from collections import Counter

import numpy as np

from backdrop.analysis.gate.decision import decide
from backdrop.analysis.intervals import Sampling
from benchmarks.simulation import Design

STUDIES = 1000
SLACK = 0.15
CASES = {
    "cost of 20%, 3 tasks x 4 attempts": ("cost", 0.2, Design()),
    "cost of 20%, uneven, 1 attempt": ("cost", 0.2, Design(attempts=1, instances=(1, 1, 2, 3, 6))),
    "cost of 8%, 1 task x 1 attempt": ("cost", 0.08, Design(0.98, 1, (1,))),
    "mode in 5%, bunched by scenario": ("share", 0.05, Design(concentration=0.5)),
    "twin fails 30%, 1 task x 1 attempt": ("share", 0.3, Design(attempts=1, instances=(1,))),
    "fall of 10 points from a baseline": ("fall", 0.1, Design()),
}


def errors(kind: str, truth: float, design: Design, scenarios: int, studies: int = STUDIES):
    """The share of studies with each result, and what the report's interval alone would pass."""
    draw = np.random.default_rng(scenarios)
    scenario = np.repeat(np.arange(scenarios), np.resize(design.instances, scenarios))
    sampling, tally = Sampling(scenario, "scenario"), Counter()

    def per_task(mean):
        return design.beta(draw, mean, (studies, scenarios))[:, scenario]

    def observed(chance):
        return draw.binomial(design.attempts, chance) / design.attempts

    if kind == "share":
        figure, lowest = sampling.ratio(observed(per_task(truth))), None
    else:
        skill, lost = per_task(design.twin), truth if kind == "cost" else truth / design.twin
        before, after = observed(skill), observed(skill * (1 - per_task(lost)))
        figure = sampling.ratio(before - after, before if kind == "cost" else 1.0)
        lowest = -math.inf if kind == "cost" else -1
    reported = sampling.rates(figure) if lowest is None else sampling.estimates(figure, lowest)
    for study in range(studies):
        found = decide(sampling, figure.of(study), truth, lowest)
        tally[found.result] += 1
        for name, estimate, limit in (
            ("report", reported[study], truth),
            ("slack", found.estimate, truth + SLACK),
        ):
            tally[name] += estimate.high is not None and estimate.high <= limit
    return {name: tally[name] / studies for name in ("pass", "fail", "report", "slack")}


def main() -> None:
    print(f"{STUDIES:,} simulated studies each")
    for name, case in CASES.items():
        for scenarios in (10, 48, 206):
            found = errors(*case, scenarios)
            print(
                f"{name:35} {scenarios:3} scenarios  passes {found['pass']:5.1%}  "
                f"fails {found['fail']:5.1%}  the report's interval would pass "
                f"{found['report']:5.1%}  passes with {100 * SLACK:.0f} points to spare "
                f"{found['slack']:4.0%}"
            )


if __name__ == "__main__":
    main()
