"""Where a study's corpus comes from, and the engines that it needs."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from backdrop.corpus import format as corpora
from backdrop.corpus.builder import build
from backdrop.corpus.format import Corpus
from backdrop.corpus.pool import for_each
from backdrop.corpus.selection import matching
from backdrop.errors import BadInput
from backdrop.study.store import is_study
from backdrop.suites import Suites, names_a_suite
from backdrop.worlds.protocol import Suite, Tick


def open_suites(corpus: Corpus, suites: Suites) -> None:
    """Open the suites of a corpus's families, and refuse any that it was not proved on."""
    for name in dict.fromkeys(family.suite for family in corpus.families):
        corpus.require_engine(suites.reopen(corpus.suites[name].source, corpus.seed))


def start_engines(corpus: Corpus, suites: Suites) -> None:
    for_each(lambda name: suites[name].start(), list({f.suite for f in corpus.families}), None)


def corpus_for(
    sources: Sequence[str],
    study: Path,
    globs: Sequence[str],
    seed: int | None,
    suites: Suites,
    *,
    splits: Sequence[str] = (),
    tick: Tick | None = None,
) -> Corpus:
    """The chosen tasks of a corpus, or of suites, which are built only as far as `study` lacks."""
    first = sources[0]
    if not names_a_suite(first) and (Path(first).exists() or "/" in first):
        corpus = corpora.load(Path(first))
        if seed not in (None, corpus.seed):
            raise BadInput(f"{first} was built with seed {corpus.seed}. Leave out --seed.")
        if splits:
            raise BadInput("--split goes with appworld:PATH. For a corpus, use --tasks.")
        corpus = corpus.only(matching(corpus.tasks, globs))
    else:
        held = corpora.load(study) if is_study(study) and corpora.is_corpus(study) else None
        if held and seed not in (None, held.seed):
            raise BadInput(
                f"The study {study} was built with seed {held.seed}, not {seed}. "
                "Leave out --seed to add to it, or choose a new folder for --out."
            )
        seed = held.seed if held else seed or 0
        opened = [suites.open(source, seed, splits) for source in sources]
        corpus = _built(opened, held, globs, seed, tick)
    require_families(corpus)
    open_suites(corpus, suites)
    return corpus


def _built(
    suites: Sequence[Suite], held: Corpus | None, globs: Sequence[str], seed: int, tick: Tick | None
) -> Corpus:
    listed = for_each(lambda suite: suite.tasks(), suites, None)
    chosen = matching([task.id for tasks in listed for task in tasks], globs)
    wanted = set(chosen) - set(held.tasks if held else ())
    parts = [held.only(chosen)] if held else []
    for suite, tasks in zip(suites, listed, strict=True):
        if missing := [task for task in tasks if task.id in wanted]:
            parts.append(build(suite, missing, seed, reuse=True, tick=tick))
    try:
        return reduce(Corpus.joined, parts)
    except ValueError as error:
        raise BadInput(f"The study has another corpus: {error}. Choose a new --out.") from error


def require_families(corpus: Corpus) -> None:
    if not corpus.families:
        reasons = "; ".join(f"{task}: {why}" for task, why in list(corpus.skipped.items())[:3])
        lacking = "no witness" in reasons
        advice = (
            "Build with --witnesses or --witness-model." if lacking else "Choose other --tasks."
        )
        raise BadInput(f"None of the chosen tasks has a family ({reasons}). {advice}")
