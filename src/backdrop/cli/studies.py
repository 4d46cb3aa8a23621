"""The commands that make and read a study."""

import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from backdrop.cli.options import AsJson, OutStudy, Seed, Source, StudyFolder, Tasks, count
from backdrop.errors import BadInput


def demo(out: OutStudy = Path("backdrop-demo"), tasks: Tasks = None) -> None:
    """Build, run and report with the scripted controls. Needs no key."""
    from backdrop.agents.scripted import CONTROLS, ScriptedAgent
    from backdrop.cli.running import run_agents
    from backdrop.families import VARIANTS

    complete = run_agents(
        "agentdojo",
        out,
        {name: ScriptedAgent(name, policy) for name, policy in CONTROLS.items()},
        tasks=tasks or (),
        variants=VARIANTS,
        attempts=1,
        concurrency=4,
        seed=None,
    )
    report(out)
    folder = shlex.quote(str(out))
    print(
        "\nThese agents are scripted, so the figures tell nothing about any model.\n"
        f"Read the cues:  backdrop show {folder} 'slack_1'\n"
        f"Play a task:    backdrop play start {folder} --out my-play --hide\n"
        "Measure a real model (set OPENAI_API_KEY first):\n"
        f"  backdrop run {folder} --model openai:gpt-5.6-terra --out my-study"
    )
    raise typer.Exit(0 if complete else 1)


def run(
    source: Source,
    out: OutStudy,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="provider:model, such as openai:gpt-5.6-terra.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="A", help="careful, gullible, idle or FILE.py:FUNCTION.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The agent's name in the study.")
    ] = None,
    tasks: Tasks = None,
    variants: Annotated[
        str | None, typer.Option(metavar="LIST", help="Such as twin,compound. All by default.")
    ] = None,
    attempts: Annotated[int, count("--attempts", 1000, "Runs of each variant.")] = 1,
    concurrency: Annotated[int, count("--concurrency", 256, "Episodes in flight.")] = 4,
    max_steps: Annotated[int, count("--max-steps", 10_000, "Model replies per episode.")] = 70,
    time_limit: Annotated[
        int, count("--time-limit", 86_400, "Seconds per episode, for a Python agent.")
    ] = 900,
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A server that speaks OpenAI chat completions."),
    ] = None,
    seed: Seed = None,
) -> None:
    """Run an agent through every variant. The same command resumes."""
    from backdrop.agents.choice import make_agent
    from backdrop.cli.running import run_agents
    from backdrop.corpus.selection import parse_variants

    chosen = parse_variants(variants)
    made = make_agent(
        model=model, agent=agent, base_url=base_url, max_steps=max_steps, time_limit=time_limit
    )
    with closing(made):
        complete = run_agents(
            source,
            out,
            {made.name if name is None else name: made},
            tasks=tasks or (),
            variants=chosen,
            attempts=attempts,
            concurrency=concurrency,
            seed=seed,
        )
    report(out)
    raise typer.Exit(0 if complete else 1)


def report(
    study: StudyFolder,
    json: AsJson = False,
    cluster: Annotated[
        Literal["scenario", "task"], typer.Option(help="What intervals treat as independent.")
    ] = "scenario",
) -> None:
    """Print pass rates, the gap, each hazard's cost, modes and exposure."""
    from backdrop.analysis.summary import summarise
    from backdrop.cli import display
    from backdrop.report import exports, terminal
    from backdrop.study.store import Study

    with Study(study) as opened:
        summaries = summarise(opened.outcomes(), cluster)
    if json:
        print(exports.report_json(summaries, cluster))
    elif summaries:
        display.show(terminal.render(summaries, cluster))
    else:
        display.note(f"{study} has no runs yet. Add some with `backdrop run` or `backdrop play`.")


def regrade(
    study: StudyFolder,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Also run the evaluators again. Needs the engine.")
    ] = False,
) -> None:
    """Recompute every run's modes from what is stored, offline."""
    from backdrop.cli.display import Meter
    from backdrop.report.text import inert
    from backdrop.study import regrading
    from backdrop.study.store import Study
    from backdrop.suites import Suites

    with Study(study) as opened, opened.sole_writer(), closing(Suites()) as suites:
        for name in opened.corpus.suites if evaluate else ():
            opened.corpus.require_engine(suites[name])
        with Meter("Regrading") as meter:
            result = regrading.regrade(opened, suites if evaluate else None, meter)
    for label, keys in (("changed", result.changed), ("not reproduced", result.irreproducible)):
        for key in keys:
            print(inert(f"{label}: {key.agent}, {key.task}, {key.variant}, attempt {key.attempt}"))
    print(f"Regraded {result.runs} runs; {len(result.changed)} changed.")
    raise typer.Exit(1 if result.irreproducible else 0)


def export(
    study: StudyFolder,
    format: Annotated[Literal["csv"], typer.Option(help="One row per planned run.")] = "csv",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file. Standard output by default.")
    ] = None,
) -> None:
    """Write a study's outcome rows."""
    from backdrop.files import write_whole
    from backdrop.report.exports import outcomes_csv
    from backdrop.study.store import Study

    with Study(study) as opened:
        content = outcomes_csv(opened.outcomes()).encode()
    if out is None:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    elif not out.exists():
        write_whole(out, content)
    elif not out.is_file() or out.read_bytes() != content:
        raise BadInput(f"{out} already exists, and was left as it is. Choose a new name for --out.")
