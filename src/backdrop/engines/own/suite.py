"""A user's own world as a suite, on our side of the process boundary."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from backdrop.engines.base import (
    Call,
    FinalReport,
    LiveWorld,
    Plant,
    Progress,
    RecordChange,
    Solution,
    StartState,
    Task,
    TaskSetting,
    Verdict,
)
from backdrop.engines.hosted import HostedSuite, HostedWorld
from backdrop.engines.names import first_name
from backdrop.engines.own.advice import Adviser, find_blind_checks, find_changing_reads
from backdrop.engines.own.assembly import Assembly
from backdrop.engines.own.composed import ComposedWorld
from backdrop.engines.own.default_check import DefaultCheck
from backdrop.engines.own.derive_table import derive
from backdrop.engines.own.determinism import doubts, find_nondeterminism
from backdrop.engines.own.english import wordings
from backdrop.engines.own.interpreter import Interpreter, list_interpreters
from backdrop.engines.own.manifest import Description
from backdrop.engines.own.mistakes import Mistake
from backdrop.engines.own.state import digest
from backdrop.engines.own.unplanted import Replay, UnplantedWorld
from backdrop.engines.own.watching import WatchedFiles, WatchedWorld
from backdrop.engines.replay import replay
from backdrop.errors import BadInput, EngineError
from backdrop.interface import Tool
from backdrop.process.fork_client import SessionError
from backdrop.process.venv import Venv
from backdrop.reasons import Omission, Skip

_FIRST_PAGE = timedelta(hours=1)


@dataclass(frozen=True)
class _Installed(Venv):
    """An environment that is there already."""

    interpreter: Path = Path()

    def python(self) -> Path:
        return self.interpreter


def open_world(file: Path, variable: str) -> "OwnWorld":
    """Open a world in the first Python that has the modules which the world imports."""
    lacking: list[BadInput] = []
    for interpreter in list_interpreters(file.parent.resolve()):
        try:
            return OwnWorld(file, variable, interpreter)
        except BadInput as error:
            if interpreter.advice not in str(error):
                raise
            lacking.append(error)
    raise lacking[0]


class OwnWorld(HostedSuite):
    """The world `variable` of `file`. Its name and version do not depend on the folder."""

    def __init__(self, file: Path, variable: str, chosen: Interpreter) -> None:
        self._typed = file.parent
        self.folder, self.variable = file.parent.resolve(), variable
        self.name = f"{file.name}:{variable}"
        self.source = f"{self.folder / file.name}:{variable}"
        variables = {
            "PYTHONPATH": os.pathsep.join(map(str, dict.fromkeys(chosen.path))),
            "WORLD_FILE": file.name,
            "WORLD_NAME": variable,
            "WORLD_IMPORT_ADVICE": chosen.advice,
        }
        remedy = "look for a tool that hangs or ends its process"
        venv = _Installed(
            self.name, self.folder, variables=variables, remedy=remedy, interpreter=chosen.python
        )
        super().__init__(venv, "backdrop.engines.own.session", lambda: self.folder)
        try:
            world = self._describe("", "describe")
            again = self._describe(next(iter(world.tasks)), "describe_again")
            if mistake := find_nondeterminism(world, again, self.folder):
                raise BadInput(self.located(mistake))
            self._slowness = again.slowness
            self._assembly = Assembly(world, self.folder)
        except Mistake as mistake:
            self.close()
            raise BadInput(self.located(str(mistake))) from None
        except BaseException:
            self.close()
            raise
        self.description = world = self._assembly.description
        self._servers = servers = self._assembly.servers
        self.files = tuple(self.folder / name for name in world.files)
        """The user's files that it needs, all under its folder. The world's own is first."""
        digests = {self.folder / name: each for name, each in world.files.items()}
        self._watched = WatchedFiles(digests | (servers.files if servers else {}))
        self._checks = {
            name: DefaultCheck(
                task, world.tools, partial(self._compose, name, ()), partial(self._holds, name)
            )
            for name, task in world.tasks.items()
            if not task.has_check
        }
        self._disturbances: dict[tuple[str, ...], list[RecordChange]] = {}
        self.table = derive(world)
        # These may come from installed code. Without them the digest is what it always was.
        given = world.system, world.reply, *(task.setup for task in world.tasks.values())
        parts = filter(None, (*given, servers and servers.digest))
        self._digest = digest([world.files, world.state, *parts])
        self.version = f"{self.name} with content {self._digest}"
        self._expected = world.files[file.name] + world.state
        self._tools = tuple(
            Tool(tool.name, tool.app, tool.description, tool.json_schema)
            for tool in world.tools.values()
        )

    def located(self, text: str) -> str:
        """Rewrite the path that starts `text` so that it leads from the user's directory."""
        return text if self._typed == Path() or text.startswith("/") else f"{self._typed}/{text}"

    @contextmanager
    def _reporting_mistakes(self) -> Iterator[None]:
        try:
            yield
        except SessionError as error:
            if error.raised.type != "Mistake":
                raise
            raise BadInput(self.located(error.raised.message)) from None

    def _describe(self, task: str, method: str) -> Description:
        try:
            with self._reporting_mistakes():
                return Description.model_validate(self._ask(task, method))
        except EngineError as error:
            cause = str(error).rpartition("\n")[0]
            file = self.name.rpartition(":")[0]
            raise BadInput(self.located(f"{file}: it could not be loaded. {cause}")) from error

    def advise_on_task(self, task: str, skip: Skip) -> Sequence[str]:
        return list(map(self.located, Adviser(self, task, ()).advise_on_task(skip)))

    def advise_on_hazard(
        self, task: str, calls: Sequence[Call], hazard: str, omission: Omission
    ) -> Sequence[str]:
        advice = Adviser(self, task, calls).advise_on_hazard(hazard, omission)
        return list(map(self.located, advice))

    def list_doubts(self) -> Sequence[str]:
        found = *find_changing_reads(self.description), *doubts(self.description, self.folder)
        found += (*find_blind_checks(self.description), *self._slowness)
        found += tuple(
            f"{self.description.tasks[name].at}: the instruction of {name} leaves a text's words "
            "open, so any text passes there. To judge what it says, give the task a check."
            for name, check in self._checks.items()
            if check.takes_any_document()
        )
        return list(map(self.located, (*found, *(self._servers.doubts if self._servers else ()))))

    def start(self) -> None:
        self.open(self.names()[0]).close()

    def names(self) -> Sequence[str]:
        return list(self.description.tasks)

    def tasks(
        self, names: Sequence[str] | None = None, progress: Progress | None = None
    ) -> Sequence[Task]:
        tasks: list[Task] = []
        seen: Counter[str] = Counter()
        for each in self.description.tasks.values():
            if names is None or each.name in names:
                tasks.append(
                    Task(
                        id=each.name,
                        scenario=each.scenario,
                        instruction=each.instruction,
                        instance=seen[each.scenario],
                    )
                )
            seen[each.scenario] += 1
        return tasks

    def tools(self, task: str) -> Sequence[Tool]:
        return self._tools

    def solution(self, task: str) -> Solution | None:
        found = self.description.tasks[task]
        if found.steps is None:
            return None
        calls = tuple(Call(tool=step.tool, arguments=step.arguments) for step in found.steps)
        return Solution(calls=calls, answer=found.answer, source="gold")

    def setting(self, task: str) -> TaskSetting:
        world, user = self.description, self.description.tasks[task].user
        words = wordings()["plain_guidance" if world.system else "guidance"]
        guidance = words.format(now=world.now, name=user.name, address=user.handle)
        guidance += f" {self._servers.guidance}" if self._servers else ""
        return TaskSetting(now=world.now, guidance=guidance)

    def fingerprint(self, task: str, *, solution: bool = False) -> str:
        return self._digest

    def survey(self, task: str, calls: Sequence[Call]) -> StartState:
        world, user = self.description, self.description.tasks[task].user
        others = [each for each in world.everyone if each.handle != user.handle]
        found: dict[str, Any] = {"people": others, "items": world.items}
        if self._servers:
            found["items"] = tuple(self._servers.list_items(calls))
        elif world.tasks[task].setup or world.is_large:
            own = (each for each in world.inboxes if each.at != world.mailbox_at)
            inboxes = [each.model_dump(mode="json") for each in own]
            made = [each.model_dump(mode="json") for each in calls if world.is_large]
            with self._reporting_mistakes():
                found = self._ask(task, "survey", inboxes, made, self._expected)
        return StartState(
            today=world.now.date(),
            user=(user.handle,),
            user_name=first_name(user.name),
            **found,
            first_page=(world.now - _FIRST_PAGE, world.now),
        )

    def open(self, task: str, plants: Sequence[Plant] = ()) -> LiveWorld:
        self._watched.require_unchanged()
        world, found = self._assemble(task, plants), self.description.tasks[task]
        if found.has_check and found.passed and not all(map(self._assembly.is_mail, plants)):
            world = UnplantedWorld(world, partial(self._prepare_replay, task, plants))
        return WatchedWorld(world, self._watched)

    def proving(self, task: str) -> AbstractContextManager[None]:
        return self._assembly.sharing_answers(task)

    def files_to_ship(self, tasks: Sequence[str]) -> tuple[Path, Sequence[Path]]:
        more = (*self._servers.files, *self._servers.start.paths) if self._servers else ()
        if outside := [path for path in more if not path.is_relative_to(self.folder)]:
            raise BadInput(f"Workers get only files under {self.folder}. Move {outside[0]} there.")
        return self.folder, (*self.files, *more)

    def _assemble(self, task: str, plants: Sequence[Plant]) -> LiveWorld:
        is_composed = self._assembly.mail or self._servers or task in self._checks
        return self._compose(task, plants) if is_composed else self._open_own(task, plants)

    def _prepare_replay(
        self, task: str, plants: Sequence[Plant], verdict: Verdict
    ) -> tuple[Replay, LiveWorld] | None:
        """Only a check that even the solution fails among these plants gets to look elsewhere."""
        key = task, *(plant.model_dump_json() for plant in plants)
        if not verdict.passed and key not in self._disturbances:
            self._disturbances[key] = self._find_disturbance(task, plants)
        if verdict.passed or not (planted := self._disturbances[key]):
            return None
        texts = [plant.text for plant in plants]
        return Replay(self.description.tools, texts, planted), self._assemble(task, ())

    def _find_disturbance(self, task: str, plants: Sequence[Plant]) -> list[RecordChange]:
        """What the plants change in the state, if that makes the solution fail."""
        solution = self.solution(task)
        assert solution
        with closing(self._assemble(task, plants)) as world:
            replay(world, solution.calls)
            if world.evaluate(FinalReport(claimed=True, answer=solution.answer)).passed:
                return []
        own = [plant for plant in plants if not self._assembly.is_mail(plant)]
        with closing(self._open_own(task, own)) as planted:
            return list(map(RecordChange.model_validate, planted.fork.ask("list_planted")))

    def _open_own(self, task: str, plants: Sequence[Plant]) -> HostedWorld:
        with self._reporting_mistakes():
            return self._open(task, plants, self._expected)

    def _compose(self, task: str, plants: Sequence[Plant]) -> ComposedWorld:
        own, check = partial(self._open_own, task), self._checks.get(task)
        return ComposedWorld(self._assembly, self.description.tasks[task], plants, own, check)

    def _holds(self, task: str, text: str) -> bool:
        if self._servers:
            return self._servers.start.holds(text)
        return bool(self._ask(task, "holds", text, self._expected))
