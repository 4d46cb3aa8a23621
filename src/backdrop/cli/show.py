"""The `show` command."""

import shlex
import sys
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from backdrop.cli.options import AsJson


def show(
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="A corpus or a study.")],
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
    cues: Annotated[
        bool, typer.Option("--cues", help="Print every cue's request and text, for --cues FILE.")
    ] = False,
) -> None:
    """List a corpus, read a task's cues and proofs, or print one run of a study."""
    from backdrop.cli import display

    if cues:
        _print_cues(corpus, task, json=json)
        return
    if variant is not None or agent is not None or attempt is not None or full:
        from backdrop.api.runs import load_run, load_twin
        from backdrop.report.text.run import replay
        from backdrop.report.timeline import as_json

        run = load_run(corpus, task, variant, agent, attempt)
        if json:
            print(as_json(run))
        else:
            display.show(replay(run, load_twin(corpus, run), full=full))
        return
    from backdrop.report.text import corpus as corpus_view
    from backdrop.report.text.escape import plain
    from backdrop.study.sources import load_corpus

    loaded = load_corpus(corpus, () if task is None else [task])
    if json:
        print(corpus_view.corpus_json(loaded))
    elif task is None:
        display.show(corpus_view.overview(loaded))
        display.note(f"Read a task's cues with: backdrop show {shlex.quote(str(corpus))} TASK")
    else:
        display.show(part for family in loaded.families for part in corpus_view.detail(family))
        display.show(plain(f"{name} is left out: {why}") for name, why in loaded.skipped.items())


def _print_cues(corpus: Path, task: str | None, *, json: bool) -> None:
    from backdrop.corpus.texts.cues_file import format_cues, list_entries
    from backdrop.study.sources import load_corpus

    loaded = load_corpus(corpus, () if task is None else [task])
    if json:
        print(dumps(list_entries(loaded), indent=1))
    else:  # TOML is UTF-8, whatever the terminal's encoding is.
        sys.stdout.buffer.write(format_cues(loaded).encode())
        sys.stdout.flush()
