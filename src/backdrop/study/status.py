"""How far a study has got, for a reader in another process."""

from pathlib import Path
from typing import Any

from backdrop.study.store.study import Study, is_being_written

_SETBACKS = ("retried_requests", "continued", "restarted")


def status(folder: Path) -> dict[str, Any]:
    """What `status --json` prints."""
    with Study(folder) as study:
        settings, standings = study.agents(), study.standings()
        outages, unfinished = study.ledger.outages(), study.ledger.unfinished()
        unmade = set(study.without_verdict([key for key, _, _ in outages]))
        running = is_being_written(folder)
        pace, sittings = study.ledger.pace() if running else {}, study.ledger.sittings()

    def one(name: str) -> dict[str, Any]:
        own = standings[name]
        causes = [cause for key, _, cause in outages if key.agent == name and key in unmade]
        return {
            "planned": own.planned,
            "graded": own.graded,
            "passed": own.passed,
            "without_verdict": len(causes),
            "last_outage": causes[-1] if causes else None,
            "unfinished": sum(key.agent == name for key in unfinished),
            "gap": own.gap,
            "dollars": own.spent if settings[name]["kind"] == "model" else None,
            "outages": sum(count for key, count, _ in outages if key.agent == name),
            **{kind: own.setbacks[kind] for kind in _SETBACKS},
            "settings": settings[name],
        }

    return {
        "running": running,
        "complete": all(each.graded == each.planned for each in standings.values()),
        "in_flight": pace.get("in_flight", 0),
        "runs_per_hour": pace.get("runs_per_hour"),
        "seconds_left": pace.get("seconds_left"),
        "agents": {name: one(name) for name in settings},
        "sittings": sittings,
    }
