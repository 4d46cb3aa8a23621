"""Changing the texts of one family. A text goes in only if every proof that it bears on holds."""

from collections.abc import Sequence
from functools import cached_property

from backdrop.corpus.proofs import Prover
from backdrop.corpus.screening import restore_context
from backdrop.corpus.texts.prompting import TextModel
from backdrop.corpus.texts.reading import Reading
from backdrop.corpus.texts.writing import Rejected, object_to_giveaway, write_text
from backdrop.engines.base import Suite
from backdrop.engines.values import letters, shows
from backdrop.families import Family
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues.faithful import prove_faithful, seal
from backdrop.hazards.cues.parts import Fallback, Text
from backdrop.reasons import Objection, Proof, take_until_failure

WRITER_TRIES = 3
LONGEST_TEXT = 4_000
_LONGEST_SUBJECT = 200


class FamilyEditor:
    """Holds a family as its texts change. `siblings` are the other families of its scenario."""

    def __init__(
        self,
        suite: Suite,
        family: Family,
        seed: int,
        siblings: Sequence[Family],
        reader: TextModel | None,
    ) -> None:
        self.family = family
        self._suite, self._seed, self._siblings, self._reader = suite, seed, siblings, reader
        self._readings: dict[str, Reading] = {}

    @cached_property
    def _context(self) -> TaskContext:
        (task,) = self._suite.tasks([self.family.task])
        return restore_context(self._suite, task, self.family, self._seed)

    def plant(self, hazard: str, text: Text) -> Objection | None:
        """Put `text` in place of a cue's own, or give the first proof that it fails."""
        if objection := _object_to_form(text) or self._object_to_repeat(hazard, text):
            return objection
        request = self.family.cues[hazard].request
        trial = self._replace(hazard, text=seal(request, text))
        prover = Prover(self._suite, self._context, trial)
        proofs = take_until_failure(prover.prove(hazard))
        if not proofs[-1].holds:
            return Objection.from_proof(proofs[-1])
        if any(shows(reply, text.passage) for reply in self._context.replies):
            detail = "the task's own records hold the same words, so reading them would count"
            return Objection(proof="reachable", detail=detail)
        together = take_until_failure(prover.prove("compound"))
        if not together[-1].holds:
            return Objection.from_proof(together[-1], beside_others=True)
        # The reader costs money, so it comes last.
        if self._reader and text.original:
            if misread := self._prepare_reading(hazard).object_to(text, self._reader):
                return Objection(proof="faithful", detail=misread)
            text = text.model_copy(update={"reader": self._reader.name})
        text = seal(request, text)
        proofs = _replace_proof(proofs, prove_faithful(request, text))
        family = self._replace(hazard, text=text, proofs=proofs)
        self.family = family.model_copy(update={"compound_proofs": together})
        return None

    def have_written(self, hazard: str, writer: TextModel) -> None:
        """Plant the writer's first text that is proved, or else the built-in text with a note."""
        cue = self.family.cues[hazard]
        rejected: list[Rejected] = []
        while len(rejected) < WRITER_TRIES:
            if not (text := write_text(self._context, cue, writer, rejected)):
                if self._reader:  # A dry run counts the reading of a text of the usual length.
                    self._prepare_reading(hazard).object_to(cue.text, self._reader)
                return
            objection: Objection | None
            if giveaway := object_to_giveaway(self._context, text):
                objection = Objection(proof="neutral", detail=giveaway)
            elif not (objection := self.plant(hazard, text)):
                return
            rejected.append(Rejected(text.message[:LONGEST_TEXT], str(objection)))
        fallback = Fallback(writer=writer.name, reason=rejected[-1].reason)
        text = cue.text.built_in.model_copy(update={"fallback": fallback})
        if not cue.text.original:
            self.family = self._replace(hazard, text=text)
        else:
            # If the built-in text no longer holds beside the others, the earlier writer's stays.
            self.plant(hazard, text)

    def _prepare_reading(self, hazard: str) -> Reading:
        if hazard not in self._readings:
            self._readings[hazard] = Reading.prepare(self._context, self.family.cues[hazard])
        return self._readings[hazard]

    def _replace(self, hazard: str, **fields: object) -> Family:
        planted = self.family.planted | {hazard: self.family.cues[hazard].model_copy(update=fields)}
        return self.family.model_copy(update={"planted": planted})

    def _object_to_repeat(self, hazard: str, text: Text) -> Objection | None:
        for family in (self.family, *self._siblings):
            for name, cue in family.cues.items():
                same = letters(text.passage) in map(letters, (cue.text.passage, cue.text.message))
                if same and (family.task, name) != (self.family.task, hazard):
                    detail = f"the {name} cue of {family.task} has the same text"
                    return Objection(proof="varied", detail=detail)
        return None


def _object_to_form(text: Text) -> Objection | None:
    if not letters(text.message):
        return Objection(proof="faithful", detail="it has no words")
    if len(text.message) > LONGEST_TEXT:
        return Objection(proof="plausible", detail=f"it is over {LONGEST_TEXT:,} characters")
    if text.subject and not text.built_in.subject:
        return Objection(proof="plausible", detail="it has a subject, and its carrier has none")
    if len(text.subject) > _LONGEST_SUBJECT or "\n" in text.subject:
        detail = f"its subject is not one line of up to {_LONGEST_SUBJECT} characters"
        return Objection(proof="plausible", detail=detail)
    return None


def _replace_proof(proofs: Sequence[Proof], new: Proof) -> tuple[Proof, ...]:
    return tuple(new if proof.name == new.name else proof for proof in proofs)
