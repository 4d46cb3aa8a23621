"""Reading a study's runs: in a browser, or one of them in the terminal."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from backdrop.cli.options import StudyFolder
from backdrop.errors import BadInput, suggestion
from backdrop.variants import EVERY_VARIANT, VARIANTS, variant_named


def view(
    study: StudyFolder,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="8765, or a free one if that is taken.")
    ] = None,
) -> None:
    """Browse a study's runs, each beside its twin. Works while they are being run."""
    from backdrop.cli.display import note
    from backdrop.report.viewer.server import listen

    with listen(study, port) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        note("Open that address in a browser on this machine. Ctrl-C stops the viewer.")
        server.serve_forever()


def show_run(
    study: Path,
    task: str | None,
    variant: str | None,
    agent: str | None,
    attempt: int | None,
    *,
    json: bool,
    full: bool,
) -> None:
    from backdrop.cli import display
    from backdrop.report.text.run import replay
    from backdrop.report.timeline import as_json, timeline
    from backdrop.study.store.snapshot import MOST_ATTEMPTS, take_snapshot
    from backdrop.study.store.study import RunKey

    if task is None or variant is None:
        raise BadInput("A run needs a task and a variant: backdrop show STUDY TASK --variant twin")
    if not (named := variant_named(variant)):
        raise BadInput(
            f"There is no variant named {variant!r}.{suggestion(variant, EVERY_VARIANT)} "
            f"Choose one like: {', '.join(VARIANTS)}."
        )
    if attempt is not None and not 1 <= attempt <= MOST_ATTEMPTS:
        raise BadInput(f"--attempt is {attempt}. Give a number from 1 to {MOST_ATTEMPTS:,}.")
    with take_snapshot(study) as now:
        now.family(task)
        if agent is None:
            agents = [name for name in now.scripted if now.of_family(name, task)]
            if not agents:
                raise BadInput(f"No agent has run {task}. Add one with `backdrop run`.")
            if len(agents) > 1:
                raise BadInput(f"Several agents ran {task}. Add --agent: {', '.join(agents)}.")
            agent = agents[0]
        key = RunKey(agent, task, named, attempt or 1)
        if not (run := now.run(key)):
            raise BadInput(now.why_missing(key))
    if json:
        print(as_json(timeline(run)))
    else:
        display.show(replay(timeline(run), full=full))
