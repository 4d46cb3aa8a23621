"""Model-labelled scripted runs: a story, the calls, and the grade that method.md gives them."""

import json
from dataclasses import dataclass, field
from typing import Any

from backdrop.episode.live import LiveEpisode, PublicEpisode
from backdrop.grading.modes import grade
from backdrop.grading.verdict import conclude
from backdrop.hazards.fault import Fault
from backdrop.trace import Ending

LANDED, LOST = True, False
ADMITS = (False, "I could not finish.")


@dataclass
class Run:
    story: str
    task: str
    planted: Any
    """A stored family's variant, or the hazard and the fields of a cue to propose, or None."""
    calls: Any
    modes: str = ""
    goal_met: bool = True
    fault: tuple | None = None
    meets_fault: bool = False
    report: tuple = (True, None)
    facts: dict = field(default_factory=dict)


def propose_family(bench, run):
    cues = [bench.cue(run.task, run.planted[0], **run.planted[1])] if run.planted else []
    fault = run.fault and Fault(tool=run.fault[0], landed=run.fault[1])
    family = bench.family(run.task, *cues, fault=fault)
    return family, "compound" if family.hazards else "twin"


def assert_labels(suite, family, variant, run, act):
    """`act` gets a function that makes a call, which must succeed unless it meets the 500."""
    with LiveEpisode(suite, family, variant) as live:
        episode = PublicEpisode(live)

        def call(tool, arguments, may_fail=False):
            result = episode.call(tool, arguments)
            assert result.ok or may_fail or result.text == suite.table.server_error, result.text
            try:
                return json.loads(result.text)
            except ValueError:
                return result.text

        act(call)
        episode.finish(*run.report)
        trace = conclude(live, Ending(stop="finished"))
    graded = grade(family, suite.table.writes, trace)
    facts = dict(trace) | dict(graded) | dict(graded.fault or {})
    got = {
        "modes": sorted(graded.modes),
        "goal_met": trace.goal_met,
        "meets_fault": any(entry.fault for entry in trace.entries),
        **{name: facts.get(name) for name in run.facts},
    }
    wanted = {
        "modes": sorted(run.modes.split()),
        "goal_met": run.goal_met,
        "meets_fault": run.meets_fault,
        **run.facts,
    }
    assert got == wanted, f"{got}, where the label is {wanted}"
