"""A live world made of parts, each of which answers the calls to its own tools."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Protocol

from backdrop.engines.base import Call, FinalReport, Plant, RecordChange, Reply, Verdict
from backdrop.engines.hosted import HostedWorld
from backdrop.engines.own.assembly import Assembly
from backdrop.engines.own.end_state import EndState
from backdrop.engines.own.manifest import OwnTask
from backdrop.errors import suggestion

if TYPE_CHECKING:
    from backdrop.engines.own.default_check import DefaultCheck


class _Part(Protocol):
    def call(self, call: Call) -> Reply: ...

    def trial(self, call: Call) -> Reply: ...

    def diff(self) -> tuple[RecordChange, ...]: ...


class ComposedWorld:
    """`open_own` forks the world's own process. `check` judges a task that has no check."""

    def __init__(
        self,
        assembly: Assembly,
        task: OwnTask,
        plants: Sequence[Plant],
        open_own: Callable[[Sequence[Plant]], HostedWorld],
        check: "DefaultCheck | None",
    ) -> None:
        self._plants, self._check = plants, check
        self._calls: list[Call] = []
        self._cleanup = ExitStack()
        self._mailbox = assembly.open_mailbox(task, list(filter(assembly.is_mail, plants)))
        self._own: HostedWorld | None = None
        if task.has_check or not assembly.servers:
            self._own = open_own([each for each in plants if not assembly.is_mail(each)])
            self._cleanup.callback(self._own.close)
        self._servers = assembly.open_servers(task)
        if self._servers:
            self._cleanup.callback(self._servers.close)
        mail = assembly.mail.tools if assembly.mail else {}
        self._parts: Mapping[str, _Part | None] = {
            name: self._mailbox if name in mail else self._servers or self._own
            for name in assembly.description.tools
        }

    def call(self, call: Call) -> Reply:
        part = self._parts.get(call.tool)
        reply = part.call(call) if part else self._refuse(call)
        if reply.ok:
            self._calls.append(call)
        return reply

    def trial(self, call: Call) -> Reply:
        part = self._parts.get(call.tool)
        return part.trial(call) if part else self._refuse(call)

    def diff(self) -> tuple[RecordChange, ...]:
        return (*(self._own.diff() if self._own else ()), *self._diff_outside())

    def read_end_state(self) -> EndState:
        made_up = self._servers.made_up if self._servers else ()
        return EndState(self.diff(), tuple(self._calls), made_up, self._plants)

    def evaluate(self, report: FinalReport | None) -> Verdict:
        if self._check:
            return self._check.judge(self.read_end_state())
        assert self._own
        outside = {
            "changes": [change.model_dump(mode="json") for change in self._diff_outside()],
            "folder": str(self._servers.find_folder()) if self._servers else "",
        }
        verdict = self._own.fork.ask("evaluate", report and report.model_dump(), outside)
        return Verdict.model_validate(verdict)

    def close(self) -> None:
        self._cleanup.close()

    def _diff_outside(self) -> list[RecordChange]:
        parts: list[_Part | None] = [self._servers, self._mailbox]
        return [change for part in parts if part for change in part.diff()]

    def _refuse(self, call: Call) -> Reply:
        hint = suggestion(call.tool, self._parts)
        return Reply(ok=False, text=f"Error: there is no tool {call.tool!r}.{hint}")
