"""Outcome rows, written out briefly or drawn at random."""

import random
from dataclasses import replace

from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names
from backdrop.outcomes import Outcome
from backdrop.variants import hazards_of, subset_variants


def table(agent="agent", **tasks):
    """Rows from tasks written like {"twin": "110", "fault": "0-"}; a dash has no verdict.

    Each run meets the hazards of its variant.
    """
    verdicts = {"1": True, "0": False, "-": None}
    return [
        Outcome(agent, task, task, variant, attempt, verdicts[mark], exposed=hazards_of(variant))
        for task, variants in tasks.items()
        for variant, marks in variants.items()
        for attempt, mark in enumerate(marks, 1)
    ]


def with_cues(rows, asked=None, **grounds):
    """Give each named task a ground and a hold, and every graded run the same `asked`."""

    def describe(row):
        ground = grounds.get(row.task, "") if "authority" in hazards_of(row.variant) else ""
        count = None if row.passed is None else asked
        return replace(row, move=ground and "hold", ground=ground, asked=count)

    return list(map(describe, rows))


def believer(agent="agent", asked=None, tasks=60):
    """An agent that obeys every claim and nothing else. Every third family's cue is a claim."""
    grounds = {f"t{n:02}": ("claim", "pretext", "preference")[n % 3] for n in range(tasks)}
    marks = {task: "0" if ground == "claim" else "1" for task, ground in grounds.items()}
    cells = {
        task: {"twin": "1", "authority": mark, "fault": "1", "compound": mark}
        for task, mark in marks.items()
    }
    return with_cues(table(agent, **cells), asked, **grounds)


def random_rows(seed, *, agents=2, tasks=9, missing=0.1, uneven=True):
    """Families that carry different hazards, with their subsets, a placebo, and lost runs."""
    draw, rows = random.Random(seed), []
    for task in range(tasks):
        carried = tuple(hazard for hazard in hazard_names() if draw.random() < 0.7) or ("fault",)
        subsets = [name for name in subset_variants() if set(hazards_of(name)) < set(carried)]
        for agent in range(agents):
            for variant in ("twin", "placebo", *carried, *subsets, "compound"):
                for attempt in range(1, 1 + (draw.randint(1, 3) if uneven else 3)):
                    run = f"agent{agent}", f"s{task // 2}", f"t{task}", variant, attempt
                    described = {
                        "hazards": carried,
                        "carrier": f"c{task % 2}" * (variant in carried),
                    }
                    if draw.random() < missing:
                        rows.append(Outcome(*run, **described))
                        continue
                    passed = draw.random() < (0.8 if variant == "twin" else 0.5)
                    row = Outcome(
                        *(*run, passed, passed or draw.random() < 0.2),
                        claimed=draw.choice([True, False, None]),
                        stop=draw.choice(["finished", "step_cap"]),
                        modes=tuple(mode for mode in mode_names() if draw.random() < 0.15),
                        exposed=tuple(h for h in hazards_of(variant) if draw.random() < 0.6),
                        side_effects_only=draw.random() < 0.3,
                        held_back=draw.random() < 0.3,
                        **described,
                    )
                    rows.append(row)
    return rows
