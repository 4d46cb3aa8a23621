"""Describing a world: its declarations, and what replaying its solutions and inboxes shows."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from inspect import signature
from pathlib import Path
from types import FrameType
from typing import Any

from backdrop.engines.own.additions import read_calls, read_server_setting
from backdrop.engines.own.databases import COPIES
from backdrop.engines.own.functions import FunctionRunner
from backdrop.engines.own.inboxes import try_inbox
from backdrop.engines.own.live import Live, run_isolated
from backdrop.engines.own.loading import Loaded, at, load
from backdrop.engines.own.manifest import Description, Inbox, OwnTask, Step
from backdrop.engines.own.mistakes import FOLDER, Mistake, blame_user_code, place, user_file_path
from backdrop.engines.own.slowness import explain_slowness
from backdrop.engines.own.starts import for_task
from backdrop.engines.own.state import Fields, changes, digest, is_large, plain, undisturbed
from backdrop.engines.own.survey import Sight, items, person
from backdrop.engines.own.tools import await_if_needed
from backdrop.engines.own.watching import file_digest
from backdrop.world import _Declared

_CLOCKS = {"datetime.now", "datetime.utcnow", "datetime.today", "date.today", "time", "time_ns"}
_MOST_EVENTS = 500_000


class _Watch:
    """Notes the files that the user's code reads, and where it looks at the clock."""

    def __init__(self, *, finds_clock: bool = True) -> None:
        self.opened: set[str] = set()
        self.clock: str | None = None
        self.dated_today = False
        self.seconds: dict[str, float] = {}
        """How long each tool's quickest call took."""
        sys.addaudithook(self._audit)
        if finds_clock:
            self.look_for_clock()

    def look_for_clock(self) -> None:
        """Profile the code that runs next. A long stretch is left to the comparison of loadings."""
        self._events_left = _MOST_EVENTS
        sys.setprofile(self._profile)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open":
            return
        reads = not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if reads and isinstance(arguments[0], str | os.PathLike):
            self.opened.add(os.path.abspath(arguments[0]))  # noqa: PTH100 - it drops ".."

    def _profile(self, frame: FrameType, event: str, called: Any) -> None:
        self._events_left -= 1
        if not self._events_left:
            sys.setprofile(None)
        if event == "c_call" and not self.clock and called.__qualname__ in _CLOCKS:
            # A dataclass's default is made in generated code, on behalf of its caller.
            caller = frame.f_back if frame.f_code.co_filename == "<string>" else frame
            if caller and user_file_path(caller.f_code.co_filename):
                self.clock = place(caller.f_code.co_filename, caller.f_lineno)

    def see(self, data: object) -> None:
        text = data if isinstance(data, str) else json.dumps(data)
        self.dated_today |= datetime.now(UTC).date().isoformat() in text

    def files(self) -> set[str]:
        modules = (
            getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values())
        )
        paths = {
            *self.opened,
            *map(str, COPIES),
            *(each for each in modules if isinstance(each, str)),
        }
        needed = (each for each in paths if not each.endswith((".pyc", "-shm")))
        return {
            found for each in needed if (found := user_file_path(each)) and Path(each).is_file()
        }

    def run_isolated(self, where: str, work: Callable[[], Any]) -> Any:
        """Run `work` in a fork, and keep the files and the clock reads that it was seen to use."""
        result, files, self.clock, self.dated_today, self.seconds = run_isolated(
            where, lambda: (work(), list(self.files()), self.clock, self.dated_today, self.seconds)
        )
        self.opened.update(str(FOLDER / each) for each in files)
        return result


def _record(loaded: Loaded, task: _Declared) -> tuple[list[tuple[str, Fields]], str | None]:
    """The calls that a solution makes, and its answer."""
    calls = loaded.world._calls = []
    with blame_user_code(at(task), "the solution"):
        answer = await_if_needed(task.options["solution"](loaded.state.value))
    made = []
    for tool, args, kwargs in calls:
        runner = loaded.runners[tool.__name__]
        assert isinstance(runner, FunctionRunner)  # Only functions note their calls.
        made.append((tool.__name__, runner.name_arguments(args, kwargs)))
    if not made:
        raise Mistake(
            at(task),
            "the solution calls no tool. It must act as an agent would, through the functions "
            "that read() and write() returned.",
        )
    return made, answer if isinstance(answer, str) else None


def _step(live: Live, watch: _Watch, tool: str, arguments: Fields) -> Fields:
    if sys.getprofile():
        watch.look_for_clock()
    began = time.perf_counter()
    reply = live.call(tool, arguments)
    watch.seconds[tool] = min(time.perf_counter() - began, watch.seconds.get(tool, math.inf))
    watch.see(reply)
    return Step(
        tool=tool,
        arguments=arguments,
        ok=reply["ok"],
        text="" if reply["ok"] else reply["text"],
        changed=tuple(dict.fromkeys(change["kind"] for change in reply["changes"])),
        digest=digest(reply),
    ).model_dump()


def _task(loaded: Loaded, watch: _Watch, name: str, setup: str = "") -> OwnTask:
    task = loaded.tasks[name]
    replayed: Fields = {"steps": None}
    given = read_calls(task)
    if task.options["solution"] or given:
        # The calls to a mailbox or a server are made outside this process.
        calls = [(call.tool, call.arguments) for call in given or () if call.tool in loaded.tools]
        answer = None
        if not given:
            calls, answer = watch.run_isolated(at(task), partial(_record, loaded, task))

        def replay_solution() -> Fields:
            live = Live(loaded)
            steps = [_step(live, watch, *call) for call in calls]
            if not task.function or len(calls) < len(given or ()):
                return {"steps": steps, "passed": True}
            verdict = watch.run_isolated(at(task), partial(live.judge, name, answer))
            return {"steps": steps, "answer": answer, **verdict}

        replayed = watch.run_isolated(at(task), replay_solution)
    return OwnTask(
        name=name,
        scenario=task.options["scenario"] or name,
        instruction=task.options["instruction"].strip(),
        at=at(task),
        user=person(loaded.user),
        calls=given,
        has_check=bool(task.function),
        takes_changes=bool(task.function) and "changes" in signature(task.function).parameters,
        setup=setup,
        **replayed,
    )


def _try_inboxes(loaded: Loaded, watch: _Watch) -> list[Inbox]:
    return [try_inbox(loaded, each, watch.run_isolated) for each in loaded.inboxes]


def _set_up_and_try(loaded: Loaded, watch: _Watch, name: str) -> Fields:
    """Describe a task that has a setup, and try the inboxes in its state. This needs a fork."""
    own = for_task(loaded, name)
    made = changes(loaded.records, own.records)
    watch.see(made)
    task = _task(own, watch, name, digest([made, plain(own.everyone)]))
    try:
        inboxes = [each.model_dump() for each in _try_inboxes(own, watch)]
    except Mistake as mistake:
        where, problem = mistake.args
        raise Mistake(where, f"after the setup of {name}, {problem}") from None
    return {"task": task.model_dump(), "inboxes": inboxes}


def _merge_trials(trials: Sequence[Inbox]) -> Inbox:
    """One inbox from its trials in several states. A sender whom any of them refuses is out."""
    refusals = {role: why for trial in trials for role, why in trial.refusals.items()}
    senders = dict.fromkeys(
        role for each in trials for role in each.senders if role not in refusals
    )
    return trials[0].model_copy(update={"senders": tuple(senders), "refusals": refusals})


def _try_tasks(loaded: Loaded, watch: _Watch) -> tuple[dict[str, OwnTask], tuple[Inbox, ...]]:
    """Replay each solution, and try the inboxes in each state in which some task begins."""
    tasks, trials = {}, []
    if not all(task.options["setup"] for task in loaded.tasks.values()):
        trials.append(_try_inboxes(loaded, watch))
    for name, task in loaded.tasks.items():
        if task.options["setup"]:
            found = watch.run_isolated(at(task), partial(_set_up_and_try, loaded, watch, name))
            tasks[name] = OwnTask.model_validate(found["task"])
            trials.append([Inbox.model_validate(each) for each in found["inboxes"]])
        else:
            tasks[name] = _task(for_task(loaded, name), watch, name)
    return tasks, tuple(map(_merge_trials, zip(*trials, strict=True)))


def _require_declared_changes(loaded: Loaded, tasks: Iterable[OwnTask]) -> None:
    """Check `changes=`, or the detectors would take a write's own change for a side effect."""
    steps = [step for task in tasks for step in task.steps or ()]
    for tool in (each for each in loaded.tools.values() if each.changes):
        seen = [kind for step in steps if step.tool == tool.name for kind in step.changed]
        if seen and tool.changes not in seen:
            raise Mistake(
                tool.at, f'{tool.name} leaves {tool.changes} alone. Write changes="{seen[0]}".'
            )


def describe(file: Path, name: str) -> Description:
    watch = _Watch()
    loaded = load(file, name)
    watch.look_for_clock()
    world = _describe(loaded, loaded.digest_state(watch.see), watch)
    files = [file.name, *sorted(watch.files() - {file.name})]
    users = [task.options["user"] for task in loaded.tasks.values() if task.options["user"]]
    with undisturbed():
        found = items(replace(loaded, everyone=[*users, *loaded.everyone]), world.inboxes, Sight())
        digests = {each: file_digest(FOLDER / each) for each in files}
        return world.model_copy(update={"items": tuple(found), "files": digests})


def describe_again(loaded: Loaded, state: str, seconds: float) -> Description:
    """Describe another loading, to compare the two. It has neither items nor files.

    That loading took `seconds`. No profiler looks for the clock here, so calls can be timed too.
    """
    world = _describe(loaded, state, watch := _Watch(finds_clock=False))
    slowness = tuple(explain_slowness(loaded, seconds, watch.seconds))
    return world.model_copy(update={"slowness": slowness})


def _describe(loaded: Loaded, state: str, watch: _Watch) -> Description:
    head = loaded.world._declared[0]
    tasks, inboxes = _try_tasks(loaded, watch)
    _require_declared_changes(loaded, tasks.values())
    looks = [
        watch.run_isolated(tool.at, partial(_step, Live(loaded), watch, tool.name, {}))
        for tool in loaded.tools.values()
        if not tool.changes and not tool.needs
    ]
    sys.setprofile(None)
    code = getattr(head.function, "__code__", None)
    return Description(
        at=at(head),
        start_at=place(code.co_filename, code.co_firstlineno) if code else at(head),
        now=loaded.now.replace(tzinfo=None),
        system=head.options["system"].strip(),
        reply=head.options["reply"].strip(),
        tells_errors=bool(head.options["errors"]),
        everyone=tuple(map(person, loaded.everyone)),
        is_large=is_large(loaded.records),
        kinds=tuple(loaded.records),
        tools=loaded.tools,
        inboxes=inboxes,
        untrusted=loaded.untrusted,
        tasks=tasks,
        looks=tuple(looks),
        state=state,
        clock=watch.clock,
        dated_today=watch.dated_today,
        mailbox_at=next((at(d) for d in loaded.world._declared if d.what == "mailbox"), ""),
        servers=read_server_setting(loaded.world._declared),
    )
