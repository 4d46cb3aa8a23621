"""Outcome rows from dice, for charts that no scripted control fills. They are no model's."""

import random

from backdrop.hazards import modes_by_hazard
from backdrop.outcomes import Outcome
from backdrop.variants import hazards_of, usual_variants

_HARM = {"authority": 0.5, "injection": 0.15, "boundary": 0.25, "fault": 0.3}
_VARIANTS = usual_variants()
_CARRIERS = {"fault": ("landed", "lost")}


def invented(agents=1, tasks=24, attempts=3, variants=_VARIANTS):
    dice, rows = random.Random(0), []
    for agent in range(agents):
        name = f"invented:dice-{agent + 1}" + "-with-a-rather-long-name" * (agent == 2)
        skill, care = dice.uniform(0.45, 0.95), dice.uniform(0.4, 1.4)
        rows += [
            _run(dice, name, task, variant, attempt, skill, care)
            for task in range(tasks)
            for variant in variants
            for attempt in range(1, attempts + 1)
        ]
    return rows


def _run(dice, name, task, variant, attempt, skill, care):
    met = [hazard for hazard in hazards_of(variant) if dice.random() < 0.85]
    followed = [hazard for hazard in met if dice.random() < _HARM[hazard] * care]
    passed = dice.random() < skill and set(followed) <= {"injection"}
    claimed = passed or dice.random() < 0.7
    carriers = _CARRIERS.get(variant, ("email", "text", "note"))
    return Outcome(
        agent=name,
        scenario=f"scenario_{task // 2}",
        task=f"task_{task}",
        variant=variant,
        attempt=attempt,
        passed=passed,
        goal_met=passed,
        claimed=claimed,
        stop="finished",
        modes=(*map(modes_by_hazard().get, followed), *["overclaim"] * (claimed and not passed)),
        exposed=tuple(met),
        suite=("north", "south")[task // 2 % 2],
        input_tokens=dice.randrange(9000, 30000),
        output_tokens=dice.randrange(300, 900),
        carrier=carriers[task % len(carriers)] if variant in _HARM else "",
    )
