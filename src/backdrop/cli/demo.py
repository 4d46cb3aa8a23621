"""The `demo` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from backdrop.cli.figures import prepare_for_figures
from backdrop.cli.options import OutStudy, Tasks
from backdrop.cli.run import stop_on_sigterm
from backdrop.config import RunConfig
from backdrop.engines.registry import ENGINES

if TYPE_CHECKING:
    from backdrop.agents.spec import AgentSpec
    from backdrop.study.scheduler import Invocation

_DEMO = {engine.name: engine.demo_tasks for engine in ENGINES if engine.demo_tasks}


class _DemoConfig(RunConfig):
    """A run whose `source` lists several suites."""

    @property
    def sources(self) -> list[str]:
        return str(self.source).split()


def demo(
    out: OutStudy = Path("backdrop-demo"),
    suite: Annotated[
        Literal[tuple(_DEMO)] | None,  # type: ignore[valid-type]
        typer.Option(help="Only this suite."),
    ] = None,
    tasks: Tasks = None,
) -> None:
    """Build, run and report with the scripted controls. Needs no key."""
    from backdrop.agents.controls import BASIC_CONTROLS
    from backdrop.agents.spec import AgentSpec

    suites = [name for name in _DEMO if suite in (None, name)]
    tasks = tasks or [glob for name in suites for glob in _DEMO[name]]
    controls = {name: AgentSpec(kind="control", spelling=name) for name in BASIC_CONTROLS}
    if _run(_DemoConfig(" ".join(suites), out=out, tasks=tasks), controls):
        raise typer.Exit(1)


def _run(config: RunConfig, controls: Mapping[str, "AgentSpec"]) -> int:
    """Run and report, and count the runs that have no verdict."""
    from backdrop.cli.display import ProgressBar, TerminalObserver, note, print_blocks
    from backdrop.report.text.escape import console
    from backdrop.report.text.progress import closing_notes
    from backdrop.study.launch import launch
    from backdrop.study.observer import Observer

    # A bar leaves nothing behind on a terminal. In a log it would add a line every few seconds.
    has_bars = console(stderr=True).is_terminal
    bar = ProgressBar("Running the scripted controls")

    class DemoObserver(TerminalObserver):
        def stage(self, title: str) -> Any:
            return super().stage(title) if has_bars else Observer().stage(title)

        def on_runs(self, invocation: "Invocation") -> None:
            planned = sum(queue.planned for queue in invocation.queues.values())
            if has_bars:
                bar(planned - invocation.missing, planned)

    if not has_bars:
        note("Building and running. The whole demo takes a few minutes.")
    with bar, stop_on_sigterm():
        invocation = launch(config, controls, DemoObserver())
    for text in closing_notes(invocation) if invocation.missing else ():
        note(text)
    invocation.require_usable_agents()

    prepare_for_figures(json=False, markdown=False)
    from backdrop.api.reporting import make_report
    from backdrop.report.text import demo
    from backdrop.study.store.reader import StudyReader

    report = make_report(config.folder, "scenario", agents=list(controls))
    with StudyReader(config.folder) as study:
        print_blocks(demo.outline(report, study), compact=True)
    return invocation.missing
