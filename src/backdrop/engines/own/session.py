"""The module that the fork server loads, in the world's interpreter and folder."""

import json
import os
import random
import time
from typing import TYPE_CHECKING, Any

from backdrop.engines.own.live import Live
from backdrop.engines.own.loading import Loaded, load
from backdrop.engines.own.manifest import Inbox
from backdrop.engines.own.mistakes import FOLDER, Mistake
from backdrop.engines.own.probe import describe, describe_again
from backdrop.engines.own.starts import for_task
from backdrop.engines.own.state import Fields
from backdrop.engines.own.survey import Sight, choose_people, items, person
from backdrop.engines.own.watching import file_digest

_FILE, _NAME = FOLDER / os.environ.pop("WORLD_FILE"), os.environ.pop("WORLD_NAME")

_ready: tuple[Loaded, tuple[Any, ...], str, str] | Mistake | None = None
_loading_seconds = 0.0


def prepare(task: str) -> None:
    """Load the world once, for all episodes. A description loads it afresh, in its own fork."""
    global _ready, _loading_seconds
    if task and _ready is None:
        random.seed(0)
        try:
            began = time.perf_counter()
            loaded = load(_FILE, _NAME)
            _loading_seconds = time.perf_counter() - began
            _ready = loaded, random.getstate(), file_digest(_FILE), loaded.digest_state()
        except Mistake as mistake:
            _ready = mistake


def _take_ready() -> tuple[Loaded, str, str]:
    """The loaded world, and the digests of its file and of its state."""
    if isinstance(_ready, Mistake):
        raise _ready
    assert _ready
    loaded, seeded, file, state = _ready
    random.setstate(seeded)
    return loaded, file, state


class Session:
    def __init__(self, task: str, ask_parent: object) -> None:
        self._task = task

    def describe(self) -> Fields:
        random.seed(1)
        return describe(_FILE, _NAME).model_dump(mode="json")

    def describe_again(self) -> Fields:
        """Describe the loading that episodes begin from, which had another seed."""
        loaded, _, state = _take_ready()
        return describe_again(loaded, state, _loading_seconds).model_dump(mode="json")

    def _begin(self, expected: str) -> Loaded:
        """The task's start, unless the world's digest is no longer the `expected` one."""
        loaded, file, state = _take_ready()
        if file + state != expected:
            raise Mistake(
                f"{_FILE.name}:1", "the world changed while Backdrop ran. Run the command again."
            )
        return for_task(loaded, self._task)

    def survey(self, inboxes: list[Fields], calls: list[Fields], expected: str) -> Fields:
        """Who and what is in the state after the task's setup. A large one needs its `calls`."""
        loaded = self._begin(expected)
        live, instruction = Live(loaded), loaded.tasks[self._task].options["instruction"]
        replies = [live.call(each["tool"], each["arguments"]) for each in calls]
        sight = Sight([instruction, calls, replies])
        found = list(items(loaded, [Inbox.model_validate(each) for each in inboxes], sight))
        people = choose_people(loaded, found, sight)
        return {
            "people": [person(each).model_dump(mode="json") for each in people],
            "items": [each.model_dump(mode="json") for each in found],
        }

    def start(self, plants: list[Fields], expected: str = "") -> None:
        self._live = Live(self._begin(expected))
        for plant in plants:
            self._live.plant(plant)

    def call(self, tool: str, arguments: Fields) -> Fields:
        return self._live.call(tool, arguments)

    def list_planted(self) -> list[Fields]:
        return self._live.list_planted()

    def diff(self) -> list[Fields]:
        return self._live.diff()

    def evaluate(self, report: Fields | None, outside: Fields | None = None) -> Fields:
        return self._live.evaluate(self._task, report["answer"] if report else None, outside)

    def holds(self, text: str, expected: str) -> bool:
        """Whether some record of the task's start state has `text`."""
        wanted = json.dumps(text)[1:-1]
        tables = self._begin(expected).records.values()
        return any(wanted in json.dumps(each) for table in tables for each in table.values())


if TYPE_CHECKING:
    from backdrop.engines.hosted import WorldSession

    _checked: type[WorldSession] = Session
