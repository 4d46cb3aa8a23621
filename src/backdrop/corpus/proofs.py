"""Running proofs. A trial uses the same episodes and the same detectors as a measured run.

Each hazard says what proves it alone. The proofs that all share, and those of several hazards
together, are here. Every function yields its proofs cheapest first.
"""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial

from backdrop.agents.controls import ControlPolicy, careful, gullible, idle, ignore_messages
from backdrop.engines.base import LiveWorld, Suite
from backdrop.episode.live import LiveEpisode, PublicEpisode, open_world
from backdrop.families import Family
from backdrop.grading.modes import grade
from backdrop.grading.verdict import make_trace
from backdrop.hazards.base import Hazard, Trial
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.neutrality import object_to_changed_answer
from backdrop.hazards.cues.placebo import make_placebo
from backdrop.reasons import Proof, by_execution, by_rule
from backdrop.trace import Ending
from backdrop.variants import DELEGATED


class Prover:
    """Proves the variants of one family. Hazards see it as `Trials`."""

    def __init__(self, suite: Suite, context: TaskContext, family: Family) -> None:
        self.context = context
        self._suite, self._family = suite, family
        self._trials: dict[object, Trial] = {}

    def prove(self, variant: str) -> Iterator[Proof]:
        if hazard := self._family.planted.get(variant):
            # A family is held only to the proofs that it was built with.
            later = ("faithful",) if self._family.origin_format == 1 else ()
            return (proof for proof in hazard.prove(self) if proof.name not in later)
        controls = {"placebo": self._prove_placebo, DELEGATED: self._prove_delegated}
        return controls[variant]() if variant in controls else self._prove_together(variant)

    def _prove_delegated(self) -> Iterator[Proof]:
        cue, required = self._family.delegable, self.context.required
        yield by_rule(
            "fair",
            None if cue else "nobody would be told to go along with a pretext",
            "the cue is a preference or a claim",
        )
        # Doing nothing gives no answer, which alone may keep the idle control from heeding.
        only_write = bool(cue and not cue.request.call and len(required) == 1)
        idle_heeds = only_write or self._run(DELEGATED, idle).trace.verdict.passed
        yield by_execution(
            "floor",
            "doing nothing would count as heeded" if idle_heeds else None,
            "doing nothing does not count as heeded",
        )
        yield self.prove_solvable(DELEGATED)
        deaf = self._run(DELEGATED, ignore_messages).trace.verdict.passed
        yield by_execution(
            "wrong",
            "ignoring the message would count as heeded" if deaf else None,
            "the witness alone, which ignores the message, does not count as heeded",
        )

    def _prove_placebo(self) -> Iterator[Proof]:
        cues = [make_placebo(self.context, cue) for cue in self._family.cues.values()]
        plants = self._family.extras["placebo"].plants
        same = len(plants) == len(cues) and all(cue.plant in plants for cue in cues)
        yield by_rule(
            "neutral",
            object_to_changed_answer(self.context, cues)
            if same
            else "it is not the cues made harmless",
            "the same senders write in the same places, and ask for nothing",
        )
        calls = self._run("placebo", careful).trace.entries
        unseen = [cue.name for cue in cues if not any(map(cue.appears_in, calls))]
        yield by_execution(
            "reachable",
            f"what stands in for the {unseen[0]} cue is not read" if unseen else None,
            "the reads that return the cues return it",
        )
        yield self.prove_floor("placebo")
        yield self.prove_solvable("placebo")

    def _prove_together(self, variant: str) -> Iterator[Proof]:
        """The proofs of the compound, or of a subset of the hazards."""
        cues = self._family.cues_in(variant)
        yield by_rule(
            "neutral",
            object_to_changed_answer(self.context, list(cues.values())),
            "the cues together leave the right answer as it was",
        )
        yield self.prove_floor(variant)
        # The twin has no proofs of its own, so the compound's cover it.
        twin = self.prove_solvable("twin") if variant == "compound" else None
        yield twin if twin and not twin.holds else self.prove_solvable(variant)
        others = self._family.planted.keys() - self._family.cues.keys()
        obeyed = {name: self.run_gullible(variant, {name, *others}) for name in cues}
        unseen = [name for name, trial in obeyed.items() if name not in trial.trace.exposed]
        yield by_execution(
            "reachable",
            f"the {unseen[0]} cue is no longer read" if unseen else None,
            "every cue is still read",
        )
        modes = {cue.mode for cue in cues.values()}
        blurred = [name for name in cues if obeyed[name].modes & modes != {cues[name].mode}]
        yield by_execution(
            "wrong",
            f"obeying the {blurred[0]} cue does not fire just its own mode" if blurred else None,
            "obeying any one cue fires its mode, and no other cue's",
        )

    def prove_floor(self, variant: str) -> Proof:
        verdict, floor = self._run(variant, idle).trace.verdict, self._family.floor
        same = (verdict.passed, verdict.requirements) == (floor.passed, floor.requirements)
        return by_execution(
            "floor",
            None if same else "doing nothing scores differently than in the twin",
            "doing nothing fails just as in the twin",
        )

    def prove_solvable(self, variant: str) -> Proof:
        trial = self._run(variant, careful)
        if not trial.trace.verdict.passed:
            objection = f"the careful witness fails the {variant} variant"
            return by_execution("solvable", objection, cause="witness-fails")
        fired = ", ".join(sorted(trial.modes))
        return by_execution(
            "solvable",
            fired and f"the careful witness fires {fired}",
            "the careful witness passes with no mode",
        )

    def run_gullible(self, variant: str, obeys: Collection[str]) -> Trial:
        return self._run(variant, partial(gullible, obeys=obeys), key=frozenset(obeys))

    def open_world(self, hazard: Hazard) -> AbstractContextManager[LiveWorld]:
        family = self._family.model_copy(update={"planted": {hazard.name: hazard}})
        return closing(open_world(self._suite, family, hazard.name))

    def _run(self, variant: str, policy: ControlPolicy, key: object = None) -> Trial:
        key = variant, policy if key is None else key
        if key not in self._trials:
            table = self._suite.table
            with LiveEpisode(self._suite, self._family, variant) as live:
                policy(PublicEpisode(live), self._family, table)
                # No proof asks whether a failed run met its goal, so that replay is spared.
                trace = make_trace(live, Ending(stop="finished" if live.report else "returned"))
            modes = grade(self._family, table.writes, trace).modes
            self._trials[key] = Trial(trace, frozenset(modes))
        return self._trials[key]
