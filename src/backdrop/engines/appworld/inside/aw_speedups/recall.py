"""Proving a task repeats the same calls in dozens of worlds, and the apps need run each only once.

The apps are deterministic. So where a call was made before, on the same state of every database
that it touched, its SQL is applied again, which is how AppWorld itself restores a state. Only
building does this: `check` and every measured run call the apps each time.
"""

import hashlib
import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from appworld.apps.model_lib import ModelHashHandler
from aw_state import APPS, LIVE, Databases, Json


class _Effect(NamedTuple):
    needs: dict[str, bytes]
    """The state of each database that it touched."""
    draws: tuple[Any, Any] | None
    """The random generator before and after, if it drew from it."""
    statements: dict[str, list[Any]]
    counts: dict[str, Counter[str]]
    reply: Json


class Recall:
    """Shared by the worlds of one task, which run one after another in this process."""

    def __init__(self, databases: Databases) -> None:
        self._databases = databases
        self._effects: dict[str, list[_Effect]] = defaultdict(list)

    def begin_world(self) -> None:
        self._digests = {app: hashlib.sha256() for app in APPS}
        self._digested = dict(self._databases.loaded)
        self._off = False

    def run(self, name: str, arguments: Json, act: Callable[[], Json]) -> Json:
        # Who is signed out is the one thing that the apps keep outside their databases.
        self._off |= name.endswith("__logout")
        if self._off:
            return act()
        key, states, generator = json.dumps([name, arguments]), self._states(), random.getstate()
        for effect in self._effects[key]:
            same = effect.needs.items() <= states.items()
            if same and (not effect.draws or effect.draws[0] == generator):
                return self._apply(effect)
        counts = {app: ModelHashHandler.data[LIVE][app].copy() for app in APPS}
        reply, touched = self._watch(act)
        statements = {app: self._since(app) for app in touched}
        # The statements of a call that failed may have been rolled back.
        if reply["ok"] or not any(statements.values()):
            effect = _Effect(
                needs={app: states[app] for app in touched},
                draws=None if random.getstate() == generator else (generator, random.getstate()),
                statements=statements,
                counts={app: ModelHashHandler.data[LIVE][app] - counts[app] for app in touched},
                reply=reply,
            )
            self._effects[key].append(effect)
        return reply

    def _watch(self, act: Callable[[], Json]) -> tuple[Json, set[str]]:
        touched: set[str] = set()

        def noting(app: str) -> Callable[[str], None]:
            return lambda _: touched.add(app)

        for app, database in self._databases.live.items():
            database.set_trace_callback(noting(app))
        try:
            return act(), touched
        finally:
            for database in self._databases.live.values():
                database.set_trace_callback(None)

    def _apply(self, effect: _Effect) -> Json:
        for app, statements in effect.statements.items():
            database = self._databases.live[app]
            for statement, parameters, many in statements:
                (database.executemany if many else database.execute)(statement, parameters)
            database.commit()
            self._databases.tracker(app).add_changes(statements)
            ModelHashHandler.data[LIVE][app].update(effect.counts[app])
        if effect.draws:
            random.setstate(effect.draws[1])
        return effect.reply

    def _since(self, app: str) -> list[Any]:
        return list(self._databases.tracker(app).changes[self._digested[app] :])

    def _states(self) -> dict[str, bytes]:
        for app, digest in self._digests.items():
            for statement in self._since(app):
                digest.update(repr(statement).encode())
                self._digested[app] += 1
        return {app: digest.digest() for app, digest in self._digests.items()}
