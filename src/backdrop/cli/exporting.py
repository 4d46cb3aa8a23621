"""The formats of `export`."""

import sys
from contextlib import closing
from pathlib import Path

from backdrop.cli.display import Meter, note
from backdrop.errors import BadInput
from backdrop.files import write_whole
from backdrop.report.exports import outcomes_csv
from backdrop.report.text import inert
from backdrop.study import experiments
from backdrop.study.sources import open_suites
from backdrop.study.store import Study
from backdrop.suites import Suites


def csv(study: Study, out: Path | None) -> None:
    text = outcomes_csv(study.outcomes())
    content = text.encode()
    if out is None and sys.stdout.isatty():
        print(inert(text), end="")
    elif out is None:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    elif not out.exists():
        write_whole(out, content)
    elif not out.is_file() or out.read_bytes() != content:
        raise BadInput(f"{out} already exists, and was left as it is. Choose a new name for --out.")


def appworld(study: Study, out: Path | None) -> None:
    if out is None:
        raise BadInput("An experiment is a folder. Add --out ROOT/experiments/outputs/NAME.")
    tasks = [key.task for keys in experiments.twin_runs(study).values() for key in keys]
    with closing(Suites()) as suites, Meter("Exporting") as meter:
        open_suites(study.corpus.only(tasks), suites)
        for folder in experiments.export(study, suites, out, meter):
            print(inert(str(folder)))
    note(
        "This holds text from AppWorld's apps and tasks, which its licence lets you publish only "
        "encrypted (see `appworld pack`). So does the study."
    )
