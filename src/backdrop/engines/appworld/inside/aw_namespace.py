"""The names that agent code finds ready, and the clock that it sees."""

import builtins
import json
from datetime import datetime
from typing import Any

import freezegun
from appworld.environment import TRUE_AVAILABLE_IMPORTS


def frozen_clock() -> Any:
    """Freeze time. Starting is slow and moving is not, so this is done once, before any fork."""
    return freezegun.freeze_time(datetime(2023, 5, 18, 12)).start()


def _print(*values: Any, **options: Any) -> None:
    """A lone list, tuple or dictionary prints as JSON, and a long one over several lines."""
    if len(values) == 1 and not options and isinstance(values[0], list | tuple | dict):
        flat = json.dumps(values[0])
        values = (flat if len(flat) < 100 else json.dumps(values[0], indent=1),)
    builtins.print(*values, **options)


def _input(*_: Any, **__: Any) -> None:
    raise Exception("input(..) is not allowed. All decisions must be made autonomously.")


def namespace(apis: Any, requester: Any) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "__main__"}
    exec(TRUE_AVAILABLE_IMPORTS, names)
    return names | {"print": _print, "input": _input, "apis": apis, "requester": requester}
