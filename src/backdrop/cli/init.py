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
    mcp: Annotated[
        Path | None,
        typer.Option(metavar="mcp.json", help="Draft a world of the MCP servers in this config."),
    ] = None,
) -> None:
    """Write a small working world to turn into your own, or draft one for MCP servers."""
    from backdrop.report.text.escape import escape_controls

    if file.is_dir() or not file.suffix:
        file /= "my_world.py"
    if file.suffix != ".py":
        raise BadInput(f"A world is a Python file. Give a name like {file.with_suffix('.py')}.")
    text, todo = next(filter(None, (engine.draft(file, mcp) for engine in ENGINES)))
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(text)
    except FileExistsError as error:
        raise BadInput(
            f"{file} already exists, and was left as it is. Give `init` another name."
        ) from error
    world = shlex.quote(f"{file}:world")
    commands = [
        f"  backdrop check {world}",
        f"  backdrop run {world} --agent gullible --out my-world-study",
    ]
    if mcp:
        lines = [f"Wrote {file}.", *todo, "Write your tasks at the end of the file. Then run:"]
        lines += commands
    else:
        lines = [
            f"Wrote {file}. Next:",
            *commands,
            "  backdrop show my-world-study approve_train_fare",
            "Then put your own state, tools and tasks in it. `check` says what each task lacks.",
        ]
    lines.append("To measure a real agent, give `run` --model or --command in place of --agent.")
    print(escape_controls("\n".join(lines)))
