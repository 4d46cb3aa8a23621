"""The viewer's first page: the report, in which every figure leads to its runs.

A large study's report takes seconds, and much memory. So another process makes it, while the viewer
goes on answering, and the page says so until the report is that of the study as it is.
"""

import gc
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from backdrop.errors import BadInput
from backdrop.process.channel import Channel
from backdrop.process.child import Child, kill_group
from backdrop.report.viewer.addresses import LIST, link, run_link
from backdrop.study.store.snapshot import Snapshot, take_snapshot

MOST_WAITED_FOR = 10_000
"""The planned runs of the largest study whose report is made while the reader waits."""


class Made(NamedTuple):
    """A report's HTML, and the state of the study from which it was made."""

    stamp: str
    graded: int
    at: str
    body: str


def _make(now: Snapshot) -> Made:
    # SciPy is slow to import, and no other page needs it.
    from backdrop.analysis.summary import analyse
    from backdrop.report.origin import list_notes, read_origin
    from backdrop.report.page import Links, render_body

    at, body = time.strftime("%Y-%m-%d %H:%M:%S"), ""
    if rows := now.outcomes():
        report = analyse(rows, notes=list_notes(now), origin=read_origin(now))
        body = render_body(report, Links(lambda runs: link(LIST, **runs), run_link))
    return Made(now.stamp, now.progress()[0], at, body)


def main(channel: Channel, study: str) -> None:
    """Make one report in a child process."""

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            channel.receive()
        kill_group()

    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.disable()  # Rows hold no cycles, so collecting would only rescan them.
    try:
        with take_snapshot(Path(study)) as now:
            channel.send(_make(now))
    except BadInput as error:
        channel.send(str(error))


class LatestReport:
    def __init__(self, study: Path) -> None:
        self._study, self._lock = study, threading.Lock()
        self._made: Made | None = None
        self._child: Child | None = None
        self._failure = ""

    def prepare(self, now: Snapshot) -> None:
        """Begin a large study's report before anybody asks for it."""
        if now.progress()[1] > MOST_WAITED_FOR:
            self.describe(now)

    def describe(self, now: Snapshot) -> dict[str, object]:
        graded, planned = now.progress()
        with self._lock:
            failure, self._failure = self._failure, ""
            if failure:
                raise BadInput(failure)
            if not (self._made and self._made.stamp == now.stamp):
                if planned <= MOST_WAITED_FOR:
                    self._made = _make(now)
                elif not self._child:
                    self._child = Child([sys.executable], __name__, self._study)
                    threading.Thread(target=self._collect, args=[self._child], daemon=True).start()
            made = self._made
        return {
            "made": made,
            "is_current": made is not None and made.stamp == now.stamp,
            "graded": graded,
            "planned": planned,
            "agents": list(now.scripted),
        }

    def _collect(self, child: Child) -> None:
        try:
            answer = child.channel.receive()
        except (EOFError, OSError):
            answer = (
                "The process that makes the report ended early. Reload to try again, or run "
                "`backdrop report` on this study to see why."
            )
        child.end()
        with self._lock:
            self._child = None
            if isinstance(answer, str):
                self._failure = answer
            else:
                self._made = Made(*answer)

    def close(self) -> None:
        if child := self._child:
            kill_group(child.process.pid)
