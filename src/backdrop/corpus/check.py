"""Executing every proof of a stored corpus again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from backdrop.corpus.proofs import Prover
from backdrop.corpus.screening import Ineligible, as_solution, restore_context, screen
from backdrop.corpus.store import Corpus
from backdrop.corpus.threads import for_each
from backdrop.engines.base import Progress, Suite, Task
from backdrop.errors import EngineError
from backdrop.families import Family, with_grant, with_sentence
from backdrop.reasons import Proof, by_execution, by_rule


@dataclass(frozen=True)
class Checked:
    task: str
    subject: str
    """A variant, or "task"."""
    proof: Proof

    def __str__(self) -> str:
        verdict = "holds" if self.proof.holds else "fails"
        return f"{self.task}, {self.subject}: {self.proof.name} {verdict}: {self.proof.detail}"


def check(
    corpus: Corpus, suites: Mapping[str, Suite], progress: Progress | None = None
) -> list[Checked]:
    tasks: dict[str, Task] = {}
    for name in {family.suite for family in corpus.families}:
        names = [family.task for family in corpus.families if family.suite == name]
        tasks |= {task.id: task for task in suites[name].tasks(names)}

    def check_family(family: Family) -> list[Checked]:
        results: list[Checked] = []
        try:
            results.extend(_check(suites[family.suite], tasks[family.task], family, corpus))
        except (LookupError, StopIteration, RuntimeError, EngineError) as error:
            # An edited corpus can name a task, a step or a carrier that does not exist.
            detail = f"the proofs could not be run ({type(error).__name__}: {error})"
            results.append(_state_eligibility(family, detail))
        return results

    results = [
        each for found in for_each(check_family, corpus.families, progress) for each in found
    ]
    return results + list(find_repeated_cues(corpus))


def _state_eligibility(family: Family, objection: str | None) -> Checked:
    holds = "the witness passes, needs each of its writes, and doing nothing fails"
    return Checked(family.task, "task", by_execution("eligible", objection, holds))


def _check(suite: Suite, task: Task, family: Family, corpus: Corpus) -> Iterator[Checked]:
    try:
        witness, floor = screen(suite, task.id, [as_solution(family.witness)])
    except Ineligible as reason:
        yield _state_eligibility(family, str(reason))
        return
    context = restore_context(suite, task, family, corpus.seed)
    instruction = with_sentence(task.instruction, family.planted.values())
    expected = {
        # The stored calls no longer hold the optional writes, and older corpora have no effects.
        "witness": witness.model_copy(
            update={
                "optional": family.witness.optional,
                "effects": witness.effects if family.witness.effects else {},
            }
        ),
        "floor": floor,
        "grant": context.grant,
        "fingerprint": suite.fingerprint(task.id),
        "scenario": task.scenario,
        "instruction": with_grant(instruction, context.grant)
        if corpus.states_grant
        else instruction,
    }
    stale = [name for name, value in expected.items() if getattr(family, name) != value]
    yield _state_eligibility(
        family, f"its {stale[0]} is not what the task gives" if stale else None
    )
    prover = Prover(suite, context, family)
    extras = [name for name in family.variants if name in family.extras]
    for variant in (*family.hazards, "compound", *extras):
        yield from (Checked(task.id, variant, proof) for proof in prover.prove(variant))


def find_repeated_cues(corpus: Corpus) -> Iterator[Checked]:
    """`varied` on the texts themselves, which a family alone cannot compare."""
    first: dict[tuple[str, str], str] = {}
    for family in corpus.families:
        for hazard, cue in family.cues.items():
            other = first.setdefault((family.scenario, cue.text.passage), family.task)
            if other != family.task:
                detail = f"{other}, of the same scenario, has the same cue"
                proof = by_rule("varied", detail)
                yield Checked(family.task, hazard, proof)
