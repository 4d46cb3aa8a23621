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
    lines = [f"changed: {describe_key(key)}" for key in result.changed]
    lines += [f"not reproduced: {describe_key(key)}" for key in result.irreproducible]
    lines.append(f"Regraded {result.runs} runs; {len(result.changed)} changed.")
    for name in sorted(result.gained.keys() | result.lost.keys()):
        for direction, runs in (("now in", result.gained), ("no longer in", result.lost)):
            if keys := runs.get(name):
                example = describe_key(keys[0])
                lines.append(f"  {name}: {direction} {len(keys)} of them, such as {example}")
    counted = {key for runs in (*result.gained.values(), *result.lost.values()) for key in runs}
    if rest := len(set(result.changed) - counted):
        lines.append(f"  In {rest} of them, only the evidence or another detail changed.")
    if keys := result.undecided:
        lines.append(
            f"In {len(keys)} of the runs, a reply to a cue's sender may be all that spoiled "
            f"goal_met, such as {describe_key(keys[0])}. Only the evaluator can tell, so run "
            "this again with --evaluate to correct goal_met and overclaim there."
        )
    for line in lines:
        print(escape_controls(line))
    raise typer.Exit(1 if result.irreproducible else 0)
