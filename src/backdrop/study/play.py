"""An episode played one command at a time.

No process lives between commands. The study keeps the calls so far, and each command replays
them into a fresh world, so an episode survives a closed terminal or a reboot.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from filelock import FileLock

from backdrop.episode.seam import Seam
from backdrop.episode.trace import Ending, Step, Trace
from backdrop.errors import BadInput
from backdrop.families import Family
from backdrop.grading.modes import Grade, grade
from backdrop.grading.verdict import conclude
from backdrop.interface import Result, Tool
from backdrop.records import Record
from backdrop.study.sources import open_suites
from backdrop.study.store import RunKey, Study
from backdrop.suites import Suites
from backdrop.worlds.protocol import Suite

Ended = tuple[Family, Trace, Grade]


class Move(Record):
    """One command: the calls that it made, and its step if it ran code."""

    calls: tuple[tuple[str, Any], ...]
    step: Step | None = None


class PlayState(Record):
    task: str
    variant: str
    attempt: int
    hidden: bool
    moves: tuple[Move, ...] = ()


class Player:
    """Somebody at a terminal, with at most one open episode in a study."""

    def __init__(self, study: Study, name: str | None, suites: Suites) -> None:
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
        family = self.family()
        if family.suite not in self._suites:
            open_suites(self._study.corpus.only([family.task]), self._suites)
        return self._suites[family.suite]

    def tools(self) -> Sequence[Tool]:
        return self.suite().tools(self.state().task)

    def call(self, tool: str, arguments: Any) -> tuple[Result, Ended | None]:
        """The reply, and the run if the call was the final report."""
        with self._turn(), self._resumed() as (seam, _):
            made = len(seam.entries)
            result = seam.call(tool, arguments)
            return result, self._keep(seam, Move(calls=_calls_since(seam, made)))

    def execute(self, code: str) -> tuple[str, Ended | None]:
        """The output, and the run if the code made the final report."""
        with self._turn(), self._resumed() as (seam, earlier):
            _restore_variables(seam, earlier)
            made = len(seam.entries)
            output = seam.execute(code)
            return output, self._keep(
                seam, Move(calls=_calls_since(seam, made), step=seam.steps[-1])
            )

    def finish(self, success: bool, answer: str | None) -> Ended:
        with self._turn(), self._resumed() as (seam, _):
            seam.finish(success, answer)
            return self._end(seam)

    def _keep(self, seam: Seam, move: Move) -> Ended | None:
        if seam.report:
            return self._end(seam)
        state = self.state()
        state = state.model_copy(update={"moves": (*state.moves, move)})
        self._study.save_play(self.name, state.model_dump_json())
        return None

    def _end(self, seam: Seam) -> Ended:
        trace, state = conclude(seam, Ending(stop="finished")), self.state()
        graded = grade(seam.family, self._study.corpus.suites[seam.family.suite].writes, trace)
        self._study.commit(
            RunKey(self.name, state.task, state.variant, state.attempt), trace, graded
        )
        return seam.family, trace, graded

    def _turn(self) -> FileLock:
        """One command of a player at a time, so that no call is lost between two."""
        digest = hashlib.sha256(self.name.encode(errors="replace")).hexdigest()[:12]
        return FileLock(self._study.folder / f".play-{digest}.lock")

    @contextmanager
    def _resumed(self) -> Iterator[tuple[Seam, list[tuple[Step, list[Result]]]]]:
        """The episode as it stood, and each step so far with the replies that it got."""
        state, steps = self.state(), []
        with Seam(self.suite(), self.family(), state.variant) as seam:
            for move in state.moves:
                results = [seam.call(*call, shown=not move.step) for call in move.calls]
                if move.step:
                    seam.steps.append(move.step)
                    seam.show_step(len(seam.steps) - 1)
                    steps.append((move.step, results))
            yield seam, steps


def _calls_since(seam: Seam, start: int) -> tuple[tuple[str, Any], ...]:
    # Arguments that the seam refused are kept as text, which it refuses again.
    return tuple(
        (entry.tool, entry.arguments if entry.applied or entry.fault else "refused")
        for entry in seam.entries[start:]
    )


def _restore_variables(seam: Seam, steps: list[tuple[Step, list[Result]]]) -> None:
    """Run the earlier steps again on their recorded replies, which leaves the world alone.

    A step that was cut short is skipped: it could take its whole time limit again.
    """
    last_loss = max((index for index, (step, _) in enumerate(steps) if step.lost), default=-1)
    for step, results in steps[last_loss + 1 :]:
        if not step.cut:
            seam.shell.execute(step.code, _answering_with(iter(results)))


def _answering_with(replies: Iterator[Result]) -> Callable[[str, Any], Result]:
    unmade = Result(False, None, "Exception: This call was not made the first time.")
    return lambda *_: next(replies, unmade)
