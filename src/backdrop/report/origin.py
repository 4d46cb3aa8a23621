"""Gathers what findings need of a study beyond its outcome rows."""

from backdrop.agents.rerun import list_options, list_spending
from backdrop.analysis.remedies import Origin, StoredAgent
from backdrop.engines.registry import names_a_suite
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
