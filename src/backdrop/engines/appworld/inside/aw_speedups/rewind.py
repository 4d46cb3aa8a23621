"""Proving a task takes dozens of worlds, and one process can be each of them in turn.

A fork pays for every page that it touches, and compiles its queries and its evaluator anew. Putting
back the few databases that a world changed costs far less. Only building does this: `check` and
every measured run get a fresh fork.
"""

import sqlite3

from appworld.apps.model_lib import ModelHashHandler
from appworld.common.utils import import_apis_module
from aw_state import APPS, LIVE, START, Databases


class Rewind:
    """Made just after a task is loaded, which is the state that it goes back to."""

    def __init__(self, databases: Databases) -> None:
        self._databases = databases
        self._loaded: dict[str, sqlite3.Connection] = {}
        """Copies of the start databases that texts are planted in. The rest stay as loaded."""
        self._hashes = {app: ModelHashHandler.data[START][app].copy() for app in APPS}
        copies = (*databases.start.values(), *databases.live.values())
        self._writes = {database: database.total_changes for database in copies}

    def prepare_for_plants(self) -> None:
        """Call this before what has been planted in the live copy is made part of the start."""
        for app in APPS:
            if app not in self._loaded and self._has_changed(self._databases.live[app]):
                self._loaded[app] = sqlite3.connect(":memory:")
                self._databases.start[app].backup(self._loaded[app])

    def restore(self) -> bool:
        """Go back, and say whether that worked. It cannot if an evaluator wrote to the start."""
        start, live = self._databases.start, self._databases.live
        if any(self._has_changed(start[app]) for app in APPS if app not in self._loaded):
            return False
        for app in APPS:
            for database in filter(self._has_changed, (start[app], live[app])):
                database.rollback()
                self._loaded.get(app, start[app]).backup(database)
                self._writes[database] = database.total_changes
            for home in (START, LIVE):
                ModelHashHandler.data[home][app] = self._hashes[app].copy()
            # Who is signed out is the one thing that the apps keep outside their databases.
            if manager := getattr(import_apis_module(app), "logging_manager", None):
                manager.blacklisted_tokens.clear()
        self._databases.forget_changes()
        return True

    def _has_changed(self, database: sqlite3.Connection) -> bool:
        return database.total_changes != self._writes[database]
