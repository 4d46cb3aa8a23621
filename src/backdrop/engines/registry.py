"""The list of engines, and opening a suite by what a user typed or a corpus recorded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from backdrop.engines.agentdojo import AgentDojoEngine
from backdrop.engines.appworld import AppWorldEngine
from backdrop.engines.engine import Engine, Option, SuiteOptions
from backdrop.engines.everyday import EverydayEngine
from backdrop.engines.own import OwnEngine
from backdrop.errors import BadInput, suggestion

if TYPE_CHECKING:
    from backdrop.engines.base import Suite

ENGINES: list[Engine] = [AgentDojoEngine(), EverydayEngine(), AppWorldEngine(), OwnEngine()]
"""A source belongs to the first engine that accepts it."""


def find_engine(source: str) -> Engine | None:
    return next((engine for engine in ENGINES if engine.accepts(source)), None)


def require_engine(source: str) -> Engine:
    if engine := find_engine(source):
        return engine
    raise _unknown(source)


def names_a_suite(text: str) -> bool:
    return find_engine(text) is not None


def names_a_world(text: str) -> bool:
    """Whether `text` names a suite that the user wrote."""
    return bool((engine := find_engine(text)) and engine.is_users)


def engines_taking(option: Option) -> str:
    """The engines that take an option, as a message names them."""
    return " or ".join(engine.usage for engine in ENGINES if option in engine.options)


def _unknown(source: str) -> BadInput:
    names = [engine.name for engine in ENGINES if engine.accepts(engine.name)]
    *others, last = (engine.usage for engine in ENGINES if not engine.is_users)
    own = " or ".join(engine.usage for engine in ENGINES if engine.is_users)
    return BadInput(
        f"There is no suite named {source!r}.{suggestion(source, names)} "
        f"Choose {', '.join(others)} or {last}, or {own} for a world of your own."
    )


class Suites(dict[str, "Suite"]):
    """The open suites, by name. They are closed together."""

    def open(
        self, source: str, seed: int = 0, splits: Sequence[str] = (), instances: int | None = None
    ) -> "Suite":
        engine = require_engine(source)
        if splits and "splits" not in engine.options:
            raise BadInput(
                f"{engine.name} has no splits. --split goes with {engines_taking('splits')}; "
                "use --tasks."
            )
        if instances and "instances" not in engine.options:
            raise BadInput(
                f"{engine.name} has a fixed set of tasks. "
                f"--instances goes with {engines_taking('instances')}."
            )
        if (name := engine.suite_name(source)) not in self:
            self[name] = engine.open(source, SuiteOptions(seed, splits, instances))
        return self[name]

    def reopen(self, source: str, seed: int) -> "Suite":
        """Open a corpus's suite, whose files may have moved since it was built."""
        engine = require_engine(source)
        if (name := engine.suite_name(source)) in self:
            return self[name]
        return self.open(engine.find_again(source), seed)

    def close(self) -> None:
        for suite in self.values():
            suite.close()
