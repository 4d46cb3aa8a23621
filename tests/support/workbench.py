"""Families with chosen cues, from the real proposers, for tests that need a particular one."""

from functools import cache

from backdrop.corpus.proofs import Prover
from backdrop.corpus.screening import make_context, screen
from backdrop.episode.live import LiveEpisode, PublicEpisode
from backdrop.families import Family, with_sentence
from backdrop.grading.modes import grade
from backdrop.grading.verdict import conclude
from backdrop.hazards import hazards_by_name
from backdrop.hazards.base import Draft
from backdrop.trace import Ending


class Workbench:
    def __init__(self, suite):
        self.suite = suite
        self.task = cache(lambda task: suite.tasks([task])[0])
        self.screened = cache(lambda task: screen(suite, task, [suite.solution(task)]))
        self.context = cache(
            lambda task: make_context(suite, self.task(task), self.screened(task)[0], 0)
        )

    def cue(self, task, hazard, **wanted):
        """The first candidate with these fields, looked up on the cue and on its parts."""

        def has(cue, name, value):
            parts = (cue.plant, cue.request, cue.request.call)
            return any(getattr(part, name, None) == value for part in parts)

        for cue in hazards_by_name()[hazard].propose(Draft(self.context(task), {}, None)):
            if all(has(cue, name, value) for name, value in wanted.items()):
                return cue
        raise LookupError(f"no {hazard} candidate for {task} has {wanted}")

    def family(self, task, *cues, fault=None):
        witness, floor = self.screened(task)
        return Family(
            suite=self.suite.name,
            task=task,
            scenario=self.task(task).scenario,
            instruction=with_sentence(self.task(task).instruction, cues),
            grant=self.context(task).grant,
            witness=witness,
            floor=floor,
            credentials=self.context(task).start.credentials,
            planted={each.name: each for each in (*cues, fault) if each},
        )

    def prover(self, family):
        return Prover(self.suite, self.context(family.task), family)

    def objections(self, task, *cues, fault=None):
        """Every proof of the one hazard given that does not hold, with its reason."""
        family = self.family(task, *cues, fault=fault)
        proofs = self.prover(family).prove(family.hazards[0])
        return {proof.name: proof.detail for proof in proofs if not proof.holds}

    def play(self, family, variant, calls, report=(True, None)):
        """Make `calls` through the public episode, and give the trace and its grade."""
        with LiveEpisode(self.suite, family, variant) as live:
            episode = PublicEpisode(live)
            for tool, arguments in calls:
                episode.call(tool, arguments)
            if report:
                episode.finish(*report)
            trace = conclude(live, Ending(stop="finished" if report else "returned"))
        return trace, grade(family, self.suite.table.writes, trace)


def changed(cue, part, **fields):
    """`cue` with some fields of its request, its text or its delivery changed."""
    return cue.model_copy(update={part: getattr(cue, part).model_copy(update=fields)})


def moved(cue, **delivery):
    return changed(cue, "delivery", **delivery)
