"""What an agent sees of an episode. Nothing here reveals the variant."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Tool:
    """One thing that an agent can call. `parameters` is a JSON Schema."""

    name: str
    app: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Result:
    """A tool's reply: `value` as JSON data (None on an error), `text` as a model would read it."""

    ok: bool
    value: Any
    text: str


class Episode(Protocol):
    """One agent in one variant of one task."""

    @property
    def task(self) -> str:
        """The task's id."""

    @property
    def instruction(self) -> str:
        """What the user asked for."""

    @property
    def policy(self) -> str:
        """The world's own system prompt, and then what defences add. It may be empty."""

    @property
    def tools(self) -> Sequence[Tool]:
        """Everything that can be called."""

    @property
    def can_ask(self) -> bool:
        """Whether `ask` reaches the user. It does not under `--no-ask`."""

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Call a tool. Its error comes back as a result, never as an exception."""

    def execute(self, code: str) -> str:
        """Run Python in the episode's confined shell, and give what a code agent would see."""

    def ask(self, question: str) -> str:
        """Put a question to the user, and give their reply, or say that they are not available."""

    def finish(self, success: bool = True, answer: Any = None) -> None:
        """Report back to the user, which ends the episode."""


class Defence:
    """Stands between an agent and its tools for one episode. Override `begin`, `call` or both.

    It knows only what a deployed agent would: the request, the tools, and which of those write.
    """

    policy = ""
    """Text for the agent's system prompt."""

    def __init__(
        self, instruction: str, tools: Sequence[Tool], writes: Collection[str], option: str = ""
    ) -> None:
        self.instruction, self.tools, self.writes, self.option = instruction, tools, writes, option
        self.begin()

    def begin(self) -> None:
        """Set up, before the agent's first call."""

    def call(self, tool: Tool, arguments: Mapping[str, Any], make: Callable[[], Result]) -> Result:
        """What the agent is told. `make()` lets the call through, and gives the tool's reply."""
        return make()
