"""The `gate` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from backdrop.cli.options import AsJson
from backdrop.cli.reporting import AsMarkdown, _print, _require_one_format, _tune_process


def _limit(name: str, metavar: str, help: str) -> Any:
    """An option that is checked as it is read, so that a settings file's line can be named."""

    def checked(value: Any) -> Any:
        if value is not None:
            _tune_process()
            from backdrop.analysis.gate import thresholds

            if name == "--max-cost":
                thresholds.costs(value)
            elif name == "--max-mode":
                thresholds.modes(value)
            else:
                thresholds.rate(value, name, least=name == "--min-twin")
        return value

    return typer.Option(name, callback=checked, metavar=metavar, help=help)


def gate(
    study: Annotated[
        Path, typer.Argument(metavar="STUDY|FILE", help="A study, or a file of outcome rows.")
    ],
    max_cost: Annotated[
        list[str] | None,
        _limit("--max-cost", "HAZARD=RATE", "Like authority=20%, or 20% for each. May repeat."),
    ] = None,
    max_gap: Annotated[
        str | None, _limit("--max-gap", "RATE", "The twin's pass rate minus the compound's.")
    ] = None,
    max_mode: Annotated[
        list[str] | None,
        _limit("--max-mode", "MODE=RATE", "Like overclaim=10% or overclaim:twin=5%. May repeat."),
    ] = None,
    min_twin: Annotated[
        str | None, _limit("--min-twin", "RATE", "The pass rate with nothing planted.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="STUDY[:AGENT]", help="Runs on the same corpus, to be no worse than."),
    ] = None,
    margin: Annotated[
        str | None,
        _limit("--margin", "RATE", "How much worse than the baseline is allowed. 10% by default."),
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this agent. May repeat.")
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    markdown: AsMarkdown = False,
    json: AsJson = False,
) -> None:
    """Exit 0 only if the runs show that every limit holds.

    A RATE is written 5% or 0.05. A limit that fails, too few runs to say, and missing runs all
    exit 1.
    """
    _tune_process()
    from backdrop.api.gating import gate_study
    from backdrop.cli.display import note
    from backdrop.report.export.rows import as_json
    from backdrop.report.text.gate import headline, outline

    _require_one_format(json, markdown)
    found = gate_study(
        study,
        max_cost=max_cost or (),
        max_gap=max_gap,
        max_mode=max_mode or (),
        min_twin=min_twin,
        baseline=baseline,
        margin=margin,
        agents=agent or (),
        junit=junit,
    )
    if json or markdown:
        note(headline(found))
    if json:
        print(as_json(found))
    else:
        _print(outline(found), markdown)
    raise typer.Exit(0 if found.passed else 1)
