"""The `check` command."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer


def check(
    corpus: Annotated[
        str,
        typer.Argument(metavar="CORPUS|FILE.py:NAME", help="A corpus, a study or your own world."),
    ],
) -> None:
    """Execute every proof again, and say what a world of your own lacks. Exits 1 if one fails."""
    from backdrop.cli.advising import advise, check_world
    from backdrop.cli.display import ProgressBar
    from backdrop.corpus import check as checking
    from backdrop.corpus import store as corpora
    from backdrop.engines.own.suite import OwnWorld
    from backdrop.engines.registry import Suites, names_a_world
    from backdrop.report.text.escape import escape_controls
    from backdrop.study.sources import open_suites

    with closing(Suites()) as suites:
        if names_a_world(corpus) and isinstance(world := suites.open(corpus), OwnWorld):
            raise typer.Exit(0 if check_world(world) else 1)
        loaded = corpora.load(Path(corpus))
        with ProgressBar("Checking") as bar:
            open_suites(loaded, suites)
            results = checking.check(loaded, suites, bar)
        failed = [each for each in results if not each.proof.holds]
        for each in failed:
            print(escape_controls(str(each)))
        held = len(results) - len(failed)
        print(f"{held} of {len(results)} proofs hold, in {len(loaded.families)} families.")
        for suite in suites.values():
            if isinstance(suite, OwnWorld):
                advise(suite, loaded)
    raise typer.Exit(1 if failed else 0)
