"""The `gate` command."""

import typer

from backdrop.cli.figures import prepare_for_figures, print_figures
from backdrop.cli.options import takes
from backdrop.config import GateCommandConfig


@takes(GateCommandConfig)
def gate(config: GateCommandConfig) -> None:
    """Exit 0 only if the runs show that every limit holds.

    A RATE is written 5% or 0.05. A limit that fails, too few runs to say, and missing runs all
    exit 1.
    """
    prepare_for_figures(config.json, config.markdown)
    from backdrop.api.gating import gate_study
    from backdrop.cli.display import note
    from backdrop.report.text.gate import headline, outline

    found = gate_study(config)
    if config.json or config.markdown:
        note(headline(found))
    print_figures(found, lambda: outline(found), config.json, config.markdown)
    raise typer.Exit(0 if found.passed else 1)
