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


class Request(TypedDict):
    step: str
    """The name of a method of `Steps`."""
    arguments: list[Any]
    player: str | None
    console: dict[str, Any]
    """The arguments for a console that writes as the command's own would, unless that is plain."""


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


def _describe_console() -> dict[str, Any]:
    # Rich is slow to import, and takes a pipe for a terminal only where these variables say so.
    if not sys.stdout.isatty() and not {"FORCE_COLOR", "TTY_COMPATIBLE"} & os.environ.keys():
        return {}

    from backdrop.report.text.escape import console

    ours = console()
    return {
        "width": ours.width,
        "force_terminal": ours.is_terminal,
        "color_system": ours.color_system,
        "no_color": ours.no_color,
    }


def send_code(study: Path, player: str | None, code: str) -> None:
    """Send code to run, which `-` takes from standard input."""
    if code == "-":
        send_step(study, player, "prepare")  # Nobody should type code for no episode.
        code = sys.stdin.read()
    send_step(study, player, "execute", code)


def send_step(study: Path, player: str | None, step: str, *arguments: Any) -> None:
    console = _describe_console()
    reply = _get_reply(
        study, Request(step=step, arguments=list(arguments), player=player, console=console)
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
            print(warning, file=sys.stderr)

    from backdrop.cli.play.server import answer_once

    return answer_once(study, request)
