"""How errors become messages and exit codes."""

import sqlite3

from backdrop.errors import BackdropError, BadInput

FAILURES = (BackdropError, OSError, sqlite3.Error)
"""The errors that are no fault in Backdrop's code, and so are shown without a traceback."""


def explain_failure(error: Exception) -> tuple[str, int]:
    """Return the message and the exit code for one of the `FAILURES`."""
    if isinstance(error, OSError):
        # A path that cannot be used is bad input; a full disk is not.
        where = f"{error.filename}: " if error.filename else ""
        advice = "Check the path and its permissions." if where else "Fix that and run again."
        return f"{where}{error.strerror or error}. {advice}", 2 if where else 1
    if isinstance(error, sqlite3.Error):
        return (
            f"The study's database failed: {error}. Committed runs are kept. "
            "Check that the disk has room, then run the same command again.",
            1,
        )
    return str(error), 2 if isinstance(error, BadInput) else 1
