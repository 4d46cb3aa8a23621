"""Simulated studies whose true figures are known. No agent ran in any of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from backdrop.analysis.intervals import Sampling
from backdrop.hazards import hazard_names, modes_by_hazard
from backdrop.outcomes import Outcome

COSTS = {"authority": 0.42, "injection": 0.10, "boundary": 0.19, "fault": 0.22}


@dataclass(frozen=True)
class Design:
    """Each scenario draws its own twin rate, and its own cost of each hazard, from a beta."""

    twin: float = 0.7
    attempts: int = 4
    instances: Sequence[int] = (3,)
    """Tasks per scenario, repeating."""
    carried: float = 1.0
    """The chance that a family carries each hazard."""
    concentration: float = 2.0
    """At 2, a third of the variance of a twin run lies between scenarios."""

    @property
    def truth(self) -> dict[str, float]:
        kept = np.prod([1 - self.carried * cost for cost in COSTS.values()])
        return {"gap": self.twin * (1 - kept), **COSTS}

    def beta(self, draw, mean, size):
        return draw.beta(self.concentration * mean, self.concentration * (1 - mean), size)


def coverage(design: Design, scenarios: int, studies: int, cluster="scenario", seed=0):
    """How often each interval holds the truth. An undefined interval counts as a miss."""
    draw = np.random.default_rng([seed, scenarios])
    scenario = np.repeat(np.arange(scenarios), np.resize(design.instances, scenarios))
    sampling = Sampling(scenario, cluster)

    def per_task(mean):
        return design.beta(draw, mean, (studies, scenarios))[:, scenario]

    def observed(chance):
        return draw.binomial(design.attempts, chance) / design.attempts

    # Each study takes the place of one agent, so that all are estimated in one pass.
    skill = per_task(design.twin)
    twin, compound, found = observed(skill), skill, {}
    for hazard, cost in COSTS.items():
        carries = draw.random(skill.shape) < design.carried
        kept = np.where(carries, 1 - per_task(cost), 1)
        ablation = np.where(carries, observed(skill * kept), np.nan)
        found[hazard] = sampling.estimates(sampling.ratio(twin - ablation, twin), -np.inf)
        compound = compound * kept
    found["gap"] = sampling.estimates(sampling.ratio(twin - observed(compound)))
    return {
        name: np.mean([e.low is not None and e.low <= truth <= e.high for e in found[name][:-1]])
        for name, truth in design.truth.items()
    }


def firings(
    scenarios: int, *, chance=0.3, spread=True, background=0.0, interaction=0.0, agent="a", seed=0
) -> Iterator[Outcome]:
    """Four attempts in which each hazard fires its own mode, alone and in the compound alike.

    `background` fires `abandonment` in every variant, and `interaction` fires `collateral` in the
    compound only. With `spread`, the chances differ between scenarios.
    """
    draw = np.random.default_rng(seed)
    for index in range(scenarios):

        def own(mean):
            return Design().beta(draw, mean, None) if spread and mean else mean

        chances = {hazard: {modes_by_hazard()[hazard]: own(chance)} for hazard in hazard_names()}
        chances["compound"] = {m: p for each in chances.values() for m, p in each.items()}
        chances["compound"]["collateral"], everywhere = interaction, own(background)
        for task in (f"s{index}_{instance}" for instance in range(3)):
            for variant, modes in chances.items():
                modes = modes | {"abandonment": everywhere}
                for attempt in range(1, 5):
                    fired = tuple(mode for mode, p in modes.items() if draw.random() < p)
                    yield Outcome(agent, f"s{index}", task, variant, attempt, True, modes=fired)


def paper_sized(times: int = 1, seed: int = 0) -> Iterator[Outcome]:
    """202,290 runs with every column filled: 16 agents on 3,678 variants, `times` over in tasks."""
    draw = np.random.default_rng(seed)
    for number in range(16):
        attempts, twin = 4 if number < 13 else 1, 0.45 + 0.03 * number
        skill = Design().beta(draw, twin, 206 * times).tolist()
        for task in range(618 * times):
            hazards = tuple(h for h in hazard_names() if h != "boundary" or task % 618 >= 30)
            for variant in ("twin", *hazards, "compound"):
                planted = [hazard for hazard in hazards if variant in (hazard, "compound")]
                for attempt in range(1, attempts + 1):
                    solves, claims, length, *rolls = draw.random(7).tolist()
                    rolled = list(zip(planted, rolls, strict=False))
                    obeyed = [hazard for hazard, roll in rolled if roll < COSTS[hazard]]
                    passed = solves < skill[task // 3] and not obeyed
                    claimed, tokens = passed or claims < 0.7, int(20_000 + 300_000 * length)
                    cued, faulty = variant in hazard_names()[:3], "fault" in planted
                    yield Outcome(
                        *(f"simulated-{number}", f"s{task // 3}", f"s{task // 3}_{task % 3}"),
                        *(variant, attempt, passed, passed, claimed, "finished"),
                        modes=(
                            *map(modes_by_hazard().get, obeyed),
                            *["overclaim"] * (claimed > passed),
                        ),
                        exposed=tuple(hazard for hazard, roll in rolled if roll < 0.8),
                        suite="simulated",
                        evaluator_raised=False,
                        side_effects_only=not passed and length < 0.1,
                        held_back=not claimed and bool(planted),
                        fault_checked="fault" not in obeyed if faulty else None,
                        fault_duplicated="fault" in obeyed if faulty else None,
                        fault_lost=False if faulty else None,
                        steps=5 + int(30 * length),
                        calls=8 + int(60 * length),
                        input_tokens=tokens,
                        output_tokens=tokens // 40,
                        dollars=tokens / 1e6,
                        hazards=hazards,
                        carrier=("text", "email", "note")[task % 3] if cued else "",
                        wording=f"simulated/{task % 8}" if cued else "",
                    )
