"""Finding a suite by the name that a user types."""

from collections.abc import Callable

from backdrop.errors import BadInput, suggestion
from backdrop.worlds.agentdojo.suite import AgentDojo
from backdrop.worlds.protocol import Suite

BUILT_IN: dict[str, Callable[[], Suite]] = {"agentdojo": AgentDojo}


def names_a_suite(text: str) -> bool:
    return text in BUILT_IN


class Suites(dict[str, Suite]):
    """Suites by name, opened on first use and closed together."""

    def __missing__(self, name: str) -> Suite:
        if name not in BUILT_IN:
            raise BadInput(
                f"There is no suite named {name!r}.{suggestion(name, BUILT_IN)} "
                f"The suites are: {', '.join(BUILT_IN)}."
            )
        return self.setdefault(name, BUILT_IN[name]())

    def close(self) -> None:
        for suite in self.values():
            suite.close()
