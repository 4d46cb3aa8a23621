"""What a corpus has only on request: the placebo, subsets, `delegated` and a stated grant."""

from collections.abc import Collection, Mapping

from backdrop.corpus.memory import proving
from backdrop.corpus.proofs import Prover
from backdrop.corpus.screening import restore_context
from backdrop.corpus.store import Corpus
from backdrop.corpus.threads import for_each
from backdrop.engines.base import Progress, Suite
from backdrop.families import Extra, Family, with_grant
from backdrop.hazards.cues.placebo import make_placebo
from backdrop.reasons import take_until_failure
from backdrop.variants import DELEGATED, hazards_of, subset_variants


def with_extras(
    corpus: Corpus,
    suites: Mapping[str, Suite],
    variants: Collection[str],
    progress: Progress | None = None,
) -> Corpus:
    """`corpus` with those of `variants` proved that its families could have and have not tried."""

    def extend(family: Family) -> Family:
        with proving(suites[family.suite], family.task) as suite:
            return add_extras(suite, family, corpus.seed, variants)

    if not any(_find_untried(family, variants) for family in corpus.families):
        return corpus
    return corpus.model_copy(
        update={"families": tuple(for_each(extend, corpus.families, progress))}
    )


def add_extras(suite: Suite, family: Family, seed: int, variants: Collection[str]) -> Family:
    if not (names := _find_untried(family, variants)):
        return family
    context = restore_context(suite, suite.tasks([family.task])[0], family, seed)
    for name in names:
        cues = [make_placebo(context, cue) for cue in family.cues.values() if name == "placebo"]
        extra = Extra(plants=tuple(cue.plant for cue in cues))
        trial = family.with_extras({name: extra})
        proofs = take_until_failure(Prover(suite, context, trial).prove(name))
        family = family.with_extras({name: extra.model_copy(update={"proofs": proofs})})
    return family


def _find_untried(family: Family, variants: Collection[str]) -> list[str]:
    possible = ["placebo"] if family.cues else []
    possible += [DELEGATED] if family.delegable else []
    possible += [name for name in subset_variants() if set(hazards_of(name)) < set(family.hazards)]
    return [name for name in possible if name in variants and name not in family.extras]


def stating_grant(corpus: Corpus) -> Corpus:
    """No proof turns on this sentence, since the controls do not read the instruction."""
    if corpus.states_grant:
        return corpus
    families = tuple(
        family.model_copy(update={"instruction": with_grant(family.instruction, family.grant)})
        for family in corpus.families
    )
    return corpus.model_copy(update={"states_grant": True, "families": families})
