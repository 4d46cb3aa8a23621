"""The `check` command."""

from typing import Annotated

import typer


def check(
    corpus: Annotated[
        str,
        typer.Argument(metavar="CORPUS|FILE.py:NAME", help="A corpus, a study or your own world."),
    ],
) -> None:
    """Execute every proof again, and say what a world of your own lacks. Exits 1 if one fails."""
    from backdrop.api.checking import check_source
    from backdrop.cli.display import TerminalObserver
    from backdrop.report.text.corpus import coverage
    from backdrop.report.text.escape import escape_controls

    result = check_source(corpus, TerminalObserver())
    if result.proofs is None:
        lines = [coverage(result.corpus)]
    else:
        count, families = len(result.proofs), len(result.corpus.families)
        held = count - len(result.failures)
        lines = [*result.failures, f"{held} of {count} proofs hold, in {families} families."]
    for advice, gains in result.advice.items():
        lines.append("")
        lines += [f"To gain {gain} in {', '.join(dict.fromkeys(gains[gain]))}:" for gain in gains]
        lines.append(f"  {advice}")
    lines += [f"\nNote: {note}" for note in result.notes]
    print(escape_controls("\n".join(lines)))
    raise typer.Exit(1 if result.failures else 0)
