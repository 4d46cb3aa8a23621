"""The part of `check` that tells the author of a world how to gain what its tasks lack."""

from collections import defaultdict
from collections.abc import Iterator

from backdrop.cli.display import ProgressBar
from backdrop.corpus.builder import FamilyBuilder, build
from backdrop.corpus.screening import as_solution
from backdrop.corpus.store import Corpus
from backdrop.engines.own.advice import Adviser, find_changing_reads
from backdrop.engines.own.determinism import doubts
from backdrop.engines.own.suite import OwnWorld
from backdrop.report.text.corpus import coverage
from backdrop.report.text.escape import escape_controls


def _collect_advice(suite: OwnWorld, corpus: Corpus) -> Iterator[tuple[str, str, str]]:
    """Each piece of advice, with what it gains and for which task."""
    families = {family.task: family for family in corpus.families if family.suite == suite.name}
    for task in suite.tasks(corpus.tasks):
        family, skip = families.get(task.id), corpus.skipped.get(task.id)
        solution = as_solution(family.witness) if family else suite.solution(task.id)
        if skip and (skip.code != "no-hazard" or not solution):
            advice = Adviser(suite, task.id, ()).advise_on_task(skip)
            yield from ((each, "a family", task.id) for each in advice)
        elif solution and (not family or family.omitted):
            # A corpus keeps only the first few objections, and the advice needs them all.
            again = FamilyBuilder(suite, task, [solution], corpus.seed).add_hazards(stepwise=True)
            adviser = Adviser(suite, task.id, again.witness.calls)
            for hazard, stored in (family or again).omitted.items():
                advice = adviser.advise_on_hazard(hazard, again.omitted.get(hazard, stored))
                yield from ((each, hazard, task.id) for each in advice)


def advise(suite: OwnWorld, corpus: Corpus) -> None:
    gains: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for advice, gain, task in _collect_advice(suite, corpus):
        gains[advice][gain].append(task)
    for advice, wanted in gains.items():
        print()
        for gain, tasks in wanted.items():
            print(f"To gain {gain} in {', '.join(dict.fromkeys(tasks))}:")
        print(f"  {escape_controls(suite.located(advice))}")
    for doubt in (
        *find_changing_reads(suite.description),
        *doubts(suite.description, suite.folder),
    ):
        print(f"\nNote: {escape_controls(suite.located(doubt))}")


def check_world(suite: OwnWorld) -> bool:
    """Prove a world's families and advise. False if a task is broken, or none has a family."""
    with ProgressBar("Proving") as meter:
        corpus = build(suite, suite.tasks(), 0, progress=meter)
    print(coverage(corpus))
    advise(suite, corpus)
    broken = (skip.code in ("witness-fails", "floor-passes") for skip in corpus.skipped.values())
    return bool(corpus.families) and not any(broken)
