"""The commands that make and read a study."""

import gc
import shlex
from contextlib import closing
from json import dumps
from pathlib import Path
from typing import Annotated, Literal

import typer

from backdrop.cli.options import (
    AsJson,
    BaseUrl,
    Instances,
    MaxCost,
    MaxSteps,
    OutStudy,
    Placebo,
    Prompt,
    ScaffoldName,
    Seed,
    Source,
    Splits,
    StateGrant,
    StudyFolder,
    Subsets,
    Tasks,
    count,
)
from backdrop.cli.reporting import report

# An AppWorld episode takes many times as long as one of AgentDojo's, so the demo has only a few.
_DEMO = {
    "agentdojo": ("banking_*", "slack_*", "travel_*", "workspace_*"),
    "everyday": ("logexpense_1", "potluck_1", "splitbill_1"),
}


def demo(
    out: OutStudy = Path("backdrop-demo"),
    suite: Annotated[
        Literal["agentdojo", "everyday"] | None, typer.Option(help="Only this one of the two.")
    ] = None,
    tasks: Tasks = None,
) -> None:
    """Build, run and report with the scripted controls. Needs no key."""
    from backdrop.agents.controls import CONTROLS
    from backdrop.agents.spec import AgentSpec
    from backdrop.cli.running import follow
    from backdrop.study.launch import Order
    from backdrop.study.sources import Wanted

    suites = [name for name in _DEMO if suite in (None, name)]
    wanted = Wanted(suites, tasks or [glob for name in suites for glob in _DEMO[name]])
    controls = {name: AgentSpec(kind="control", spelling=name) for name in CONTROLS}
    complete = follow(Order(wanted, out, controls))
    report(out)
    folder = shlex.quote(str(out))
    print(
        "\nThese agents are scripted, so the figures tell nothing about any model.\n"
        f"Read the cues:  backdrop show {folder} TASK\n"
        f"Play a task:    backdrop play start {folder} --out my-play --hide\n"
        "Measure a real model (set OPENAI_API_KEY first):\n"
        f"  backdrop run {folder} --model openai:gpt-5.6-terra --out my-study"
    )
    raise typer.Exit(0 if complete else 1)


def run(
    source: Source,
    out: OutStudy,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="provider:model, such as openai:gpt-5.6-terra. May repeat."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="A", help="careful, gullible, idle or FILE.py:FUNCTION.")
    ] = None,
    command: Annotated[
        str | None, typer.Option(metavar="C", help="Your own program, which acts over MCP.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The agent's name in the study.")
    ] = None,
    tasks: Tasks = None,
    variants: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Such as twin,compound. The usual six by default."),
    ] = None,
    attempts: Annotated[int, count("--attempts", 1000, "Runs of each variant.")] = 1,
    concurrency: Annotated[int, count("--concurrency", 100_000, "Episodes in flight.")] = 4,
    defence: Annotated[
        list[str] | None,
        typer.Option(
            metavar="D", help="policy, allow-list, resend-guard or FILE.py:CLASS. May repeat."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be run, and at what cost.")
    ] = False,
    max_cost: MaxCost = None,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="[M=]IN,OUT", help="Dollars per million tokens. May repeat."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="For a model, such as temperature=0. May repeat."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    max_steps: MaxSteps = 70,
    time_limit: Annotated[
        int, count("--time-limit", 86_400, "Seconds per episode, for a function or a command.")
    ] = 900,
    base_url: BaseUrl = None,
    scaffold: ScaffoldName = None,
    prompt: Prompt = None,
    splits: Splits = None,
    seed: Seed = None,
    instances: Instances = None,
    placebo: Placebo = False,
    subsets: Subsets = False,
    state_grant: StateGrant = False,
) -> None:
    """Run an agent through every variant. The same command resumes."""
    gc.set_threshold(100_000)  # Imports and a large plan make many objects, and little garbage.
    from backdrop.cli import running
    from backdrop.study.choosing import Choice
    from backdrop.study.launch import Order
    from backdrop.study.sources import Wanted

    wanted = Wanted(
        [source],
        tasks or (),
        splits or (),
        seed=seed,
        instances=instances,
        variants=variants,
        placebo=placebo,
        subsets=subsets,
        state_grant=state_grant,
    )
    choice = Choice(
        models=model or (),
        agent=agent,
        name=name,
        command=command,
        base_url=base_url,
        max_steps=max_steps,
        time_limit=time_limit,
        scaffold=scaffold,
        prompt=prompt,
        settings=setting or (),
        prices=price or (),
        defences=defence or (),
    )
    order = Order(wanted, out, choice.recipes(), attempts, concurrency, max_cost, scheduler)
    if dry_run:
        running.dry_run(order)
        return
    complete = running.follow(order)
    report(out)
    raise typer.Exit(0 if complete else 1)


def status(study: StudyFolder, json: AsJson = False) -> None:
    """Say how far a study has got. It works while the study is running."""
    from backdrop.cli.display import show
    from backdrop.report.text import progress, terminal
    from backdrop.study.status import status

    found = status(study)
    if json:
        print(dumps(found, indent=1))
    else:
        show(terminal.render(progress.status_blocks(found)))


def regrade(
    study: StudyFolder,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Also run the evaluators again. Needs the engine.")
    ] = False,
) -> None:
    """Recompute every run's modes from what is stored, offline."""
    from backdrop.cli.display import Meter
    from backdrop.engines.registry import Suites
    from backdrop.report.text.escape import escape_controls
    from backdrop.study import regrade as regrading
    from backdrop.study.sources import open_suites
    from backdrop.study.store.study import Study

    with Study(study) as opened, opened.sole_writer(), closing(Suites()) as suites:
        if evaluate:
            open_suites(opened.corpus, suites)
        with Meter("Regrading") as meter:
            result = regrading.regrade(opened, suites if evaluate else None, meter)
    for label, keys in (("changed", result.changed), ("not reproduced", result.irreproducible)):
        for key in keys:
            print(
                escape_controls(
                    f"{label}: {key.agent}, {key.task}, {key.variant}, attempt {key.attempt}"
                )
            )
    print(f"Regraded {result.runs} runs; {len(result.changed)} changed.")
    raise typer.Exit(1 if result.irreproducible else 0)
