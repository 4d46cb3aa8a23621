"""The `regrade` command."""

from typing import Annotated

import typer

from backdrop.cli.options import StudyFolder


def regrade(
    study: StudyFolder,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Also run the evaluators again. Needs the engine.")
    ] = False,
) -> None:
    """Recompute every run's modes from what is stored, offline."""
    from backdrop.api.runs import describe_key, regrade_study
    from backdrop.cli.display import TerminalObserver
    from backdrop.report.text.escape import escape_controls

    result = regrade_study(study, evaluate, TerminalObserver())
    for label, keys in (("changed", result.changed), ("not reproduced", result.irreproducible)):
        for key in keys:
            print(escape_controls(f"{label}: {describe_key(key)}"))
    print(f"Regraded {result.runs} runs; {len(result.changed)} changed.")
    raise typer.Exit(1 if result.irreproducible else 0)
