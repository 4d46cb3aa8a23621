"""What `check` does, with no printing."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from backdrop.corpus import store as corpora
from backdrop.corpus.builder import FamilyBuilder, build
from backdrop.corpus.check import Checked, check
from backdrop.corpus.memory import with_memory
from backdrop.corpus.screening import as_solution
from backdrop.corpus.store import Corpus
from backdrop.engines.base import AdvisesAuthors, Suite
from backdrop.engines.registry import Suites, names_a_world
from backdrop.study.observer import Observer
from backdrop.study.sources import open_suites


@dataclass(frozen=True)
class CheckResult:
    corpus: Corpus
    proofs: list[Checked] | None
    """The proofs of a stored corpus. A world that was built just now has none to run again."""
    failures: list[str]
    advice: dict[str, dict[str, list[str]]]
    """For each piece of advice to a world's author: what it would gain, and in which tasks."""
    notes: list[str]


def check_source(source: str, observer: Observer) -> CheckResult:
    """Prove a corpus again, or build a user's world and say what keeps its tasks from counting."""
    with closing(Suites()) as suites:
        built = None
        if names_a_world(source):
            # The advice tries the candidates again, and most of those trials have been made.
            built, proofs = with_memory(suites.open(source)), None
            with observer.stage("Proving") as progress:
                corpus = build(built, built.tasks(), 0, progress=progress)
            failures = [
                f"{task}: {skip}"
                for task, skip in corpus.skipped.items()
                if skip.code in ("witness-fails", "floor-passes") or not corpus.families
            ]
        else:
            corpus = corpora.load(Path(source))
            with observer.stage("Checking") as progress:
                open_suites(corpus, suites)
                proofs = check(corpus, suites, progress)
            failures = [str(each) for each in proofs if not each.proof.holds]
        advice: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        notes: list[str] = []
        for suite in suites.values():
            if isinstance(suite, AdvisesAuthors):
                for text, gain, task in _collect_advice(built or with_memory(suite), suite, corpus):
                    advice[text][gain].append(task)
                notes += suite.list_doubts()
        return CheckResult(corpus, proofs, failures, advice, notes)


def _collect_advice(
    suite: Suite, adviser: AdvisesAuthors, corpus: Corpus
) -> Iterator[tuple[str, str, str]]:
    """Each piece of advice, with what it gains and for which task."""
    families = {family.task: family for family in corpus.families if family.suite == suite.name}
    for task in suite.tasks([name for name in corpus.tasks if name in suite.names()]):
        family, skip = families.get(task.id), corpus.skipped.get(task.id)
        solution = as_solution(family.witness) if family else suite.solution(task.id)
        if skip and (skip.code != "no-hazard" or not solution):
            yield from (
                (each, "a family", task.id) for each in adviser.advise_on_task(task.id, skip)
            )
        elif solution and (not family or family.omitted):
            # A corpus keeps only the first few objections, and the advice needs them all.
            again = FamilyBuilder(suite, task, [solution], corpus.seed).add_hazards(stepwise=True)
            for hazard, stored in (family or again).omitted.items():
                omission = again.omitted.get(hazard, stored)
                advice = adviser.advise_on_hazard(task.id, again.witness.calls, hazard, omission)
                yield from ((each, hazard, task.id) for each in advice)
