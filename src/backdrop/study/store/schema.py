"""The tables of a study's database."""

from collections.abc import Collection
from typing import NamedTuple

_KEY = "agent TEXT, task TEXT, variant TEXT, attempt INTEGER"
_UNIQUE = "PRIMARY KEY (agent, task, variant, attempt)"
WHERE_KEY = "WHERE agent = ? AND task = ? AND variant = ? AND attempt = ?"

# Traces stand apart from outcomes, so that a report never loads them. A run's replies are kept
# only until it is committed, since its trace then holds them. Every commit is copied from the
# write-ahead log at once, so that a killed study loses nothing if it is copied without that log.
SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA wal_autocheckpoint = 1;
CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, settings TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS plan ({_KEY}, {_UNIQUE});
CREATE TABLE IF NOT EXISTS runs ({_KEY}, outcome TEXT NOT NULL, grade TEXT NOT NULL,
    backdrop TEXT NOT NULL, {_UNIQUE});
CREATE TABLE IF NOT EXISTS traces ({_KEY}, trace BLOB NOT NULL, {_UNIQUE});
CREATE TABLE IF NOT EXISTS outages ({_KEY}, at TEXT NOT NULL, error TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS replies ({_KEY}, step INTEGER, asked TEXT NOT NULL, dollars REAL,
    reply TEXT NOT NULL, PRIMARY KEY (agent, task, variant, attempt, step));
CREATE TABLE IF NOT EXISTS dearest (agent TEXT PRIMARY KEY, dollars REAL NOT NULL);
CREATE TABLE IF NOT EXISTS setbacks ({_KEY}, at TEXT NOT NULL, kind TEXT NOT NULL,
    detail TEXT NOT NULL, dollars REAL);
CREATE TABLE IF NOT EXISTS sittings (began TEXT NOT NULL, facts TEXT NOT NULL, pace TEXT);
CREATE TABLE IF NOT EXISTS plays (agent TEXT PRIMARY KEY, state TEXT NOT NULL);
"""
# It is made when first needed, so that opening an older study leaves the study as it is.
UNPROVED = """CREATE TABLE IF NOT EXISTS unproved (agent TEXT, task TEXT, variant TEXT,
    attempts INTEGER, PRIMARY KEY (agent, task, variant, attempts))"""


class RunKey(NamedTuple):
    agent: str
    task: str
    variant: str
    attempt: int


class AskedRuns(NamedTuple):
    """What one command asks of each of its tasks."""

    agents: Collection[str]
    variants: Collection[str]
    attempts: int
