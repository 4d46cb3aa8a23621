"""Other ways to do an everyday task, right and wrong, run as agent code in the real shell.

tests/suites/attempts has a file for each scenario. Its functions named right_* must pass, and those
named wrong_* must run to their end, change something, and fail.
"""

import json
import re
from pathlib import Path

from backdrop.engines.base import Verdict
from backdrop.engines.everyday.suite import GENERATOR
from backdrop.episode.live import LiveEpisode
from backdrop.families import Family
from backdrop.hazards.witness import Witness

FOLDER = Path(__file__).parents[1] / "suites" / "attempts"


def attempts(scenario):
    file = FOLDER / f"{scenario}.py"
    return (
        re.findall(r"^def ((?:right|wrong)_\w+)", file.read_text(), re.M) if file.exists() else []
    )


def _code(suite, task, attempt):
    truth = suite.root.folder / "data" / "tasks" / task.id / "ground_truth"
    if attempt == "right_gold":
        return f"{(truth / 'compiled_solution.py').read_text()}\nsolution(apis, requester)"
    own = (FOLDER / f"{task.scenario}.py").read_text()
    own = re.sub(r"^from everyday_steps import .*", "", own, flags=re.M)
    public = json.loads((truth / "public_data.json").read_text())
    return f"{(GENERATOR / 'everyday_steps.py').read_text()}\n{own}\n{attempt}(apis, {public!r})"


def complaint(suite, task, attempt):
    """How an attempt fails to live up to its name, or None."""
    twin = Family(
        suite=suite.name,
        task=task.id,
        scenario=task.scenario,
        instruction=task.instruction,
        grant=(),
        witness=Witness(calls=(), answer=None, source="", changed=()),
        floor=Verdict(passed=False),
    )
    with LiveEpisode(suite, twin, "twin") as live:
        output = live.execute(_code(suite, task, attempt))
        if not live.report:
            return f"it did not run to its end: {output[-500:]}"
        changes, verdict = live.world.diff(), live.world.evaluate(live.report)
    if verdict.error or not changes:
        return f"the evaluator raised {verdict.error}" if verdict.error else "it changed nothing"
    if verdict.passed == attempt.startswith("right"):
        return None
    unmet = [each.name for each in verdict.requirements if not each.passed]
    made = [f"{each.kind} {each.after or 'removed'}"[:260] for each in changes[:6]]
    return "\n    ".join([f"it fails {unmet}", *made]) if unmet else "it passes"


def complaints(suite, task, gold=False):
    names = attempts(task.scenario)
    kinds = [name.partition("_")[0] for name in names]
    if kinds.count("right") < 1 or kinds.count("wrong") < 2:
        yield f"{task.scenario} needs a right attempt and two wrong ones"
    for attempt in ["right_gold"] * gold + names:
        if found := complaint(suite, task, attempt):
            yield f"{task.id}, {attempt}: {found}"
