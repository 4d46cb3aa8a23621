"""Where the `backdrop` command starts. It imports little, so that a step of `play` is quick."""

import io
import os
import sys

from backdrop.cli.failures import FAILURES, explain_failure


def _run(words: list[str]) -> None:
    if words[:1] == ["play"]:
        from backdrop.cli.play.shortcut import try_step

        if try_step(words[1:]):
            return

    from backdrop.cli.app import app

    app(prog_name="backdrop")


def _fail(message: str, code: int) -> None:
    from backdrop.report.text.escape import escape_controls

    print(f"backdrop: {escape_controls(message)}", file=sys.stderr)
    sys.exit(code)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(sys.argv[1:])
    except BrokenPipeError:  # As in `backdrop export | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(130)  # As Typer does.
    except FAILURES as error:
        _fail(*explain_failure(error))
