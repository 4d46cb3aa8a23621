"""Gathering witnesses and building, for `build`."""

from collections.abc import Sequence
from pathlib import Path

from backdrop.agents.protocol import Agent, Misconfigured, Outage
from backdrop.cli.display import Meter, note
from backdrop.corpus import builder
from backdrop.corpus.format import Corpus
from backdrop.errors import BadInput
from backdrop.study import witnesses
from backdrop.worlds.protocol import Suite, Task

_TRIES_IN_FLIGHT = 4


def build_corpus(
    suite: Suite,
    tasks: Sequence[Task],
    seed: int,
    *,
    gold: bool,
    folders: Sequence[Path],
    model: Agent | None,
    tries: int,
    tries_folder: Path,
) -> Corpus:
    """Families from gold solutions and recorded runs first. A model is paid only for the rest."""
    recorded, unreadable = witnesses.recorded(folders, suite, tasks)
    for complaint in unreadable:
        note(complaint)
    with Meter("Proving") as meter:
        corpus = builder.build(suite, tasks, seed, recorded=recorded, gold=gold, tick=meter)
    lacking = [task for task in tasks if builder.lacks_witness(corpus.skipped.get(task.id, ""))]
    if not model or not lacking:
        return corpus
    note(f"Trying {model.name} on {len(lacking)} tasks. Its tries are kept in {tries_folder}.")
    try:
        with Meter("Trying") as meter:
            solver = witnesses.ModelTries(model, suite, tries_folder, tries)
            solved = solver.solve(lacking, _TRIES_IN_FLIGHT, meter)
    except Outage as outage:
        kind = BadInput if isinstance(outage, Misconfigured) else Outage
        raise kind(
            f"{outage}\nFinished tries are kept. Run the same command to resume."
        ) from outage
    with Meter("Proving") as meter:
        chosen = [task for task in lacking if solved.get(task.id)]
        corpus = corpus.joined(
            builder.build(suite, chosen, seed, recorded=solved, gold=False, tick=meter)
        )
    failed = f"no witness: {model.name} did not pass it in {tries} tries"
    unsolved = {task.id: failed for task in lacking if not solved.get(task.id)}
    return corpus.model_copy(update={"skipped": corpus.skipped | unsolved})
