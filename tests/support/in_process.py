"""Running the command in this process, where one of its own would prove nothing more."""

import gc
import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

from backdrop.cli.main import main
from tests.support.commands import environment


def backdrop(*arguments, code=0):
    out, err, status = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO(), 0
    threshold = gc.get_threshold()
    with (
        mock.patch.object(sys, "argv", ["backdrop", *map(str, arguments)]),
        mock.patch.dict(os.environ, environment(), clear=True),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as exit:
            status = exit.code
        finally:
            gc.enable()
            gc.set_threshold(*threshold)
    out.seek(0)
    done = SimpleNamespace(stdout=out.read(), stderr=err.getvalue())
    assert status == code, done.stdout + done.stderr
    return done
