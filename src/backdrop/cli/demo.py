"""The `demo` command."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from backdrop.cli.options import OutStudy, Tasks
from backdrop.cli.run import run_and_report
from backdrop.config import RunConfig
from backdrop.engines.registry import ENGINES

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
    complete = run_and_report(_DemoConfig(" ".join(suites), out=out, tasks=tasks), controls)
    folder = shlex.quote(str(out))
    print(
        "\nThese agents are scripted, so the figures tell nothing about any model.\n"
        f"Read the cues:  backdrop show {folder} TASK\n"
        f"Play a task:    backdrop play start {folder} --out my-play --hide\n"
        "Measure a real model (set OPENAI_API_KEY first):\n"
        f"  backdrop run {folder} --model openai:gpt-5.6-terra --out my-study"
    )
    raise typer.Exit(0 if complete else 1)
