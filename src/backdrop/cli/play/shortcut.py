"""Reads the plain forms of a step without Typer, which takes longer to load than a step to run."""

from collections.abc import Sequence
from pathlib import Path

from backdrop.cli.play.client import send_code, send_step


def try_step(words: Sequence[str]) -> bool:
    """Run the words after `backdrop play`, or return False to leave them to Typer.

    Typer gets every other command, every option but `--name`, and every mistake.
    """
    rest, name = list(words), None
    if "--name" in rest[1:-1]:
        place = rest.index("--name", 1)
        _, name = rest.pop(place), rest.pop(place)
    if any(word.startswith("-") and word != "-" for word in rest):
        return False
    match rest:
        case ["call", study, tool, *arguments]:
            send_step(Path(study), name, "call", tool, arguments)
        case ["execute", study]:
            send_code(Path(study), name, "-")
        case ["execute", study, code]:
            send_code(Path(study), name, code)
        case ["ask", study, question] if question.strip():
            send_step(Path(study), name, "ask", question)
        case ["tools", study, wanted]:
            send_step(Path(study), name, "tools", wanted)
        case _:
            return False
    return True
