"""The part of a live world that MCP servers answer."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from backdrop.engines.base import Call, Contact, RecordChange, Reply
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.own.notes import Notes
from backdrop.engines.own.servers.workspace import Blueprint, Workspace
from backdrop.errors import BackdropError


@dataclass(frozen=True)
class _Answer:
    reply: Reply
    made_up: frozenset[str]


Answers = dict[tuple[str, ...], _Answer]
"""By the writes that came before it and the call itself."""


class ServerWorld:
    """Its workspace is made at the first call that `answers` does not hold.

    Only proofs share `answers`. Their worlds differ in the planted mail, which no server sees.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        tools: Mapping[str, OwnTool],
        user: Contact,
        answers: Answers | None,
    ) -> None:
        self._blueprint, self._tools, self._user, self._answers = blueprint, tools, user, answers
        self._workspace: Workspace | None = None
        self._failure: BackdropError | None = None
        self._calls: list[Call] = []
        self._sent = 0
        """How many of those calls the workspace has had."""
        self._writes: tuple[str, ...] = ()
        self._diff: dict[str, RecordChange] = {}
        self._notes = Notes()
        self.made_up: frozenset[str] = frozenset()

    def call(self, call: Call) -> Reply:
        key = *self._writes, call.model_dump_json()
        if not (answer := self._recall(key)):
            answer = self._remember(key, self._send(call))
        self._calls.append(call)
        tool, changes = self._tools[call.tool], answer.reply.changes
        if tool.changes or changes:
            self._writes = key
        self.made_up |= answer.made_up
        named = {k: v for k, v in call.arguments.items() if _is_worth_noting(tool, k)}
        for change in changes:
            first = self._diff.get(change.key, change)
            self._diff[change.key] = change.model_copy(update={"before": first.before})
            if change.kind == tool.changes:
                self._notes.add(tool, named, dict(change))
        return answer.reply.model_copy(update={"changes": self._show(changes)})

    def trial(self, call: Call) -> Reply:
        """A server cannot undo a call, so the call is made in a second copy."""
        with closing(ServerWorld(self._blueprint, self._tools, self._user, self._answers)) as other:
            other._calls, other._writes = list(self._calls), self._writes
            try:
                return other.call(call)
            except BackdropError as error:
                self._failure = error
                raise

    def diff(self) -> tuple[RecordChange, ...]:
        self._require_unspoilt()
        return self._show([each for each in self._diff.values() if each.before != each.after])

    def find_folder(self) -> Path:
        """The copy, as the calls so far have left it."""
        return self._catch_up().folder

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()

    def _recall(self, key: tuple[str, ...]) -> _Answer | None:
        return self._answers.get(key) if self._answers is not None else None

    def _remember(self, key: tuple[str, ...], answer: _Answer) -> _Answer:
        if self._answers is not None:
            self._answers[key] = answer
        return answer

    def _send(self, call: Call) -> _Answer:
        try:
            workspace = self._catch_up()
            reply = workspace.call(call)
        except BackdropError as error:
            self._failure = error
            raise
        self._sent += 1
        return _Answer(reply, workspace.translator.made_up)

    def _catch_up(self) -> Workspace:
        self._require_unspoilt()
        self._workspace = self._workspace or Workspace(self._blueprint, self._user)
        for call in self._calls[self._sent :]:
            self._workspace.call(call)
            self._sent += 1
        return self._workspace

    def _require_unspoilt(self) -> None:
        """An agent may catch a server's failure and go on. Its episode still has no verdict."""
        if self._failure:
            raise self._failure

    def _show(self, changes: Sequence[RecordChange]) -> tuple[RecordChange, ...]:
        return tuple(RecordChange(**self._notes.show(dict(change))) for change in changes)


def _is_worth_noting(tool: OwnTool, argument: str) -> bool:
    return argument in tool.parameters and tool.parameters[argument].role != "other"
