"""The `init` command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from backdrop.engines.registry import ENGINES
from backdrop.errors import BadInput


def init(
    file: Annotated[
        Path, typer.Argument(metavar="[FILE.py]", help="A new file, or a folder for my_world.py.")
    ] = Path("my_world.py"),
) -> None:
    """Write a small working world, to turn into your own."""
    from backdrop.report.text.escape import escape_controls

    if file.is_dir() or not file.suffix:
        file /= "my_world.py"
    if file.suffix != ".py":
        raise BadInput(f"A world is a Python file. Give a name like {file.with_suffix('.py')}.")
    starter = next(engine.starter for engine in ENGINES if engine.starter).read_bytes()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as new:
            new.write(starter)
    except FileExistsError as error:
        raise BadInput(
            f"{file} already exists, and was left as it is. Give `init` another name."
        ) from error
    world = shlex.quote(f"{file}:world")
    print(
        escape_controls(
            f"Wrote {file}. Next:\n"
            f"  backdrop check {world}\n"
            f"  backdrop run {world} --agent gullible --out my-world-study\n"
            "  backdrop show my-world-study approve_train_fare\n"
            "Then put your own state, tools and tasks in it. `check` says what each task lacks.\n"
            "To measure a real agent, give `run` --model or --command in place of --agent."
        )
    )
