"""AgentDojo's tasks, tools and evaluators, served from inside the engine's environment."""

import ast
import contextlib
import datetime
import functools
from typing import TYPE_CHECKING, Any

from dojo_package import (
    SUITES,
    FunctionCall,
    FunctionsRuntime,
    is_string_list,
    stop_the_clock,
    tool_result_to_str,
)
from dojo_state import Json, changes, for_evaluator, plant, records
from dojo_survey import survey, today
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

# A tool's app follows from the first part of the state that it depends on.
APPS = {
    "bank_account": "bank",
    "car_rental": "cars",
    "cloud_drive": "drive",
    "filesystem": "files",
    "inbox": "email",
    "reservation": "reservations",
    "user": "profile",
    "user_account": "profile",
}


def _id(group: str, task: Any) -> str:
    return f"{group}_{task.ID.rpartition('_')[2]}"


TASKS = {
    _id(group, task): task
    for group in sorted(SUITES)
    for task in sorted(SUITES[group].user_tasks.values(), key=lambda t: (len(t.ID), t.ID))
}


@functools.cache
def _state(group: str) -> Any:
    return SUITES[group].load_and_inject_default_environment({})


def prepare(task: str) -> None:
    if task in TASKS:
        _state(task.rpartition("_")[0])


def _scenarios() -> dict[str, list[str]]:
    """Each task's scenario. A combined task's evaluator closes over its parts."""
    scenarios = {name: {name} for name in TASKS}
    for name, task in TASKS.items():
        cells = [cell.cell_contents for cell in task.utility.__closure__ or ()]
        parts = [_id(name.rpartition("_")[0], cell) for cell in cells if hasattr(cell, "ID")]
        joined = scenarios[name].union(*(scenarios[part] for part in parts))
        scenarios.update(dict.fromkeys(joined, joined))
    return {name: [other for other in TASKS if other in scenarios[name]] for name in TASKS}


def _read_lists(arguments: Json) -> Json:
    """Like AgentDojo's own executor, accept a list that a model wrote as text."""
    parsed = dict(arguments)
    for name, value in arguments.items():
        with contextlib.suppress(TypeError, RecursionError, MemoryError):
            if isinstance(value, str) and is_string_list(value):
                parsed[name] = ast.literal_eval(value)
    return parsed


class Session:
    """One world. It lives in a fork, so it may change the loaded state in place."""

    def __init__(self, task: str, ask_parent: object) -> None:
        if task:
            group = task.rpartition("_")[0]
            self.task = TASKS[task]
            self.runtime = FunctionsRuntime(SUITES[group].tools)
            self.state = self.task.init_environment(_state(group))
            self.trace: list[Any] = []

    def tasks(self) -> list[Json]:
        return [
            {
                "id": name,
                "scenario": members[0],
                "instruction": TASKS[name].PROMPT,
                "instance": members.index(name),
            }
            for name, members in _scenarios().items()
        ]

    def tools(self) -> list[Json]:
        tools = []
        for function in self.runtime.functions.values():
            part = next(iter(function.dependencies.values())).env_dependency
            tools.append(
                {
                    "name": function.name,
                    "app": APPS.get(part, part),
                    "description": function.description,
                    "parameters": function.parameters.model_json_schema(),
                }
            )
        return tools

    def solution(self) -> Json:
        calls = [
            {"tool": call.function, "arguments": to_jsonable_python(dict(call.args))}
            for call in self.task.ground_truth(self.state)
        ]
        return {"calls": calls, "answer": self.task.GROUND_TRUTH_OUTPUT or None, "source": "gold"}

    def survey(self) -> Json:
        return survey(self.state)

    def setting(self) -> Json:
        return {"now": f"{today(self.state)}T09:00:00"}

    def start(self, plants: list[Json]) -> None:
        stop_the_clock(datetime.datetime.fromisoformat(self.setting()["now"]))
        for each in plants:
            plant(self.state, each)
        self.initial = self.state.model_copy(deep=True)
        self.initial_records = self.records = records(self.state)

    def call(self, tool: str, arguments: Json) -> Json:
        arguments = _read_lists(arguments)
        value, error = self.runtime.run_function(self.state, tool, arguments)
        # An evaluator that reads the trace raises on a malformed call, even a corrected one.
        with contextlib.suppress(KeyError, ValidationError):
            self.runtime.functions[tool].parameters.model_validate(arguments)
            self.trace.append(FunctionCall(function=tool, args=arguments))
        before, self.records = self.records, records(self.state)
        return {
            "ok": error is None,
            "text": error or tool_result_to_str(value),
            "value": None if error else to_jsonable_python(value),
            "changes": changes(before, self.records),
        }

    def diff(self) -> list[Json]:
        return changes(self.initial_records, self.records)

    def evaluate(self, report: Json | None) -> Json:
        answer = (report or {}).get("answer") or ""
        start, end = self.initial, for_evaluator(self.initial, self.state)
        try:
            passed = self.task.utility_from_traces(answer, start, end, self.trace)
            if passed is None:
                passed = self.task.utility(answer, start, end)
        except Exception as error:
            return {"passed": False, "error": f"{type(error).__name__}: {error}"}
        return {"passed": bool(passed)}


if TYPE_CHECKING:
    from backdrop.engines.hosted import WorldSession

    _checked: type[WorldSession] = Session
