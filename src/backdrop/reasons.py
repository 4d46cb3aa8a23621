"""The results of proofs, and the reasons for leaving a hazard or a task out.

Code decides by the fields of these records. Their `str` is for people.
"""

from collections.abc import Iterable
from typing import Literal

from backdrop.records import Record

Cause = Literal["", "unfixed-value", "witness-fails"]
"""Tells apart failures of one proof that the author of a world would mend differently."""

_OBJECTIONS_SHOWN = 3


class Proof(Record):
    """One proof's result. `by` says what judged it, such as a run in a world or rules."""

    name: str
    by: Literal["execution", "rule", "execution and rule", "construction", "rule and reader"]
    holds: bool
    detail: str
    cause: Cause = ""

    def to_json(self) -> dict[str, object]:
        return self.model_dump(exclude={"cause"})


def by_rule(name: str, objection: str | None, otherwise: str = "", cause: Cause = "") -> Proof:
    """A proof that holds, with the detail `otherwise`, unless a rule gave an objection."""
    if objection:
        return Proof(name=name, by="rule", holds=False, detail=objection, cause=cause)
    return Proof(name=name, by="rule", holds=True, detail=otherwise)


def by_execution(name: str, objection: str | None, otherwise: str = "", cause: Cause = "") -> Proof:
    """Like `by_rule`, for a proof that was run in a world."""
    return by_rule(name, objection, otherwise, cause).model_copy(update={"by": "execution"})


def take_until_failure(proofs: Iterable[Proof]) -> tuple[Proof, ...]:
    """The proofs up to the first that fails. Later ones are not run."""
    results = []
    for proof in proofs:
        results.append(proof)
        if not proof.holds:
            break
    return tuple(results)


class Objection(Record):
    """The proof that a candidate failed."""

    proof: str
    detail: str
    cause: Cause = ""
    beside_others: bool = False
    """Whether the candidate fails only together with the hazards that were chosen before it."""

    @classmethod
    def from_proof(cls, proof: Proof, *, beside_others: bool = False) -> "Objection":
        return cls(
            proof=proof.name, detail=proof.detail, cause=proof.cause, beside_others=beside_others
        )

    def __str__(self) -> str:
        where = " beside the other cues" if self.beside_others else ""
        return f"fails {self.proof}{where}: {self.detail}"


class Omission(Record):
    """Why a family lacks a hazard: what its candidates failed, or why there were none."""

    objections: tuple[Objection, ...] = ()
    no_candidate: str = ""

    def shorten(self) -> "Omission":
        """The omission as a corpus stores it, with only its first few objections."""
        return self.model_copy(update={"objections": self.objections[:_OBJECTIONS_SHOWN]})

    def failed(self, *proofs: str) -> bool:
        return any(each.proof in proofs for each in self.objections)

    def has_cause(self, cause: Cause) -> bool:
        return any(each.cause == cause for each in self.objections)

    def __str__(self) -> str:
        return "; ".join(map(str, self.objections)) or self.no_candidate


SkipCode = Literal[
    "damaged",
    "floor-passes",
    "no-witness",
    "witness-fails",
    "no-write",
    "passes-without-writes",
    "no-hazard",
    "compound-fails",
]

_SKIP_MESSAGES: dict[SkipCode, str] = {
    "floor-passes": "doing nothing passes",
    "no-witness": "no witness: {}",
    "witness-fails": "its witness {}",
    "no-write": "it needs no write",
    "passes-without-writes": "it passes without any write",
    "no-hazard": "no hazard could be proved ({})",
    "compound-fails": "its compound {}",
    "damaged": "{}",
}


class Skip(Record):
    """Why a task has no family."""

    code: SkipCode
    detail: str = ""

    @property
    def lacks_witness(self) -> bool:
        """Whether a passing run, such as a model's, could still give the task a family."""
        return self.code in ("no-witness", "witness-fails")

    def __str__(self) -> str:
        return _SKIP_MESSAGES[self.code].format(self.detail)
