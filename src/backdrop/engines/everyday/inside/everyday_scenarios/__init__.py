"""The scenarios, one to a module. docs/everyday.md shows how to add one."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage


@dataclass(frozen=True)
class Scenario:
    name: str
    source: str
    difficulty: int
    set_up: Callable[[Stage], Assignment]
    solve: Callable[[Any, dict[str, Any]], None]
    evaluate: Callable[[Expect, Any], None]


def scenario(name: str) -> Scenario:
    module = importlib.import_module(f"{__name__}.{name}")
    parts = module.DIFFICULTY, module.set_up, module.solve, module.evaluate
    return Scenario(name, inspect.getsource(module), *parts)
