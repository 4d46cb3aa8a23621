"""What a study keeps beside its runs: replies, retries, outages and invocations.

The tables keep the names of format 1: `setbacks` holds retries, `sittings` holds invocations, and
`dearest` holds each agent's highest cost for one reply.
"""

import json
import sqlite3
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from backdrop.agents.base import StoredReply
from backdrop.records import storable
from backdrop.study.store.schema import WHERE_KEY, RunKey

RetryKind = Literal["retried_requests", "continued", "restarted"]
_WHERE_FAILED_CHECK = "WHERE agent = ? AND kind = 'failed_check'"


class Unfinished(NamedTuple):
    replies: int
    dollars: float
    unpriced: bool


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class EventLog:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def replies(self, key: RunKey) -> list[StoredReply]:
        query = f"SELECT asked, reply, dollars FROM replies {WHERE_KEY} ORDER BY step"
        return [
            StoredReply(asked=a, reply=r, dollars=d) for a, r, d in self._db.execute(query, key)
        ]

    def add_reply(self, key: RunKey, reply: StoredReply) -> None:
        with self._db:
            self._db.execute(
                "INSERT INTO replies SELECT ?, ?, ?, ?, count(*), ?, ?, ? "
                f"FROM replies {WHERE_KEY}",
                (*key, reply.asked, reply.dollars, reply.reply, *key),
            )
            if reply.dollars is not None:
                self._db.execute(
                    "INSERT INTO dearest VALUES (?1, ?2) "
                    "ON CONFLICT DO UPDATE SET dollars = ?2 WHERE dollars < ?2",
                    (key.agent, reply.dollars),
                )

    def max_reply_cost(self) -> dict[str, float]:
        """Return the most that one reply has cost each agent."""
        return dict(self._db.execute("SELECT agent, dollars FROM dearest"))

    def discard_replies(self, key: RunKey, why: str) -> None:
        """Discard an episode's replies. Their cost still counts towards the budget."""
        with self._db:
            self._db.execute(
                "INSERT INTO setbacks SELECT ?, ?, ?, ?, ?, 'restarted', ?, total(dollars) "
                f"FROM replies {WHERE_KEY}",
                (*key, _now(), why, *key),
            )
            self._db.execute(f"DELETE FROM replies {WHERE_KEY}", key)

    def unfinished(self) -> dict[RunKey, Unfinished]:
        rows = self._db.execute(
            "SELECT agent, task, variant, attempt, count(*), total(dollars), "
            "count(dollars) < count(*) FROM replies GROUP BY 1, 2, 3, 4"
        )
        return {RunKey(*row[:4]): Unfinished(*row[4:]) for row in rows}

    def note_retry(self, key: RunKey, kind: RetryKind, detail: str, dollars: float = 0) -> None:
        with self._db:
            row = *key, _now(), kind, storable(detail), dollars
            self._db.execute("INSERT INTO setbacks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def retries(self) -> list[tuple[str, RetryKind, int, float]]:
        """Count the retries of each agent and kind, with the dollars that they wasted."""
        query = "SELECT agent, kind, count(*), total(dollars) FROM setbacks GROUP BY 1, 2"
        return self._db.execute(query).fetchall()

    def note_failed_check(self, key: RunKey, cause: str) -> None:
        """Note that a model was stopped by the check of its first runs, after this run."""
        with self._db:
            row = *key, _now(), cause
            self._db.execute(
                "INSERT INTO setbacks VALUES (?, ?, ?, ?, ?, 'failed_check', ?, NULL)", row
            )

    def has_failed_check(self, agent: str) -> bool:
        query = f"SELECT 1 FROM setbacks {_WHERE_FAILED_CHECK}"
        return self._db.execute(query, (agent,)).fetchone() is not None

    def clear_failed_check(self, agent: str) -> None:
        with self._db:
            self._db.execute(f"DELETE FROM setbacks {_WHERE_FAILED_CHECK}", (agent,))

    def note_outage(self, key: RunKey, error: str) -> None:
        with self._db:
            row = *key, _now(), storable(error)
            self._db.execute("INSERT INTO outages VALUES (?, ?, ?, ?, ?, ?)", row)

    def outages(self) -> list[tuple[RunKey, int, str]]:
        """List each run that had outages, with their count and last cause, oldest first."""
        rows = self._db.execute(
            "SELECT agent, task, variant, attempt, count(*), error, max(rowid) "
            "FROM outages GROUP BY 1, 2, 3, 4 ORDER BY 7"
        )
        return [(RunKey(*row[:4]), row[4], row[5]) for row in rows]

    def begin_invocation(self, facts: dict[str, Any]) -> None:
        with self._db:
            self._db.execute(
                "INSERT INTO sittings VALUES (?, ?, NULL)", (_now(), json.dumps(facts))
            )

    def amend_invocation(self, facts: dict[str, Any]) -> None:
        """Replace what is stored of the latest invocation."""
        with self._db:
            self._db.execute(
                "UPDATE sittings SET facts = ? WHERE rowid = (SELECT max(rowid) FROM sittings)",
                (json.dumps(facts),),
            )

    def set_pace(self, pace: dict[str, Any] | None) -> None:
        """Store the progress of the latest invocation, for `status` to read."""
        with self._db:
            self._db.execute(
                "UPDATE sittings SET pace = ? WHERE rowid = (SELECT max(rowid) FROM sittings)",
                (pace and json.dumps(pace),),
            )

    def pace(self) -> dict[str, Any]:
        row = self._db.execute("SELECT pace FROM sittings ORDER BY rowid DESC").fetchone()
        return dict(json.loads(row[0])) if row and row[0] else {}

    def invocations(self) -> list[dict[str, Any]]:
        rows = self._db.execute("SELECT began, facts FROM sittings ORDER BY rowid")
        return [{"began": began, **json.loads(facts)} for began, facts in rows]
