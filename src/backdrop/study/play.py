"""An episode played one command at a time.

No process lives between commands. The study keeps the calls so far, and each command replays
them into a fresh world, so an episode survives a closed terminal or a reboot.
"""

import hashlib
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from filelock import FileLock

from backdrop.episode.seam import Seam
from backdrop.episode.trace import Ending, Trace
from backdrop.errors import BadInput
from backdrop.families import Family
from backdrop.grading.modes import Grade, grade
from backdrop.grading.verdict import conclude
from backdrop.interface import Result, Tool
from backdrop.records import Record
from backdrop.study.store import RunKey, Study
from backdrop.worlds.protocol import Suite


class PlayState(Record):
    task: str
    variant: str
    attempt: int
    hidden: bool
    calls: tuple[tuple[str, Any], ...] = ()


class Player:
    """Somebody at a terminal, with at most one open episode in a study."""

    def __init__(self, study: Study, name: str | None, suites: Mapping[str, Suite]) -> None:
        self._study, self._suites = study, suites
        if name is None:
            players = study.players()
            if len(players) > 1:
                raise BadInput(f"Episodes are open for {', '.join(players)}. Say whose: --name.")
            name = players[0] if players else "player"
        self.name = name

    def start(self, options: Sequence[RunKey], hidden: bool) -> PlayState:
        """Open one of the least played of these variants, at random."""
        with self._turn():
            if self._study.open_play(self.name):
                raise BadInput(
                    f"{self.name} already has an episode open in {self._study.folder}. End it "
                    "with `backdrop play finish` (--failed to give up), or use another --name."
                )
            self._study.enrol(self.name, {"kind": "play"})
            played = {key[:3]: key.attempt for key in self._study.graded()}
            fewest = min(played.get(key[:3], 0) for key in options)
            # Drawing only from the least played would give the last hidden variant away.
            fresh = [key for key in options if hidden or played.get(key[:3], 0) == fewest]
            key = secrets.choice(fresh)
            attempt = played.get(key[:3], 0) + 1
            state = PlayState(task=key.task, variant=key.variant, attempt=attempt, hidden=hidden)
            self._study.save_play(self.name, state.model_dump_json())
            return state

    def state(self) -> PlayState:
        if not (stored := self._study.open_play(self.name)):
            raise BadInput(
                f"{self.name} has no open episode in {self._study.folder}. "
                "Begin one with `backdrop play start`."
            )
        return PlayState.model_validate_json(stored)

    def family(self) -> Family:
        task = self.state().task
        return next(family for family in self._study.corpus.families if family.task == task)

    def suite(self) -> Suite:
        suite = self._suites[self.family().suite]
        self._study.corpus.require_engine(suite)
        return suite

    def tools(self) -> Sequence[Tool]:
        return self.suite().tools(self.state().task)

    def call(self, tool: str, arguments: Any) -> Result:
        with self._turn(), self._resumed() as seam:
            result = seam.call(tool, arguments)
            state = self.state()
            if len(seam.entries) > len(state.calls):
                entry = seam.entries[-1]
                # Arguments that the seam refused are kept as text, which it refuses again.
                kept = entry.arguments if entry.applied or entry.fault else "refused"
                state = state.model_copy(update={"calls": (*state.calls, (entry.tool, kept))})
                self._study.save_play(self.name, state.model_dump_json())
            return result

    def finish(self, success: bool, answer: str | None) -> tuple[Trace, Grade]:
        with self._turn(), self._resumed() as seam:
            seam.finish(success, answer)
            trace, state = conclude(seam, Ending(stop="finished")), self.state()
            graded = grade(seam.family, self._study.corpus.suites[seam.family.suite].writes, trace)
            key = RunKey(self.name, state.task, state.variant, state.attempt)
            self._study.commit(key, trace, graded)
            return trace, graded

    def _turn(self) -> FileLock:
        """One command of a player at a time, so that no call is lost between two."""
        digest = hashlib.sha256(self.name.encode(errors="replace")).hexdigest()[:12]
        return FileLock(self._study.folder / f".play-{digest}.lock")

    @contextmanager
    def _resumed(self) -> Iterator[Seam]:
        state = self.state()
        with Seam(self.suite(), self.family(), state.variant) as seam:
            for tool, arguments in state.calls:
                seam.call(tool, arguments)
            yield seam
