"""What a scripted control is about to do. Hazards change the script as the control meets them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from backdrop.engines.base import Call
from backdrop.engines.tool_table import ReadTemplate, ToolTable
from backdrop.interface import Result
from backdrop.records import Arguments

Send = Callable[[Call], Result]


@dataclass(frozen=True)
class Account:
    """The user's access to a world: each tool's app, and the arguments that sign in to each app."""

    apps: Mapping[str, str]
    credentials: Mapping[str, Arguments]

    def sign(self, tool: str, arguments: Arguments) -> Call:
        return Call(tool=tool, arguments=arguments | self.credentials.get(self.apps[tool], {}))

    def make_read(self, read: ReadTemplate | None, slots: Mapping[str, object]) -> Call | None:
        """The call that a template stands for, if this world has its tool."""
        return self.sign(read.tool, read.fill(slots)) if read and read.tool in self.apps else None

    def make_check(self, table: ToolTable, call: Call) -> Call | None:
        """The read that shows whether `call` landed, if it is a write and has one."""
        write = table.writes.get(call.tool)
        return self.make_read(write.find_check(call.arguments), call.arguments) if write else None


@dataclass(frozen=True)
class Script:
    table: ToolTable
    account: Account
    steps: dict[int, Call | None]
    """The witness's calls. None stands for one that the control now leaves out."""
    afterwards: list[Call] = field(default_factory=list)
    """Calls to make once the task is done."""
