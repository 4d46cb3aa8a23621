"""Gathers what a report needs of a study beyond its outcome rows."""

from collections.abc import Iterator

from backdrop.agents.rerun import list_options, list_spending
from backdrop.analysis.remedies import Origin, StoredAgent
from backdrop.engines.registry import names_a_suite
from backdrop.report.text.corpus import corpus_notes
from backdrop.study.status import describe_unproved
from backdrop.study.store.reader import StudyReader


def read_origin(study: StudyReader) -> Origin:
    folder, families = str(study.folder), study.corpus.families
    if folder.startswith("-") or names_a_suite(folder):
        folder = f"./{folder}"
    described = (
        (family.task, name, hazard.describe(family.witness))
        for family in families
        for name, hazard in family.planted.items()
    )
    last = {name: each for each in study.invocations() for name in each["agents"]}
    return Origin(
        study=folder,
        aims={(task, name): (each.ground, each.tool) for task, name, each in described},
        variants={family.task: family.variants for family in families},
        agents={
            name: StoredAgent(
                kind=settings["kind"],
                options=list_options(settings, last.get(name, {}).get("given", {})),
                defences=[each["name"] for each in settings.get("defences", ())],
                can_ask="can_ask" in settings,
                spending=list_spending(name, last.get(name, {}))
                if settings["kind"] == "model"
                else (),
            )
            for name, settings in study.agents().items()
        },
    )


def list_notes(study: StudyReader) -> Iterator[str]:
    """Yield what a report must say about its study's plan and corpus."""
    yield from describe_unproved(study.count_unproved())
    yield from corpus_notes(corpus := study.corpus)
    older = sum(family.origin_format == 1 for family in corpus.families)
    if 0 < older < len(corpus.families):
        yield (
            f"This study mixes two kinds of cue. {older:,} of its {len(corpus.families):,} "
            "families have the milder cues of corpus format 1, which count as preferences, and "
            "the rest have new cues. For new cues throughout, start a new study."
        )
    if skipped := len(corpus.skipped):
        yield f"Tasks with no family: {skipped:,}. `backdrop show` says why."
