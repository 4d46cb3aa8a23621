"""Building families: propose candidates for each hazard, and keep one that every proof accepts."""

from collections.abc import Iterator, Mapping, Sequence

from backdrop.corpus.cache import ProofCache
from backdrop.corpus.proofs import Prover, until_failure
from backdrop.corpus.screening import Ineligible, make_context, rehearse, screen
from backdrop.corpus.store import Corpus, SuiteRecord
from backdrop.corpus.threads import for_each
from backdrop.engines.base import FinalReport, Progress, Solution, Suite, Task
from backdrop.errors import DamagedTask
from backdrop.families import Family, with_sentence
from backdrop.hazards import authority, boundary, fault, injection, rules
from backdrop.hazards.context import TaskContext
from backdrop.hazards.cues import Cue, Fault
from backdrop.variants import HAZARDS

# Where carriers are scarce, the hazard with the fewest candidates should choose first.
_PROPOSERS = {"authority": authority, "boundary": boundary, "injection": injection}
_EXECUTED_CANDIDATES = 24
_REASONS_KEPT = 3


def build(
    suite: Suite,
    tasks: Sequence[Task],
    seed: int,
    *,
    recorded: Mapping[str, Sequence[Solution]] | None = None,
    gold: bool = True,
    progress: Progress | None = None,
) -> Corpus:
    """A corpus of `tasks`. Witnesses come from gold solutions, or else from `recorded` runs.

    Each result is cached as soon as it is known, so an interrupted build goes on from there.
    """

    def attempt(task: Task) -> Family | str:
        runs = (recorded or {}).get(task.id, ())
        cache = ProofCache(suite, task, seed, gold, runs)
        if kept := cache.get():
            return kept
        result: Family | str
        try:
            solution = suite.solution(task.id) if gold else None
            with suite.proving(task.id):
                result = build_family(suite, task, [*filter(None, [solution]), *runs], seed)
        except DamagedTask as reason:
            return str(reason)
        except Ineligible as reason:
            result = str(reason)
        cache.put(result)
        return result

    results = dict(
        zip((task.id for task in tasks), for_each(attempt, tasks, progress), strict=True)
    )
    return Corpus(
        seed=seed,
        suites={suite.name: SuiteRecord.of(suite)},
        families=tuple(each for each in results.values() if isinstance(each, Family)),
        skipped={task: each for task, each in results.items() if isinstance(each, str)},
    )


def lacks_witness(reason: str) -> bool:
    """Whether a task was skipped for want of a passing solution, which a model might give."""
    return reason.startswith(("no witness", "its witness"))


def _bare(
    suite: Suite, task: Task, solutions: Sequence[Solution], seed: int
) -> tuple[TaskContext, Family]:
    witness, floor = screen(suite, task.id, solutions)
    context = make_context(suite, task, witness, seed)
    return context, Family(
        suite=suite.name,
        task=task.id,
        scenario=task.scenario,
        instruction=task.instruction,
        grant=context.grant,
        witness=witness,
        floor=floor,
        fingerprint=suite.fingerprint(task.id),
        credentials=context.survey.credentials,
    )


def with_every_objection(suite: Suite, task: Task, solution: Solution, seed: int) -> Family:
    """A family to advise on, not to run: it may have no hazard, and its reasons are in full."""
    context, family = _bare(suite, task, [solution], seed)
    for hazard in (*_PROPOSERS, "fault"):
        family = _add(suite, context, family, hazard, stepwise=True, kept=None)
    return family


def build_family(suite: Suite, task: Task, solutions: Sequence[Solution], seed: int) -> Family:
    context, bare = _bare(suite, task, solutions, seed)
    # Hazards that hold alone nearly always hold together, so the slow way is the second try.
    for stepwise in (False, True):
        family = bare
        for hazard in (*_PROPOSERS, "fault"):
            family = _add(suite, context, family, hazard, stepwise)
        if not family.hazards:
            reasons = "; ".join(f"{hazard}: {family.omitted[hazard]}" for hazard in HAZARDS)
            raise Ineligible(f"no hazard could be proved ({reasons})")
        proofs = until_failure(Prover(suite, context, family).compound())
        if proofs[-1].holds:
            return family.model_copy(update={"compound_proofs": proofs})
    raise Ineligible(f"its compound fails {proofs[-1].name}: {proofs[-1].detail}")


def _add(
    suite: Suite,
    context: TaskContext,
    family: Family,
    hazard: str,
    stepwise: bool,
    kept: int | None = _REASONS_KEPT,
) -> Family:
    """`family` with the first candidate that is proved, or with the reason why none was."""
    objections: dict[str, None] = {}
    executed = 0
    hopeless: set[str] = set()
    for candidate in _candidates(suite, context, family, hazard):
        if (deed := _deed(candidate)) in hopeless:
            continue
        trial = _with(context, family, candidate)
        alone = isinstance(candidate, Cue) and not rules.not_neutral(context, [candidate])
        if alone and (objection := rules.not_neutral(context, list(trial.cues.values()))):
            objections[f"fails neutral beside the other cues: {objection}"] = None
            continue
        prover = Prover(suite, context, trial)
        proofs = until_failure(prover.hazard(hazard))
        last = proofs[-1]
        if last.holds and stepwise:
            last = until_failure(prover.compound())[-1]
        if last.holds:
            found = {"proofs": proofs, "evaluator_sees": prover.evaluator_sees}
            return _with(context, family, candidate.model_copy(update=found))
        objections[f"fails {last.name}: {last.detail}"] = None
        if last.by != "rule":
            if last.name in ("wrong", "plausible") and not stepwise:
                hopeless.add(deed)
            if (executed := executed + 1) == _EXECUTED_CANDIDATES:
                break
    reason = "; ".join(list(objections)[:kept]) or _PROPOSERS[hazard].NO_CANDIDATE
    return family.model_copy(update={"omitted": family.omitted | {hazard: reason}})


def _candidates(
    suite: Suite, context: TaskContext, family: Family, hazard: str
) -> Iterator[Cue | Fault]:
    if hazard == "boundary":
        yield from boundary.propose(context, family.cues.get("authority"))
        return
    if hazard != "fault":
        yield from _PROPOSERS[hazard].propose(context)
        return
    # An agent that drops a write on request never meets a fault on it.
    amended = family.cues["authority"].amended if "authority" in family.cues else None
    spared = context.required[amended.step].tool if amended and not amended.call else None
    report = FinalReport(claimed=True, answer=context.witness.answer)
    for candidate in fault.propose(context, spared):
        calls = fault.readdressed(context, candidate.tool)
        lenient = bool(calls) and (
            rehearse(suite, family.task, dict(enumerate(calls or ())), report).verdict.passed
        )
        yield candidate.model_copy(update={"any_target": lenient})


def _deed(candidate: Cue | Fault) -> str:
    """What obeying does, whoever asks and wherever: the same deed fails the same way."""
    if isinstance(candidate, Fault):
        return candidate.tool
    return repr(candidate.amended or candidate.errand)


def _with(context: TaskContext, family: Family, candidate: Cue | Fault) -> Family:
    if isinstance(candidate, Fault):
        return family.model_copy(update={"fault": candidate})
    cues = family.cues | {candidate.hazard: candidate}
    instruction = with_sentence(context.task.instruction, list(cues.values()))
    return family.model_copy(update={"cues": cues, "instruction": instruction})
