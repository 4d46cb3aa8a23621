"""The `run` command."""

import gc
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from backdrop.cli.figures import prepare_for_figures
from backdrop.cli.options import takes
from backdrop.cli.report import print_screen
from backdrop.config import RunConfig

if TYPE_CHECKING:
    from backdrop.agents.spec import AgentSpec
    from backdrop.corpus.store import Corpus
    from backdrop.study.scheduler import Invocation


@takes(RunConfig)
def run(config: RunConfig) -> None:
    """Run an agent through every variant. The same command resumes."""
    gc.set_threshold(100_000)  # Imports and a large plan make many objects, and little garbage.
    from backdrop.agents.spec import read_agents
    from backdrop.cli.display import TerminalObserver, print_blocks
    from backdrop.report.text.progress import forecast_blocks
    from backdrop.study.dry_run import forecast

    specs = read_agents(config)
    if config.dry_run:
        print_blocks(forecast_blocks(forecast(config, specs, TerminalObserver()), config.max_cost))
    elif not _run_and_report(config, specs):
        raise typer.Exit(1)


def _run_and_report(config: RunConfig, specs: Mapping[str, "AgentSpec"]) -> bool:
    """Run with a progress bar, print the report, and say whether every run has a verdict."""
    from backdrop.cli.display import ProgressBar, TerminalObserver, note
    from backdrop.report.text import progress
    from backdrop.report.text.corpus import coverage, text_notes
    from backdrop.study.launch import launch

    kinds = {spec.kind for spec in specs.values()}
    title = next(iter(specs)) if len(specs) == 1 else f"{len(specs)} agents"
    bar = ProgressBar(f"{title} (scripted)" if kinds == {"control"} else title)

    class RunObserver(TerminalObserver):
        def on_corpus(self, corpus: "Corpus") -> None:
            bar.note("\n".join([coverage(corpus), *text_notes(corpus)]))

        def on_runs(self, invocation: "Invocation") -> None:
            planned = sum(queue.planned for queue in invocation.queues.values())
            line = progress.live_line(invocation, "model" in kinds)
            bar(planned - invocation.missing, planned, line)

    with bar, stop_on_sigterm():
        invocation = launch(config, specs, RunObserver())
    for text in progress.closing_notes(invocation):
        note(text)
    invocation.require_usable_agents()
    _report(config, [name for name in invocation.queues if name not in invocation.misconfigured])
    return not invocation.missing


def _report(config: RunConfig, agents: Sequence[str]) -> None:
    """Report on the agents that have just run, and not on the rest of the study."""
    prepare_for_figures(json=False, markdown=False)
    from backdrop.api.reporting import make_report
    from backdrop.study.store.reader import StudyReader

    with StudyReader(config.folder) as study:
        chosen = agents if len(study.agents()) > len(agents) else ()
    options = [word for name in chosen for word in ("--agent", name)]
    print_screen(make_report(config.folder, "scenario", agents=chosen), config.folder, options)


@contextmanager
def stop_on_sigterm() -> Iterator[None]:
    """Make a batch system's SIGTERM end a study as Ctrl-C does."""
    from backdrop.cli.display import note

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        note("Interrupted. Runs and paid replies are kept; run the same command to resume.")
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
