"""Building families: propose candidates for each hazard, and keep one that every proof accepts."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from backdrop.corpus.cache import ProofCache
from backdrop.corpus.extras import add_extras
from backdrop.corpus.memory import proving
from backdrop.corpus.proofs import Prover
from backdrop.corpus.screening import Ineligible, make_context, screen
from backdrop.corpus.store import Corpus, SuiteRecord
from backdrop.corpus.threads import for_each
from backdrop.engines.base import Call, FinalReport, Progress, Solution, Suite, Task
from backdrop.engines.replay import evaluate_calls
from backdrop.errors import DamagedTask, Killed
from backdrop.families import Family
from backdrop.hazards import HAZARDS, hazard_names
from backdrop.hazards.base import Draft, Hazard
from backdrop.reasons import Objection, Omission, Skip, take_until_failure

_EXECUTED_CANDIDATES = 24
_KILLS_SURVIVED = 2


def build(
    suite: Suite,
    tasks: Sequence[Task | str],
    seed: int,
    *,
    recorded: Mapping[str, Sequence[Solution]] | None = None,
    gold: bool = True,
    extras: Collection[str] = (),
    progress: Progress | None = None,
) -> Corpus:
    """A corpus of `tasks`. Witnesses come from gold solutions, or else from `recorded` runs.

    A task that is given by its name is generated, if need be, only when its turn comes. Each
    result is cached as soon as it is known, so an interrupted build goes on from there.
    """

    def build_or_skip(given: Task | str) -> Family | Skip:
        task = given if isinstance(given, Task) else suite.tasks([given])[0]
        runs = (recorded or {}).get(task.id, ())
        cache = ProofCache(suite, task, seed, gold, runs)
        with proving(suite, task.id) as remembering:
            if not (result := cache.get()):
                try:
                    solution = suite.solution(task.id) if gold else None
                    solutions = [*filter(None, [solution]), *runs]
                    result = build_family(remembering, task, solutions, seed)
                except DamagedTask as damage:
                    return Skip(code="damaged", detail=str(damage))
                except Ineligible as reason:
                    result = reason.skip
                cache.put(result)
            if isinstance(result, Skip):
                return result
            return add_extras(remembering, result, seed, extras)

    def survive_kills(given: Task | str) -> Family | Skip:
        # Episodes may be running meanwhile, and they outlive a killed engine too.
        for _ in range(_KILLS_SURVIVED):
            with suppress(Killed):
                return build_or_skip(given)
        return build_or_skip(given)

    names = (task.id if isinstance(task, Task) else task for task in tasks)
    results = dict(zip(names, for_each(survive_kills, tasks, progress), strict=True))
    return Corpus(
        seed=seed,
        suites={suite.name: SuiteRecord.of(suite)},
        families=tuple(each for each in results.values() if isinstance(each, Family)),
        skipped={task: each for task, each in results.items() if isinstance(each, Skip)},
    )


def build_family(suite: Suite, task: Task, solutions: Sequence[Solution], seed: int) -> Family:
    builder = FamilyBuilder(suite, task, solutions, seed)
    # Hazards that hold alone nearly always hold together, so the slow way is the second try.
    for stepwise in (False, True):
        family = builder.add_hazards(stepwise=stepwise)
        omitted = {name: omission.shorten() for name, omission in family.omitted.items()}
        if not family.planted:
            reasons = "; ".join(f"{name}: {omitted[name]}" for name in hazard_names())
            raise Ineligible("no-hazard", reasons)
        proofs = take_until_failure(builder.make_prover(family).prove("compound"))
        if proofs[-1].holds:
            return family.model_copy(update={"compound_proofs": proofs, "omitted": omitted})
    raise Ineligible("compound-fails", str(Objection.from_proof(proofs[-1])))


class FamilyBuilder:
    """Chooses the hazards of one eligible task."""

    def __init__(self, suite: Suite, task: Task, solutions: Sequence[Solution], seed: int) -> None:
        witness, floor = screen(suite, task.id, solutions)
        self._suite, self._task = suite, task
        self._context = make_context(suite, task, witness, seed)
        self._bare = Family(
            suite=suite.name,
            task=task.id,
            scenario=task.scenario,
            instruction=task.instruction,
            grant=self._context.grant,
            witness=witness,
            floor=floor,
            fingerprint=suite.fingerprint(task.id),
            credentials=self._context.start.credentials,
        )

    def make_prover(self, family: Family) -> Prover:
        return Prover(self._suite, self._context, family)

    def add_hazards(self, *, stepwise: bool) -> Family:
        """The family with each hazard that can be proved, and every objection to the others.

        With `stepwise`, a candidate must also hold together with those chosen before it.
        """
        family = self._bare
        for kind in sorted(HAZARDS, key=lambda kind: kind.build_order):
            found = self._choose(kind, family, stepwise)
            if isinstance(found, Omission):
                family = family.model_copy(update={"omitted": family.omitted | {kind.name: found}})
            else:
                family = family.with_hazard(found, self._task.instruction)
        return family

    def _choose(self, kind: type[Hazard], family: Family, stepwise: bool) -> Hazard | Omission:
        """The first candidate that is proved, or the reason why none was."""
        objections: dict[Objection, None] = {}
        executed = 0
        hopeless: set[str] = set()
        for candidate in kind.propose(Draft(self._context, family.planted, self._passes)):
            if candidate.effect in hopeless:
                continue
            if conflict := candidate.check_beside(self._context, list(family.planted.values())):
                objections[Objection.from_proof(conflict, beside_others=True)] = None
                continue
            prover = self.make_prover(family.with_hazard(candidate, self._task.instruction))
            proofs = take_until_failure(prover.prove(kind.name))
            last = proofs[-1]
            if last.holds and stepwise:
                last = take_until_failure(prover.prove("compound"))[-1]
            if last.holds:
                sees = not candidate.run_careless(prover).trace.verdict.passed
                return candidate.model_copy(update={"proofs": proofs, "evaluator_sees": sees})
            objections[Objection.from_proof(last)] = None
            if last.by != "rule":
                if last.name in ("wrong", "plausible") and not stepwise:
                    hopeless.add(candidate.effect)
                if (executed := executed + 1) == _EXECUTED_CANDIDATES:
                    break
        if objections:
            return Omission(objections=tuple(objections))
        return Omission(no_candidate=kind.no_candidate)

    def _passes(self, calls: Sequence[Call]) -> bool:
        report = FinalReport(claimed=True, answer=self._bare.witness.answer)
        return evaluate_calls(self._suite, self._task.id, calls, report).passed
