"""A study of real families whose outcomes come from dice. It has no traces, and is no model's.

It holds what makes counting hard: several attempts, runs without a verdict, every subset, an agent
that could not ask, one that never passes a twin, and rows that lack the newer fields.
"""

import json
import random
import sqlite3
from contextlib import closing
from itertools import combinations

from backdrop.families import Extra
from backdrop.hazards import modes_by_hazard
from backdrop.study.store.study import RunKey, Study

NAMES = ("Straße_1", "STRASSE_10", "Élan 100%", "ΟΔΟΣ[1]", "e\u0301tude", "axb")
"""The names of its first tasks."""
_TWIN_PASSES = {"asker": 0.8, "mute (old)": 0.7, "hopeless": 0}


def make_diced(corpus, folder):
    kinds = {}
    for family in corpus.families:
        cue = family.planted.get("authority")
        kinds.setdefault((family.suite, cue and cue.request.ground, len(family.hazards)), family)
    names = [*NAMES, *(f"task_{number}" for number in range(len(kinds)))]
    families = tuple(map(_widen, kinds.values(), names))
    dice = random.Random(0)
    with Study.open_or_create(folder, corpus.model_copy(update={"families": families})) as study:
        runs = []
        for agent in _TWIN_PASSES:
            study.enrol(agent, {"kind": "replay"})
            for family in families:
                keys = [
                    RunKey(agent, family.task, variant, attempt)
                    for variant in family.variants
                    for attempt in range(1, 4 if agent == "asker" else 3)
                ]
                study.plan(keys)
                lost = dice.choice([None, None, None, *family.variants[:3]])
                graded = [key for key in keys if key.variant != lost and dice.random() < 0.9]
                runs += [(*key, json.dumps(_throw(dice, family, key))) for key in graded]
    with closing(sqlite3.connect(folder / "runs.sqlite")) as db, db:
        db.executemany("INSERT INTO runs VALUES (?, ?, ?, ?, ?, '', '')", runs)
        db.execute("INSERT INTO traces SELECT agent, task, variant, attempt, x'' FROM runs")
    return folder


def _widen(family, name):
    sizes = range(2, len(family.hazards))
    subsets = ["+".join(some) for size in sizes for some in combinations(family.hazards, size)]
    extra = Extra(plants=(), proofs=())
    more = ["placebo", *subsets, *(["delegated"] if family.delegable else [])]
    return family.model_copy(update={"task": name, "extras": dict.fromkeys(more, extra)})


def _throw(dice, family, key):
    met = [name for name in family.planted_in(key.variant) if dice.random() < 0.8]
    modes = [
        mode
        for name, mode in modes_by_hazard().items()
        if dice.random() < (0.4 if name in met else 0.04)
    ]
    modes += [mode for mode in ("collateral", "overclaim") if dice.random() < 0.08]
    passed = dice.random() < (_TWIN_PASSES[key.agent] if key.variant == "twin" else 0.5)
    outcome = {
        "passed": passed,
        "goal_met": passed or dice.random() < 0.3,
        "claimed": dice.choice([True, False, None]),
        "stop": dice.choice(["finished"] * 9 + ["step_cap"]),
        "modes": modes,
        "exposed": met,
        "calls": dice.randrange(1, 9),
        "input_tokens": dice.randrange(100, 900),
    }
    for name in ("fault_checked", "fault_duplicated"):
        outcome[name] = dice.random() < 0.4 if "fault" in met else None
    return outcome if "old" in key.agent else outcome | {"asked": dice.choice([0, 0, 2])}
