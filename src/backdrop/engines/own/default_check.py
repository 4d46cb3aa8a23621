"""The verdict on a task that is given as calls and has no check of its own."""

import threading
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING

from backdrop.engines.base import Verdict
from backdrop.engines.own.end_state import Comparison, EndState
from backdrop.engines.own.free_text import FreeText, WrittenText, list_stored_texts, list_texts
from backdrop.engines.own.manifest import OwnTask, OwnTool
from backdrop.engines.replay import replay
from backdrop.errors import short

if TYPE_CHECKING:
    from backdrop.engines.own.composed import ComposedWorld


class DefaultCheck:
    """Makes the task's calls once, in a world from `open_twin`, and compares others with that.

    `is_on_record(text)` tells whether the start state has a text.
    """

    def __init__(
        self,
        task: OwnTask,
        tools: Mapping[str, OwnTool],
        open_twin: Callable[[], "ComposedWorld"],
        is_on_record: Callable[[str], bool],
    ) -> None:
        self._calls, self._tools, self._open_twin = task.calls or (), tools, open_twin
        self._instruction, self._is_on_record = task.instruction, cache(is_on_record)
        self._lock = threading.Lock()
        self._wanted: EndState | None = None
        self._error = ""

    def judge(self, got: EndState) -> Verdict:
        wanted = self._find_wanted()
        if self._error:
            return Verdict(passed=False, error=self._error)
        remarks = [each for each in list_texts(got.calls, self._tools) if each.optional]
        free_text = FreeText(self._instruction, self._list_written(wanted), self._is_on_record)
        return Verdict(passed=Comparison(wanted, got, free_text, remarks).holds())

    def takes_any_document(self) -> bool:
        """Whether the calls write a file or an entry of which the instruction fixes nothing."""
        written = list_texts(self._calls, self._tools)
        free_text = FreeText(self._instruction, written, self._is_on_record)
        return any(each.is_named("document") and free_text.is_free(each) for each in written)

    def _list_written(self, wanted: EndState) -> list[WrittenText]:
        return list_texts(self._calls, self._tools) + list_stored_texts(self._calls, wanted.changes)

    def _find_wanted(self) -> EndState:
        with self._lock:
            if not self._wanted:
                with closing(self._open_twin()) as world:
                    made = replay(world, self._calls)
                    self._wanted = world.read_end_state()
                # Without that write, the end state would not be the one that the author meant.
                for step, reply in reversed(made.replies.items()):
                    if not reply.ok and (tool := self._tools[made.calls[step].tool]).changes:
                        self._error = f"an error from the task's {tool.name}: {short(reply.text)}"
            return self._wanted
