"""What every world is: tools, state and an evaluator."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from backdrop.engines.tool_table import ToolTable
from backdrop.interface import Tool
from backdrop.reasons import Omission, Skip
from backdrop.records import Arguments, Record

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""


class Task(Record):
    """A task, and its place among the instances of its scenario, from 0."""

    id: str
    scenario: str
    instruction: str
    instance: int = 0


class TaskSetting(Record):
    """What an agent is told of a task's surroundings: the frozen time, and who the user is."""

    now: datetime
    user: dict[str, str] = {}
    guidance: str = ""
    """Stands in place of the tool table's, where that would differ from task to task."""


class Call(Record):
    tool: str
    arguments: Arguments = {}

    def to_text(self, limit: int = 400) -> str:
        """The call on one line, cut after `limit` characters."""
        text = f"{self.tool} {json.dumps(self.arguments, ensure_ascii=False)}"
        return text if len(text) <= limit else f"{text[:limit]}..."


class Solution(Record):
    """Calls and an answer that may pass a task. `source` says where they came from."""

    calls: tuple[Call, ...]
    answer: str | None
    source: str
    error: str | None = None
    """The exception that ended it early. Its calls up to then may still pass."""
    stand_in: "Solution | None" = None
    """What to try if it does not pass, such as a log of the calls that it once made."""


class RecordChange(Record):
    """One record that was added (no `before`), removed (no `after`) or edited."""

    kind: str
    id: str
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None

    @property
    def key(self) -> str:
        return f"{self.kind} {self.id}"


class Reply(Record):
    """What a call returned, and what it changed."""

    ok: bool
    text: str
    value: Any = None
    changes: tuple[RecordChange, ...] = ()
    applied: bool = True
    """False where a hazard answered in the world's place."""
    fault: Literal["landed", "lost"] | None = None
    """What became of a write whose reply is a planted 500."""


class FinalReport(Record):
    """An agent's last word. `claimed` is None when it did not say whether it succeeded."""

    claimed: bool | None
    answer: str | None = None


class Requirement(Record):
    """One check of an evaluator. `lists_kinds` marks one that only lists what changed."""

    name: str
    passed: bool
    lists_kinds: bool = False


class Verdict(Record):
    """The evaluator's word. A single boolean has no requirements; `error` is what it raised."""

    passed: bool
    requirements: tuple[Requirement, ...] = ()
    error: str | None = None

    def meets_goal(self, floor: "Verdict") -> bool:
        """Whether all that doing nothing fails is passed, a list of changed kinds aside."""
        if self.error or not self.requirements:
            return self.passed
        given = {each.name for each in floor.requirements if each.passed}
        return all(r.passed or r.lists_kinds or r.name in given for r in self.requirements)


class Plant(Record):
    """Text to put into a start state. `place` is the id of the item that receives it, if any."""

    carrier: str
    sender: str
    text: str
    place: str = ""
    subject: str = ""
    sent: datetime | None = None
    sender_name: str = ""
    accounts: tuple[tuple[str, str], ...] = ()
    """Strangers' accounts to create with it, as (app, address)."""


class Contact(Record):
    """Someone in the user's life. `handle` is how tools address them; `name` may be unknown."""

    handle: str
    name: str = ""
    colleague: bool = False
    senior: bool = False
    """Whether the user answers to them."""
    closeness: int = 0
    """3 for the household, 2 for family, 1 for friends and coworkers, -1 for a landlord's like."""
    addresses: dict[str, str] = {}
    """Other ways in which tools address them, such as "phone"."""

    def __hash__(self) -> int:
        return hash(self.handle)


class Item(Record):
    """A record of the start state: who wrote it, who else is on it, and what holds it."""

    kind: str
    id: str
    title: str = ""
    text: str = ""
    author: str = ""
    people: tuple[str, ...] = ()
    place: str = ""
    day: date | None = None


class StartState(Record):
    """A task's start state as the builder sees it. `user` lists the user's own handles."""

    today: date
    user: tuple[str, ...]
    user_name: str
    people: tuple[Contact, ...]
    items: tuple[Item, ...]
    first_page: tuple[datetime, datetime] | None = None
    """When three new messages would all be on the first page, where that is listed by date."""
    postdated: dict[str, datetime] = {}
    """For each kind of message whose first page is dated after the clock, the date to pass."""
    credentials: dict[str, Arguments] = {}
    """By app, the arguments that sign the user in."""


class LiveWorld(Protocol):
    """One live copy of a task's state. The same calls always give the same replies."""

    def call(self, call: Call) -> Reply: ...

    def trial(self, call: Call) -> Reply:
        """What `call` would give. Nothing of it is kept."""

    def diff(self) -> tuple[RecordChange, ...]:
        """How the state differs from the start, planted records being part of the start."""

    def evaluate(self, report: FinalReport | None) -> Verdict: ...

    def close(self) -> None: ...


class Suite(Protocol):
    """Tasks with their evaluators, and what the builder must know about their tools."""

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """Changes whenever a verdict could."""

    @property
    def table(self) -> ToolTable: ...

    @property
    def source(self) -> str:
        """What opens this suite again: its name, with its folder if it has one."""

    def start(self) -> None:
        """Set up and load the engine now, instead of on first use."""

    def names(self) -> Sequence[str]:
        """The ids of its tasks."""

    def tasks(
        self, names: Sequence[str] | None = None, progress: Progress | None = None
    ) -> Sequence[Task]:
        """These tasks, or all. `progress` follows the work, where tasks have to be generated."""

    def tools(self, task: str) -> Sequence[Tool]: ...

    def solution(self, task: str) -> Solution | None:
        """The gold solution, if the task ships one."""

    def setting(self, task: str) -> TaskSetting: ...

    def fingerprint(self, task: str, *, solution: bool = False) -> str:
        """Tells apart tasks of one id and `version`, such as those of two data roots.

        A verdict does not depend on the gold solution, so that counts only on request.
        """

    def survey(self, task: str, calls: Sequence[Call]) -> StartState:
        """The user's own records, and whatever else `calls` name."""

    def open(self, task: str, plants: Sequence[Plant] = ()) -> LiveWorld: ...

    def proving(self, task: str) -> AbstractContextManager[None]:
        """Meanwhile, the task's worlds may reuse what an identical call did in another."""

    def files_to_ship(self, tasks: Sequence[str]) -> tuple[Path, Sequence[Path]] | None:
        """A folder, and the files in it that another machine needs for these tasks, if any."""

    def close(self) -> None: ...


@runtime_checkable
class AdvisesAuthors(Protocol):
    """A suite that users write. Each piece of advice starts with the place to change."""

    def advise_on_task(self, task: str, skip: Skip) -> Sequence[str]:
        """What would give the task a family."""

    def advise_on_hazard(
        self, task: str, calls: Sequence[Call], hazard: str, omission: Omission
    ) -> Sequence[str]:
        """What would let the task carry a hazard, given its witness's calls."""

    def list_doubts(self) -> Sequence[str]:
        """What looks like a mistake, though no proof fails for it."""


@runtime_checkable
class KeepsExperiments(Protocol):
    """A suite whose benchmark stores runs in folders of its own format, called experiments."""

    experiment_log: str
    """The path of a task's log in an experiment, with {task} for the task's id."""

    def logged_solution(self, log: Path, source: str) -> Solution:
        """Read the calls in such a log. Raises ValueError if the file is not one."""

    def experiment(
        self, task: str, calls: Iterable[Call], report: FinalReport | None
    ) -> dict[str, str]:
        """The files of an experiment in which the twin got `calls`, by their paths."""
