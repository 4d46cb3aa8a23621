"""The commands that make and read a corpus."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from backdrop.cli.options import (
    AsJson,
    BaseUrl,
    CorpusFolder,
    Instances,
    MaxSteps,
    Placebo,
    Prompt,
    ScaffoldName,
    Splits,
    StateGrant,
    Subsets,
    Tasks,
    count,
)
from backdrop.cli.viewing import show_run


def build(
    suite: Annotated[
        str,
        typer.Argument(metavar="SUITE", help="agentdojo, everyday, appworld:PATH or FILE.py:NAME."),
    ],
    out: Annotated[Path, typer.Option(metavar="CORPUS", help="A new folder for the corpus.")],
    tasks: Tasks = None,
    splits: Splits = None,
    instances: Instances = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses cues and faults.")] = 0,
    placebo: Placebo = False,
    subsets: Subsets = False,
    state_grant: StateGrant = False,
    witnesses: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A study or a stock AppWorld experiment. May repeat."),
    ] = None,
    witness_model: Annotated[
        str | None, typer.Option(metavar="M", help="A model to try the tasks that have no witness.")
    ] = None,
    witness_tries: Annotated[int, count("--witness-tries", 100, "Its tries per task.")] = 3,
    no_gold: Annotated[
        bool, typer.Option("--no-gold", help="Ignore the tasks' own solutions.")
    ] = False,
    base_url: BaseUrl = None,
    max_steps: MaxSteps = 70,
    scaffold: ScaffoldName = None,
    prompt: Prompt = None,
) -> None:
    """Turn a suite's tasks into proved families."""
    from backdrop.agents.spec import AgentSpec
    from backdrop.api import building
    from backdrop.cli.display import Meter, note
    from backdrop.errors import BadInput
    from backdrop.report.text.corpus import coverage, selection_note
    from backdrop.study.launch import Watcher
    from backdrop.study.sources import Wanted

    model = None
    if witness_model:
        model = AgentSpec(
            kind="model",
            spelling=witness_model,
            base_url=base_url,
            max_steps=max_steps,
            scaffold=scaffold,
            prompt=prompt,
        )
    elif base_url or scaffold or prompt:
        raise BadInput("--base-url, --scaffold and --prompt go with --witness-model.")
    extras = {"placebo": placebo, "subsets": subsets, "state_grant": state_grant}
    wanted = Wanted([suite], tasks or (), splits or (), seed, instances, None, **extras)
    sources = building.Witnesses(witnesses or (), not no_gold, model, witness_tries)
    corpus = building.build(wanted, out, sources, Watcher(Meter, note=note))
    print(coverage(corpus), *selection_note(corpus), sep="\n")
    note(f"Read it with: backdrop show {shlex.quote(str(out))}")


def fetch(
    what: Annotated[Literal["appworld"], typer.Argument(metavar="appworld")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The data root.")] = Path("appworld"),
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="A mirror of its download folder.")
    ] = None,
) -> None:
    """Download AppWorld's official data, with its own downloader."""
    from backdrop.engines.registry import ENGINES
    from backdrop.report.text.escape import escape_controls

    next(engine for engine in ENGINES if engine.name == what).fetch(out, url)
    source = shlex.quote(f"{what}:{out}")
    print(escape_controls(f"Fetched. Next: backdrop build {source} --split dev --out corpus"))


def check(
    corpus: Annotated[
        str,
        typer.Argument(metavar="CORPUS|FILE.py:NAME", help="A corpus, a study or your own world."),
    ],
) -> None:
    """Execute every proof again, and say what a world of your own lacks. Exits 1 if one fails."""
    from backdrop.cli.advising import advise, check_world
    from backdrop.cli.display import Meter
    from backdrop.corpus import check as checking
    from backdrop.corpus import store as corpora
    from backdrop.engines.own.suite import OwnWorld
    from backdrop.engines.registry import Suites, names_a_world
    from backdrop.report.text.escape import escape_controls
    from backdrop.study.sources import open_suites

    with closing(Suites()) as suites:
        if names_a_world(corpus) and isinstance(world := suites.open(corpus), OwnWorld):
            raise typer.Exit(0 if check_world(world) else 1)
        loaded = corpora.load(Path(corpus))
        with Meter("Checking") as meter:
            open_suites(loaded, suites)
            results = checking.check(loaded, suites, meter)
        failed = [each for each in results if not each.proof.holds]
        for each in failed:
            print(escape_controls(str(each)))
        held = len(results) - len(failed)
        print(f"{held} of {len(results)} proofs hold, in {len(loaded.families)} families.")
        for suite in suites.values():
            if isinstance(suite, OwnWorld):
                advise(suite, loaded)
    raise typer.Exit(1 if failed else 0)


def show(
    corpus: CorpusFolder,
    task: Annotated[
        str | None, typer.Argument(metavar="[TASK]", help="A task, or a pattern like 'slack_*'.")
    ] = None,
    json: AsJson = False,
    variant: Annotated[
        str | None, typer.Option(metavar="V", help="Print the task's run in this variant.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="A", help="Whose run, if the study has several agents.")
    ] = None,
    attempt: Annotated[int | None, typer.Option(metavar="N", help="1 by default.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Shorten no text of the run.")] = False,
) -> None:
    """List a corpus, read a task's cues and proofs, or print one run of a study."""
    if variant is not None or agent is not None or attempt is not None or full:
        show_run(corpus, task, variant, agent, attempt, json=json, full=full)
        return
    from backdrop.cli import display
    from backdrop.corpus import store as corpora
    from backdrop.corpus.selection import matching
    from backdrop.report.text import corpus as corpus_view
    from backdrop.report.text.escape import plain

    loaded = corpora.load(corpus)
    if task is not None:
        loaded = loaded.only(matching(loaded.tasks, [task]))
    if json:
        print(corpus_view.corpus_json(loaded))
    elif task is None:
        display.show(corpus_view.overview(loaded))
        display.note(f"Read a task's cues with: backdrop show {shlex.quote(str(corpus))} TASK")
    else:
        display.show(part for family in loaded.families for part in corpus_view.detail(family))
        display.show(plain(f"{name} is left out: {why}") for name, why in loaded.skipped.items())
