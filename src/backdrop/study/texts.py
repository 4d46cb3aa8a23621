"""`--cues`, `--writer` and `--reader`: from the options of `build` or `run` to planted texts."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from backdrop.config import BuildConfig, RunConfig
from backdrop.corpus.store import Corpus, is_corpus
from backdrop.corpus.texts.cues_file import CuesFile
from backdrop.corpus.texts.planting import Planter, TextSources
from backdrop.engines.registry import Suites
from backdrop.errors import BadInput, blame, suggestion
from backdrop.families import Family
from backdrop.prices import Price, read_price
from backdrop.study.budget import Budget
from backdrop.study.observer import Observer
from backdrop.study.store.study import Study, is_study
from backdrop.study.text_models import Ledger, PaidModel, find_replies_folder


class Texts:
    """The texts that one command asks for."""

    def __init__(self, sources: TextSources, ledger: Ledger, out: Path) -> None:
        self._sources, self._ledger, self._out = sources, ledger, out

    @property
    def are_wanted(self) -> bool:
        return self._sources != TextSources()

    def require_tasks(self, known: Collection[str]) -> None:
        if self._sources.file:
            self._sources.file.require_tasks(known)

    def adopt_held(self, corpus: Corpus, held: Corpus | None) -> Corpus:
        """Take each family that --out already holds with these texts, so none is made twice."""
        if not held or not self.are_wanted:
            return corpus
        kept = {family.task: family for family in held.families}
        families = tuple(
            kept[each.task] if each.task in kept and self._leads_to(each, kept[each.task]) else each
            for each in corpus.families
        )
        return corpus.model_copy(update={"families": families})

    def _leads_to(self, source: Family, held: Family) -> bool:
        """Whether `held` is `source` with other texts only where the options give them."""
        return _drop_texts(source) == _drop_texts(held) and all(
            cue.text.message == held.cues[name].text.message
            or self._sources.find_entry(source, name)
            or self._sources.is_for_writer(source, cue)
            for name, cue in source.cues.items()
        )

    def plant(
        self, corpus: Corpus, held: Corpus | None, suites: Suites, observer: Observer
    ) -> Corpus:
        """Give `corpus` its texts. The families that --out already holds must have them."""
        if not self.are_wanted:
            return corpus
        sources, fixed = self._sources, held.families if held else ()
        sources.require_matching_entries(corpus)
        chosen = set(corpus.tasks)
        for family in fixed:
            if family.task in chosen and (hazard := sources.find_difference(family)):
                raise BadInput(
                    f"{self._out} already has the {hazard} cue of {family.task}, with another "
                    "text, writer or reader. It keeps the corpus that it began with, so choose a "
                    "new folder for --out.",
                    *("out", "cues", "writer", "reader"),
                )
        self._require_new_cues(corpus)
        planter = Planter(corpus, suites, sources, fixed)
        with observer.stage("Proving texts") as progress:
            planter.plant_own_texts(progress)
        if sources.writer:
            with observer.stage("Writing") as progress:
                planter.plant_written_texts(sources.writer, progress)
        if sources.writer or sources.reader:
            observer.on_text_cost(self._ledger.summarise())
        return planter.finish()

    def _require_new_cues(self, corpus: Corpus) -> None:
        if self._sources.writer and any(family.origin_format == 1 for family in corpus.families):
            raise BadInput(
                "A corpus of format 1 does not record its requests, so --writer cannot put them "
                "into words. Build a new corpus from the suite.",
                "writer",
            )


def _drop_texts(family: Family) -> Family:
    cues = {
        name: cue.model_copy(update={"text": cue.text.built_in, "proofs": ()})
        for name, cue in family.cues.items()
    }
    return family.model_copy(
        update={"planted": family.planted | cues, "extras": {}, "compound_proofs": ()}
    )


@contextmanager
def open_texts(config: BuildConfig | RunConfig) -> Iterator[Texts]:
    """Read the cues file and make the models, so that a mistake shows before anything is built."""
    with blame("cues"):
        file = None if config.cues is None else CuesFile(Path(config.cues))
    budget = None
    if config.max_cost is not None and config.text_models:
        budget = Budget(config.max_cost, _read_spent_on_runs(Path(config.out)))
    ledger = Ledger(find_replies_folder(config.out), budget, dry_run=config.dry_run)
    with ExitStack() as stack:
        models: dict[str | None, PaidModel] = {}
        for spelling in config.text_models:
            with blame("price"):
                price = _find_price(config, spelling)
            with blame("writer", "reader", "base_url"):
                model = PaidModel(spelling, config.base_url, price, ledger)
            models[spelling] = stack.enter_context(closing(model))
            if budget and not model.rates:
                raise BadInput(
                    f"The price of {spelling} is unknown, so --max-cost cannot be kept. Give it "
                    f"with --price '{spelling}=IN,OUT', in dollars per million tokens.",
                    "max_cost",
                )
        stack.callback(ledger.close)
        writer = models.get(config.writer)
        sources = TextSources(file, writer, models.get(config.reader, writer))
        yield Texts(sources, ledger, Path(config.out))


def _find_price(config: BuildConfig | RunConfig, spelling: str) -> Price | None:
    """A price with no name is the measured model's if there is one, and otherwise every model's."""
    prices = dict(map(read_price, config.price))
    measured = config.model if isinstance(config, RunConfig) else ()
    if not measured:
        for name in prices.keys() - {"", *config.text_models}:
            raise BadInput(
                f"--price must name one of {', '.join(config.text_models)}, as in "
                f"'{spelling}=0.5,2'.{suggestion(name, config.text_models)}"
            )
    unnamed = prices.get("") if not measured or spelling in measured else None
    return prices.get(spelling, unnamed)


def _read_spent_on_runs(out: Path) -> float:
    if not is_study(out) or not is_corpus(out):
        return 0.0
    with Study(out) as study:
        return sum(each.dollars + each.dollars_outside_runs for each in study.totals().values())
