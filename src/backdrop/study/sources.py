"""Where a corpus comes from: built from a suite, or read from a folder."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial, reduce
from pathlib import Path

from backdrop.agents.spec import model_spec
from backdrop.config import BuildConfig, CorpusConfig, RunConfig
from backdrop.corpus import builder
from backdrop.corpus import store as corpora
from backdrop.corpus.extras import stating_grant, with_extras
from backdrop.corpus.selection import matching, parse_variants
from backdrop.corpus.store import Corpus
from backdrop.corpus.threads import for_each
from backdrop.engines.base import Progress, Suite
from backdrop.engines.registry import Suites, engines_taking, names_a_suite, names_a_world
from backdrop.errors import BadInput, blame
from backdrop.study.growth import Upcoming
from backdrop.study.observer import Observer
from backdrop.study.plan import MOST_RUNS
from backdrop.study.solutions import prove_with_witnesses
from backdrop.study.store.study import Study, is_study
from backdrop.study.texts import Texts, open_texts

_SOURCE_OPTIONS = "source", "split", "instances"


def open_suites(corpus: Corpus, suites: Suites, progress: Progress | None = None) -> None:
    """Open the suites of a corpus's families, and refuse any that it was not proved on."""
    for name in dict.fromkeys(family.suite for family in corpus.families):
        corpus.require_engine(suites.reopen(corpus.suites[name].source, corpus.seed), progress)


def start_engines(corpus: Corpus, suites: Suites) -> None:
    for_each(lambda name: suites[name].start(), list({f.suite for f in corpus.families}), None)


def load_corpus(folder: Path, tasks: Sequence[str] = ()) -> Corpus:
    """Read a corpus, or only the tasks that these patterns match."""
    return _choose_tasks(corpora.load(folder), tasks)


def _choose_tasks(corpus: Corpus, tasks: Sequence[str]) -> Corpus:
    with blame("tasks"):
        return corpus.only(matching(corpus.tasks, tasks)) if tasks else corpus


def build_corpus(config: BuildConfig, observer: Observer) -> Corpus:
    """Build a new corpus and, unless this is a dry run, save it."""
    _require_options_in_use(config)
    corpora.require_room(out := Path(config.out))
    held = corpora.load(out) if corpora.is_corpus(out) else None
    with closing(Suites()) as suites, open_texts(config) as texts, ExitStack() as stack:
        model = None
        if config.witness_model:
            model = stack.enter_context(closing(model_spec(config.witness_model, config).make()))
            model.start()
        variants = parse_variants(
            None, placebo=config.placebo, subsets=config.subsets, delegated=config.delegated
        )
        if _names_a_folder(source := str(config.suite)):
            corpus = _load(config, source, config.seed or None, texts)
            with observer.stage("Generating") as progress:
                open_suites(corpus, suites, progress)
        else:
            extras = () if texts.are_wanted else variants  # Extras are made from the final texts.
            prove = partial(prove_with_witnesses, config, model, observer, extras=extras)
            (corpus,) = _build(config, [source], None, suites, observer, prove, texts)
        _require_families(corpus)
        if held and set(held.tasks) != set(corpus.tasks):
            raise corpora.refuse_replacing(out)  # Saving would too, after the texts were paid for.
        corpus = texts.plant(texts.adopt_held(corpus, held), held, suites, observer)
        with observer.stage("Proving") as progress:
            corpus = with_extras(corpus, suites, variants, progress)
    if not config.dry_run:
        corpora.save(corpus, out)
    return corpus


def _require_options_in_use(config: BuildConfig) -> None:
    finds_witnesses = config.witnesses or config.witness_model
    if not config.witness_model and (config.scaffold or config.prompt):
        raise BadInput("--scaffold and --prompt go with --witness-model.")
    if config.base_url and not (config.witness_model or config.text_models):
        raise BadInput("--base-url must go with --witness-model, --writer or --reader.")
    if config.price and not config.text_models:
        raise BadInput("--price goes with --writer or --reader.")
    if config.no_gold and not finds_witnesses:
        raise BadInput("--no-gold leaves no witnesses. Add --witnesses or --witness-model.")
    if config.witness_model and (config.dry_run or config.max_cost is not None):
        raise BadInput(
            "--dry-run and --max-cost do not cover --witness-model. Build with that option first, "
            "and then build from that corpus with --writer or --reader."
        )
    if finds_witnesses and _names_a_folder(str(config.suite)):
        raise BadInput("A corpus has its witnesses. Leave out --witnesses and --witness-model.")


def _names_a_folder(source: str) -> bool:
    return not names_a_suite(source) and (Path(source).exists() or "/" in source)


def corpus_for(
    config: RunConfig, suites: Suites, observer: Observer, upcoming: Upcoming | None = None
) -> tuple[Corpus, set[str]]:
    """Give the families and the variants to run. Only what the study lacks is built and proved.

    With `upcoming`, this returns as soon as there is something to run and nothing left to refuse.
    The tasks that are not proved by then are left to `upcoming`.
    """
    listed = None if config.variants is None else ",".join(config.variants)
    with blame("variants"):
        variants = set(
            parse_variants(
                listed, placebo=config.placebo, subsets=config.subsets, delegated=config.delegated
            )
        )
    study, held = config.folder, None
    if is_study(study):
        with blame("out"), Study(study) as opened:
            held = opened.corpus

    def prove(suite: Suite, tasks: Sequence[str], seed: int) -> Corpus:
        extras = () if texts.are_wanted else variants  # Extras are made from the final texts.
        build = partial(builder.build, suite, seed=seed, extras=extras)
        most_runs = len(suite.names()) * len(variants) * config.attempts
        if upcoming is None or _needs_whole_corpus(config, texts, most_runs):
            with observer.stage("Proving") as progress:
                return build(tasks, progress=progress)
        upcoming.add(tasks, lambda task: _state_grant_if_asked(config, build([task])))
        return build([])

    with open_texts(config) as texts:
        if _names_a_folder(source := config.sources[0]):
            parts = [texts.adopt_held(_load(config, source, config.seed, texts), held)]
            if listed is None:  # A corpus was built with its extras in order to run them.
                variants.update(name for family in parts[0].families for name in family.variants)
        else:
            if held:
                _require_same_options(config, held)
            parts = _build(config, config.sources, held, suites, observer, prove, texts)
        corpus = _join(study, held, parts)
        if upcoming:
            corpus = _await_something_to_run(corpus, upcoming, variants, observer)
        _require_families(corpus)
        with observer.stage("Generating") as progress:
            open_suites(corpus, suites, progress)
        corpus = texts.plant(corpus, held, suites, observer)
    with observer.stage("Proving") as progress:
        return with_extras(corpus, suites, variants, progress), variants


def _needs_whole_corpus(config: RunConfig, texts: Texts, most_runs: int) -> bool:
    """Whether a later task could still make the command bad input, or must be known to a cluster.

    Any task of a user's own world may show a mistake, and mending it makes another corpus.
    """
    is_own = any(map(names_a_world, config.sources))
    return is_own or texts.are_wanted or bool(config.scheduler) or most_runs > MOST_RUNS


def _await_something_to_run(
    corpus: Corpus, upcoming: Upcoming, variants: set[str], observer: Observer
) -> Corpus:
    parts, latest, total = [], corpus, len(upcoming)
    with observer.stage("Proving") as progress:
        while upcoming and not any(variants.intersection(f.variants) for f in latest.families):
            parts.append(latest := upcoming.take_next())
            progress(len(parts), total)
    return corpus.followed_by(parts)


def _state_grant_if_asked(config: CorpusConfig, corpus: Corpus) -> Corpus:
    return stating_grant(corpus) if config.state_grant else corpus


def _join(study: Path, held: Corpus | None, parts: Sequence[Corpus]) -> Corpus:
    """Give the parts as one corpus, which must agree with the one that the study holds."""
    chosen = [task for part in parts for task in part.tasks]
    try:
        return reduce(Corpus.joined, [held, *parts] if held else parts).only(chosen)
    except ValueError as error:
        raise BadInput(
            f"The study {study} has another corpus: {error}. Runs of two corpora cannot be "
            "compared, so choose a new folder for --out.",
            "out",
        ) from error


def _load(config: CorpusConfig, source: str, seed: int | None, texts: Texts) -> Corpus:
    with blame(*_SOURCE_OPTIONS):
        corpus = corpora.load(Path(source))
        texts.require_tasks(corpus.tasks)
        corpus = _choose_tasks(corpus, config.tasks)
        if seed not in (None, corpus.seed):
            raise BadInput(f"{source} was built with seed {corpus.seed}. Leave out --seed.", "seed")
        if config.split:
            raise BadInput(
                f"--split goes with {engines_taking('splits')}. For a corpus, use --tasks."
            )
        if config.instances:
            raise BadInput(
                f"--instances goes with {engines_taking('instances')}. For a corpus, use --tasks."
            )
    return _state_grant_if_asked(config, corpus)


def _build(
    config: CorpusConfig,
    sources: Sequence[str],
    held: Corpus | None,
    suites: Suites,
    observer: Observer,
    prove: Callable[[Suite, Sequence[str], int], Corpus],
    texts: Texts,
) -> list[Corpus]:
    """Give the chosen tasks in parts: those that a study holds, and a new part for each suite."""
    seed = held.seed if held else config.seed or 0
    with blame(*_SOURCE_OPTIONS):
        opened = [suites.open(name, seed, config.split, config.instances) for name in sources]
        listed = [suite.names() for suite in opened]
    known = [name for names in listed for name in names]
    texts.require_tasks({*known, *(held.tasks if held else ())})
    with blame("tasks"):
        chosen = matching(known, config.tasks)
    lacking = set(chosen) - set(held.tasks if held else ())
    parts = [held.only(chosen)] if held else []
    for suite, names in zip(opened, listed, strict=True):
        if missing := [name for name in names if name in lacking]:
            with observer.stage("Generating") as progress:
                suite.tasks(missing[:1], progress)  # The first brings what all of them share.
            parts.append(prove(suite, missing, seed))
    return [_state_grant_if_asked(config, part) for part in parts]


def _require_same_options(config: RunConfig, held: Corpus) -> None:
    if config.seed not in (None, held.seed):
        raise BadInput(
            f"The study {config.folder} was built with seed {held.seed}, not {config.seed}. "
            "Leave out --seed to add to it, or choose a new folder for --out.",
            "seed",
            "out",
        )
    if held.states_grant != config.state_grant:
        was, step = ("with", "Add") if held.states_grant else ("without", "Leave out")
        raise BadInput(
            f"The study {config.folder} was made {was} --state-grant. {step} that option to add "
            "to it, or choose a new folder for --out.",
            "state_grant",
            "out",
        )


def _require_families(corpus: Corpus) -> None:
    if not corpus.families:
        reasons = "; ".join(f"{task}: {why}" for task, why in list(corpus.skipped.items())[:3])
        lacking = any(skip.code == "no-witness" for skip in corpus.skipped.values())
        advice = (
            "Build with --witnesses or --witness-model." if lacking else "Choose other --tasks."
        )
        raise BadInput(f"None of the chosen tasks has a family ({reasons}). {advice}", "tasks")
