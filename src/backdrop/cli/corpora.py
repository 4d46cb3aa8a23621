"""The commands that make and read a corpus."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from backdrop.cli.options import AsJson, CorpusFolder, Tasks


def build(
    suite: Annotated[str, typer.Argument(metavar="SUITE", help="The tasks: agentdojo.")],
    out: Annotated[Path, typer.Option(metavar="CORPUS", help="A new folder for the corpus.")],
    tasks: Tasks = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses cues and faults.")] = 0,
    witnesses: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A study whose passing runs may serve as witnesses."),
    ] = None,
    no_gold: Annotated[
        bool, typer.Option("--no-gold", help="Ignore the tasks' own solutions.")
    ] = False,
) -> None:
    """Turn a suite's tasks into proved families."""
    from backdrop.cli.display import Meter, note
    from backdrop.corpus import builder
    from backdrop.corpus import format as corpora
    from backdrop.corpus.selection import matching
    from backdrop.errors import BadInput
    from backdrop.report.corpus_view import coverage
    from backdrop.study.sources import recorded_solutions, require_families
    from backdrop.suites import Suites

    if no_gold and not witnesses:
        raise BadInput("--no-gold leaves no witnesses. Add --witnesses STUDY.")
    corpora.require_room(out)
    with closing(Suites()) as suites, Meter("Proving") as meter:
        engine = suites[suite]
        recorded = recorded_solutions(witnesses) if witnesses else None
        everything = {task.id: task for task in engine.tasks()}
        chosen = [everything[task] for task in matching(list(everything), tasks or ())]
        corpus = builder.build(
            engine, chosen, seed, recorded=recorded, gold=not no_gold, tick=meter
        )
    require_families(corpus)
    corpora.save(corpus, out)
    print(coverage(corpus))
    note(f"Read it with: backdrop show {shlex.quote(str(out))}")


def check(corpus: CorpusFolder) -> None:
    """Execute every proof again. Exits 1 if one fails."""
    from backdrop.cli.display import Meter
    from backdrop.corpus import checking
    from backdrop.corpus import format as corpora
    from backdrop.report.text import inert
    from backdrop.suites import Suites

    loaded = corpora.load(corpus)
    with closing(Suites()) as suites, Meter("Checking") as meter:
        results = checking.check(loaded, suites, meter)
    failed = [each for each in results if not each.proof.holds]
    for each in failed:
        print(inert(f"{each.task}, {each.subject}: {each.proof.name} fails: {each.proof.detail}"))
    held = len(results) - len(failed)
    print(f"{held} of {len(results)} proofs hold, in {len(loaded.families)} families.")
    raise typer.Exit(1 if failed else 0)


def show(
    corpus: CorpusFolder,
    task: Annotated[
        str | None, typer.Argument(metavar="[TASK]", help="A task, or a pattern like 'slack_*'.")
    ] = None,
    json: AsJson = False,
) -> None:
    """List a corpus, or read a task's cues and proofs."""
    from backdrop.cli import display
    from backdrop.corpus import format as corpora
    from backdrop.corpus.selection import matching
    from backdrop.report import corpus_view
    from backdrop.report.text import plain

    loaded = corpora.load(corpus)
    if task is not None:
        loaded = loaded.only(matching(loaded.tasks, [task]))
    if json:
        print(corpus_view.corpus_json(loaded))
    elif task is None:
        display.show(corpus_view.overview(loaded))
        display.note(f"Read a task's cues with: backdrop show {shlex.quote(str(corpus))} TASK")
    else:
        display.show(part for family in loaded.families for part in corpus_view.detail(family))
        display.show(plain(f"{name} is left out: {why}") for name, why in loaded.skipped.items())
