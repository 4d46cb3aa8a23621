"""A study's three files, and the refusal of a study that has lost any part of them."""

import sqlite3
from pathlib import Path

from backdrop.corpus import store as corpora
from backdrop.errors import BadInput

FORMAT = 1
FILE = "study.json"
DATABASE = "runs.sqlite"

# Other tables were added later, and a writer makes those that are absent.
_FIRST_TABLES = {"agents", "plan", "runs", "traces"}


def is_study(folder: Path) -> bool:
    return (folder / FILE).is_file()


def describe_loss(folder: Path, loss: str) -> BadInput:
    return BadInput(
        f"The study {folder} has lost a part: {loss}. Restore the whole folder from a copy, or "
        "begin again in a new folder."
    )


def require_marker(folder: Path) -> None:
    """Refuse a folder that has a study's database and nothing to say which format it is in."""
    if (folder / DATABASE).exists() and not is_study(folder):
        raise describe_loss(folder, f"{FILE} is missing")


def require_study(folder: Path) -> None:
    """Check the files before SQLite opens them, since it would take an empty one for a new one."""
    require_marker(folder)
    if not is_study(folder):
        state = f"is no study: it has no {FILE}" if folder.exists() else "does not exist"
        raise BadInput(
            f"{folder} {state}. Make one with: backdrop run agentdojo --agent careful --out FOLDER"
        )
    corpora.read_versioned(folder / FILE, "study", FORMAT)
    for name in (corpora.FILE, DATABASE):
        if not (folder / name).is_file():
            raise describe_loss(folder, f"{name} is missing")
        if (folder / name).stat().st_size == 0:
            raise describe_loss(folder, f"{name} is empty")


def require_content(folder: Path, db: sqlite3.Connection) -> None:
    """Refuse a database that is cut short, or that lacks tables or some of their rows."""
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    (page_size,) = db.execute("PRAGMA page_size").fetchone()
    # A full disk can leave half a page in the file, while the log still holds that page whole.
    if (folder / DATABASE).stat().st_size % page_size and not _has_log(folder):
        raise describe_loss(folder, f"{DATABASE} is cut short")
    if not tables:
        raise describe_loss(
            folder,
            f"{DATABASE} holds nothing. After a killed command, the runs may be in "
            f"{DATABASE}-wal, which must be copied too",
        )
    if lacking := _FIRST_TABLES - tables:
        raise describe_loss(folder, f"{DATABASE} has no table of {' or '.join(sorted(lacking))}")
    counts = ", ".join(f"(SELECT count(*) FROM {table})" for table in sorted(_FIRST_TABLES))
    agents, planned, runs, traces = db.execute(f"SELECT {counts}").fetchone()
    if runs != traces:
        more, fewer, lost = (
            ("runs", "traces", "trace") if runs > traces else ("traces", "runs", "verdict")
        )
        agent, task, variant = db.execute(
            f"SELECT agent, task, variant FROM {more} WHERE (agent, task, variant, attempt) NOT IN "
            f"(SELECT agent, task, variant, attempt FROM {fewer})"
        ).fetchone()
        raise describe_loss(folder, f"the {variant} run of {task} by {agent} has no {lost}")
    if runs > planned or (runs and not agents):
        raise describe_loss(folder, f"{DATABASE} has runs without their plan or their agent")


def _has_log(folder: Path) -> bool:
    log = folder / f"{DATABASE}-wal"
    return log.is_file() and log.stat().st_size > 0


def refuse_if_corrupt(folder: Path, error: BaseException | None) -> None:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        raise describe_loss(folder, f"{DATABASE} is damaged or cut short ({error})") from error
