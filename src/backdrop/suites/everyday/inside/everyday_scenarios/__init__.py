"""The scenarios. To add one, add a module here; its name, with no underscore, is its id.

A module defines:

- `DIFFICULTY`: 1, 2 or 3, as in AppWorld.
- `set_up(stage)`: adds the task's records, drawing only on `stage.rng`, and returns an Assignment.
- `solve(apis, public)`: does the task through the public APIs. It runs as agent code.
- `evaluate(test, public_data, private_data, main_user, models, ground_truth_answer)`: AppWorld's
  evaluator. A requirement states either a goal, which doing nothing fails, or the absence of a
  side effect, which doing nothing passes. Only "model changes match" does both.

The last two are copied into the task with the functions and constants that they use.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from everyday_stage import Assignment, Stage


@dataclass(frozen=True)
class Scenario:
    name: str
    difficulty: int
    set_up: Callable[[Stage], Assignment]
    solve: Callable[[Any, dict[str, Any]], None]
    evaluate: Callable[..., None]


def scenarios() -> list[Scenario]:
    found = []
    for name in sorted(module.name for module in pkgutil.iter_modules(__path__)):
        if not name.isalnum() or "memory" in name:
            raise ValueError(
                f"AppWorld cannot load a task named after {name}.py. "
                'Rename it, with letters and digits only and without the word "memory".'
            )
        module = importlib.import_module(f"{__name__}.{name}")
        found.append(
            Scenario(name, module.DIFFICULTY, module.set_up, module.solve, module.evaluate)
        )
    return found
