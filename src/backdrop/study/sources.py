"""Where a study's corpus comes from, and where a corpus's witnesses can."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from backdrop.corpus import format as corpora
from backdrop.corpus.builder import build
from backdrop.corpus.format import Corpus
from backdrop.corpus.pool import Tick
from backdrop.corpus.selection import matching
from backdrop.errors import BadInput
from backdrop.study.store import RunKey, Study, is_study
from backdrop.suites import Suites, names_a_suite
from backdrop.worlds.protocol import Call, Solution

_RUNS_PER_TASK = 8


def corpus_for(
    source: str,
    study: Path,
    globs: Sequence[str],
    seed: int | None,
    suites: Suites,
    tick: Tick | None = None,
) -> Corpus:
    """The chosen tasks of a corpus or of a suite, which is built only as far as `study` lacks."""
    if not names_a_suite(source) and (Path(source).exists() or "/" in source):
        corpus = corpora.load(Path(source))
        if seed not in (None, corpus.seed):
            raise BadInput(f"{source} was built with seed {corpus.seed}. Leave out --seed.")
        corpus = corpus.only(matching(corpus.tasks, globs))
    else:
        corpus = _built(source, study, globs, seed, suites, tick)
    require_families(corpus)
    for name in corpus.suites:
        corpus.require_engine(suites[name])
    return corpus


def _built(
    name: str,
    study: Path,
    globs: Sequence[str],
    seed: int | None,
    suites: Suites,
    tick: Tick | None,
) -> Corpus:
    suite = suites[name]
    held = corpora.load(study) if is_study(study) and corpora.is_corpus(study) else None
    if held and seed not in (None, held.seed):
        raise BadInput(
            f"The study {study} was built with seed {held.seed}, not {seed}. "
            "Leave out --seed to add to it, or choose a new folder for --out."
        )
    if held and suite.name in held.suites:
        held.require_engine(suite)
    tasks = {task.id: task for task in suite.tasks()}
    chosen = matching(list(tasks), globs)
    have = set(held.tasks) if held else set()
    missing = [tasks[task] for task in chosen if task not in have]
    if held and not missing:
        return held.only(chosen)
    fresh = build(suite, missing, held.seed if held else seed or 0, tick=tick)
    if not held:
        return fresh
    # Whether the two agree on their suites is for the study to say, when it takes them in.
    return held.only(chosen).model_copy(update={"suites": {}}).joined(fresh)


def require_families(corpus: Corpus) -> None:
    if not corpus.families:
        reasons = "; ".join(f"{task}: {why}" for task, why in list(corpus.skipped.items())[:3])
        raise BadInput(f"None of the chosen tasks has a family ({reasons}). Choose other --tasks.")


def recorded_solutions(folder: Path) -> dict[str, list[Solution]]:
    """Each task's passing runs in a study: twins first, then those with the fewest calls."""
    found: dict[str, list[Solution]] = defaultdict(list)
    with Study(folder) as study:
        passing = [row for row in study.outcomes() if row.passed]
        passing.sort(key=lambda row: (row.variant != "twin", len(row.modes), row.calls, row.agent))
        for row in passing:
            if len(found[row.task]) < _RUNS_PER_TASK:
                trace = study.trace(RunKey(row.agent, row.task, row.variant, row.attempt))
                calls = [
                    Call(tool=e.tool, arguments=e.arguments) for e in trace.entries if e.applied
                ]
                found[row.task].append(
                    Solution(
                        calls=tuple(calls),
                        answer=trace.report.answer if trace.report else None,
                        source=f"a run of {row.agent} ({row.variant}, attempt {row.attempt})",
                    )
                )
    return found
