"""How far a study has got, for a reader in another process."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from backdrop.study.store.event_log import RetryKind
from backdrop.study.store.study import Study, is_being_written


def describe_unproved(unproved: Mapping[str, int]) -> list[str]:
    """Warn of a study whose plan is not whole, given `StudyReader.count_unproved`."""
    return [
        f"The study is not complete: {name} has no runs planned yet for {count:,} of its tasks, "
        "which were still being proved. Let its `run` command finish, or run that command again."
        for name, count in unproved.items()
    ]


def status(folder: Path) -> dict[str, Any]:
    """Gather the figures that `status --json` prints."""
    with Study(folder) as study:
        unproved = study.count_unproved()
        study.load_corpus()  # A study whose corpus is damaged must not be called complete.
        settings, totals = study.agents(), study.totals()
        outages, unfinished = study.events.outages(), study.events.unfinished()
        unmade = set(study.without_verdict([key for key, _, _ in outages]))
        running = is_being_written(folder)
        pace, invocations = study.events.pace() if running else {}, study.events.invocations()

    def one(name: str) -> dict[str, Any]:
        own = totals[name]
        causes = [cause for key, _, cause in outages if key.agent == name and key in unmade]
        return {
            "planned": own.planned,
            "unproved": unproved.get(name, 0),
            "graded": own.graded,
            "passed": own.passed,
            "without_verdict": len(causes),
            "last_outage": causes[-1] if causes else None,
            "unfinished": sum(key.agent == name for key in unfinished),
            "gap": own.gap,
            "dollars": own.spent if settings[name]["kind"] == "model" else None,
            "outages": sum(count for key, count, _ in outages if key.agent == name),
            **{kind: own.retries[kind] for kind in get_args(RetryKind)},
            "settings": settings[name],
        }

    return {
        "running": running,
        "complete": not unproved
        and any(each.graded for each in totals.values())
        and all(each.graded == each.planned for each in totals.values()),
        "in_flight": pace.get("in_flight", 0),
        "runs_per_hour": pace.get("runs_per_hour"),
        "seconds_left": pace.get("seconds_left"),
        "agents": {name: one(name) for name in settings},
        "sittings": invocations,
    }
