"""Sends a step to the study's background process, and prints the reply.

A step must take well under a second, so this module imports very little.
"""

import os
import sys
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from backdrop.digests import package_digest
from backdrop.errors import BackdropError, BadInput, Killed
from backdrop.process import daemon
from backdrop.report.text.escape import console, escape_controls


class Request(TypedDict):
    step: str
    """The name of a method of `Steps`."""
    arguments: list[Any]
    player: str | None
    console: dict[str, Any]
    """The arguments for a console that writes as the command's own would."""


class Reply(TypedDict):
    stdout: str
    stderr: str
    failure: NotRequired[tuple[str, int]]
    """A message and an exit code."""


def identify_study(study: Path) -> str:
    """Return a text that changes when the study is deleted, or another takes its place."""
    try:
        found = (study / "study.json").stat()
    except OSError:
        return ""
    return f"{found.st_ino}-{found.st_mtime_ns}"


def send_step(study: Path, player: str | None, step: str, *arguments: Any) -> None:
    ours = console()
    look = {
        "width": ours.width,
        "force_terminal": ours.is_terminal,
        "color_system": ours.color_system,
        "no_color": ours.no_color,
    }
    reply = _get_reply(
        study, Request(step=step, arguments=list(arguments), player=player, console=look)
    )
    print(reply["stdout"], end="", flush=True)
    print(reply["stderr"], end="", file=sys.stderr)
    if "failure" in reply:
        message, code = reply["failure"]
        raise BadInput(message) if code == 2 else BackdropError(message)


def _get_reply(study: Path, request: Request) -> Reply:
    if identity := identify_study(study):
        installed = [sys.executable, *map(os.getenv, ("BACKDROP_CACHE", "PYTHONPATH"))]
        version = repr([identity, package_digest(), *installed])
        try:
            reply: Reply = daemon.ask(
                f"{__package__}.server", os.path.realpath(study), version, request
            )
            return reply
        except Killed as error:
            raise Killed(
                f"{error} Earlier steps are kept. This step was stored whole or not at all, so "
                "read what it would have changed before you repeat it."
            ) from error
        except daemon.Unreachable as error:  # Some sandboxes allow no sockets.
            warning = f"No background process can be used ({error}), so each step is slow."
            print(escape_controls(warning), file=sys.stderr)

    from backdrop.cli.play.server import answer_once

    return answer_once(study, request)
