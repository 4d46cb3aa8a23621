"""Where a study's corpus comes from, and the engines that it needs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from backdrop.corpus import store as corpora
from backdrop.corpus.builder import build
from backdrop.corpus.extras import stating_grant, with_extras
from backdrop.corpus.selection import matching, parse_variants
from backdrop.corpus.store import Corpus
from backdrop.corpus.threads import for_each
from backdrop.engines.base import Progress
from backdrop.engines.registry import Suites, engines_taking, names_a_suite
from backdrop.errors import BadInput
from backdrop.study.store.study import is_study

Stages = Callable[[str], AbstractContextManager[Progress]]
"""Shows the progress of a stage of the work, given its title."""


@dataclass(frozen=True)
class Wanted:
    """Which tasks and variants a user asked for, of suites or of one corpus."""

    sources: Sequence[str]
    tasks: Sequence[str] = ()
    splits: Sequence[str] = ()
    seed: int | None = None
    instances: int | None = None
    variants: str | None = None
    placebo: bool = False
    subsets: bool = False
    state_grant: bool = False


def open_suites(corpus: Corpus, suites: Suites, progress: Progress | None = None) -> None:
    """Open the suites of a corpus's families, and refuse any that it was not proved on."""
    for name in dict.fromkeys(family.suite for family in corpus.families):
        corpus.require_engine(suites.reopen(corpus.suites[name].source, corpus.seed), progress)


def start_engines(corpus: Corpus, suites: Suites) -> None:
    for_each(lambda name: suites[name].start(), list({f.suite for f in corpus.families}), None)


def corpus_for(
    wanted: Wanted, study: Path, suites: Suites, stage: Stages
) -> tuple[Corpus, set[str]]:
    """The families and the variants to run. Only what `study` lacks is built and proved."""
    variants = set(parse_variants(wanted.variants, placebo=wanted.placebo, subsets=wanted.subsets))
    held = corpora.load(study) if is_study(study) and corpora.is_corpus(study) else None
    first = wanted.sources[0]
    if names_a_suite(first) or not (Path(first).exists() or "/" in first):
        parts = _built(wanted, study, held, suites, stage)
    else:
        parts = [_stored(wanted)]
        if wanted.variants is None:  # A corpus was built with its extras in order to run them.
            variants.update(name for family in parts[0].families for name in family.variants)
    parts = [stating_grant(part) if wanted.state_grant else part for part in parts]
    chosen = [task for part in parts for task in part.tasks]
    try:
        corpus = reduce(Corpus.joined, [held, *parts] if held else parts).only(chosen)
    except ValueError as error:
        raise BadInput(
            f"The study {study} has another corpus: {error}. Runs of two corpora cannot be "
            "compared, so choose a new folder for --out."
        ) from error
    require_families(corpus)
    with stage("Generating") as progress:
        open_suites(corpus, suites, progress)
    with stage("Proving") as progress:
        return with_extras(corpus, suites, variants, progress), variants


def _stored(wanted: Wanted) -> Corpus:
    (folder,) = wanted.sources
    corpus = corpora.load(Path(folder))
    if wanted.seed not in (None, corpus.seed):
        raise BadInput(f"{folder} was built with seed {corpus.seed}. Leave out --seed.")
    if wanted.splits:
        raise BadInput(f"--split goes with {engines_taking('splits')}. For a corpus, use --tasks.")
    if wanted.instances:
        raise BadInput(
            f"--instances goes with {engines_taking('instances')}. For a corpus, use --tasks."
        )
    return corpus.only(matching(corpus.tasks, wanted.tasks))


def _built(
    wanted: Wanted, study: Path, held: Corpus | None, suites: Suites, stage: Stages
) -> list[Corpus]:
    if held and wanted.seed not in (None, held.seed):
        raise BadInput(
            f"The study {study} was built with seed {held.seed}, not {wanted.seed}. "
            "Leave out --seed to add to it, or choose a new folder for --out."
        )
    if held and held.states_grant != wanted.state_grant:
        was, step = ("with", "Add") if held.states_grant else ("without", "Leave out")
        raise BadInput(
            f"The study {study} was made {was} --state-grant. {step} that option to add to it, "
            "or choose a new folder for --out."
        )
    seed = held.seed if held else wanted.seed or 0
    opened = [suites.open(name, seed, wanted.splits, wanted.instances) for name in wanted.sources]
    listed = [suite.names() for suite in opened]
    chosen = matching([name for names in listed for name in names], wanted.tasks)
    lacking = set(chosen) - set(held.tasks if held else ())
    parts = [held.only(chosen)] if held else []
    for suite, names in zip(opened, listed, strict=True):
        if missing := [name for name in names if name in lacking]:
            with stage("Generating") as progress:
                tasks = suite.tasks(missing, progress)
            with stage("Proving") as progress:
                parts.append(build(suite, tasks, seed, progress=progress))
    return parts


def require_families(corpus: Corpus) -> None:
    if not corpus.families:
        reasons = "; ".join(f"{task}: {why}" for task, why in list(corpus.skipped.items())[:3])
        lacking = "no witness" in reasons
        advice = (
            "Build with --witnesses or --witness-model." if lacking else "Choose other --tasks."
        )
        raise BadInput(f"None of the chosen tasks has a family ({reasons}). {advice}")
