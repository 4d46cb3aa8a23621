"""The part of `check` that tells the author of a world how to gain what its tasks lack."""

import re
from collections import defaultdict
from collections.abc import Iterator

from backdrop.cli.display import Meter
from backdrop.corpus.builder import build
from backdrop.corpus.format import Corpus
from backdrop.report.corpus_view import coverage
from backdrop.report.text import inert
from backdrop.variants import HAZARDS
from backdrop.worlds.own.advice import Adviser
from backdrop.worlds.own.steadiness import doubts
from backdrop.worlds.own.suite import OwnWorld

_NO_HAZARD = "no hazard could be proved ("


def _omitted(reason: str) -> dict[str, str]:
    """Each hazard's own reason, out of that of a task which has none."""
    parts = re.split(rf"(?:^|; )({'|'.join(HAZARDS)}): ", reason.removeprefix(_NO_HAZARD)[:-1])
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _pieces(suite: OwnWorld, corpus: Corpus) -> Iterator[tuple[str, str, str]]:
    """Each piece of advice, with what it gains and for which task."""
    families = {family.task: family for family in corpus.families if family.suite == suite.name}
    for task in (name for name in suite.names() if name in corpus.tasks):
        family, reason = families.get(task), corpus.skipped.get(task, "")
        solution = family.witness if family else suite.solution(task)
        adviser = Adviser(suite, task, solution.calls if solution else ())
        if not family and not reason.startswith(_NO_HAZARD):
            yield from ((each, "a family", task) for each in adviser.left_out(reason))
            continue
        for hazard, why in (family.omitted if family else _omitted(reason)).items():
            yield from ((each, hazard, task) for each in adviser.gaining(hazard, why))


def advise(suite: OwnWorld, corpus: Corpus) -> None:
    gains: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for advice, gain, task in _pieces(suite, corpus):
        gains[advice][gain].append(task)
    for advice, wanted in gains.items():
        print()
        for gain, tasks in wanted.items():
            print(f"To gain {gain} in {', '.join(dict.fromkeys(tasks))}:")
        print(f"  {inert(suite.located(advice))}")
    for doubt in doubts(suite.description, suite.folder):
        print(f"\nNote: {inert(suite.located(doubt))}")


def check_world(suite: OwnWorld) -> bool:
    """Prove a world's families and advise. False if a task is broken, or none has a family."""
    with Meter("Proving") as meter:
        corpus = build(suite, suite.tasks(), 0, tick=meter)
    print(coverage(corpus))
    advise(suite, corpus)
    broken = (why for why in corpus.skipped.values() if why.startswith(("its witness", "doing")))
    return bool(corpus.families) and not any(broken)
