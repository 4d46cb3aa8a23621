"""An episode played one command at a time.

The study keeps the moves so far. An episode stays alive between commands while it matches them, and
is otherwise replayed into a fresh world, so it survives a killed process or a reboot.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from backdrop.agents.asking import mark_asking
from backdrop.config import RunConfig
from backdrop.digests import short_digest
from backdrop.engines.base import Suite
from backdrop.engines.registry import Suites
from backdrop.episode.live import LiveEpisode
from backdrop.errors import BackdropError, BadInput, Killed
from backdrop.families import Family
from backdrop.grading.modes import Grade, grade
from backdrop.grading.verdict import conclude
from backdrop.interface import Result, Tool
from backdrop.names import compose_name
from backdrop.records import Record
from backdrop.study.live_episodes import LiveEpisodes, ResumedEpisode
from backdrop.study.observer import Observer
from backdrop.study.plan import plan
from backdrop.study.protocol import choose_asking
from backdrop.study.sources import corpus_for
from backdrop.study.store.study import RunKey, Study, require_plain_name, require_room
from backdrop.trace import CodeStep, Ending, Question, Stop, Trace

Ended = tuple[Family, Trace, Grade]
T = TypeVar("T")

_HANDOVER_SECONDS = 3.0


class Move(Record):
    """One command: its calls and questions, and its step if it ran code."""

    calls: tuple[tuple[str, Any], ...]
    questions: tuple[Question, ...] = ()
    step: CodeStep | None = None
    shown: bool = True
    """False if the client had gone before the reply was ready."""


class PlayState(Record):
    task: str
    variant: str
    attempt: int
    hidden: bool
    can_ask: bool = False
    moves: tuple[Move, ...] = ()


class Player:
    """Somebody at a terminal, with at most one open episode in a study."""

    def __init__(
        self, study: Study, name: str | None, episodes: LiveEpisodes, *, can_ask: bool = False
    ) -> None:
        """`can_ask` is for the episodes that it opens. One that is open keeps its own."""
        self._study, self._episodes, self._can_ask = study, episodes, can_ask
        self._live: LiveEpisode | None = None
        self._abandoned = False
        self._unsaved: PlayState | None = None
        if name is None:
            players = study.players()
            if len(players) > 1:
                raise BadInput(f"Episodes are open for {', '.join(players)}. Say whose: --name.")
            name = players[0] if players else "player"
        self.name = compose_name(name)

    def start(self, options: Sequence[RunKey], hidden: bool) -> PlayState:
        """Open one of the least played of these variants, at random."""
        with self._turn():
            if self._study.open_play(self.name):
                raise BadInput(
                    f"{self.name} already has an episode open in {self._study.folder}. End it "
                    "with `backdrop play finish` (--failed to give up), or use another --name."
                )
            self._enrol("play")
            state = self._draw(options, hidden)
            self._study.save_play(self.name, state.model_dump_json())
            return state

    @contextmanager
    def open_episode(self, options: Sequence[RunKey], hidden: bool) -> Iterator[LiveEpisode]:
        """One of these variants, kept live for a server, which must `keep` each move.

        An episode that a killed server left open goes on. A new one is stored only with its first
        move, since desktop clients start servers that they never use.
        """
        with self._turn():
            served = self._lock("serve").acquire()
        with served:
            self._enrol("serve")
            if not self._study.open_play(self.name):
                self._unsaved = self._draw(options, hidden)
            elif (self.state().task, self.state().variant) not in {key[1:3] for key in options}:
                raise BadInput(
                    f"{self.name} has another episode open in {self._study.folder}. Serve it with "
                    "the options that began it, end it with `backdrop play finish --failed`, or "
                    "use another --name."
                )
            try:
                episode = self._replay()
                with episode.live as live:
                    _restore_variables(episode)
                    yield live
            finally:
                self._unsaved = None

    def state(self) -> PlayState:
        if not (stored := self._study.open_play(self.name)):
            if self._unsaved:
                return self._unsaved
            raise BadInput(
                f"{self.name} has no open episode in {self._study.folder}. "
                "Begin one with `backdrop play start`."
            )
        return PlayState.model_validate_json(stored)

    def family(self) -> Family:
        return self._study.family(self.state().task)

    def suite(self) -> Suite:
        family = self.family()
        self._episodes.open_suite(self._study.corpus.only([family.task]))
        return self._episodes.suites[family.suite]

    def tools(self) -> Sequence[Tool]:
        return self.suite().tools(self.state().task)

    def prepare(self) -> None:
        """Bring the episode to life for the next step, unless it is in use."""

        def start_shell(episode: ResumedEpisode) -> None:
            # Other worlds start it on first use, which may have to install its environment.
            if episode.live.suite.table.scaffold == "code":
                episode.live.shell.start()

        with suppress(Timeout, PermissionError), self._lock("play").acquire(blocking=False):
            with self._lock("serve").acquire(blocking=False):
                pass
            self._act(start_shell)

    def call(self, tool: str, arguments: Any) -> tuple[Result, Ended | None]:
        """The reply, and the run if the call was the final report."""

        def make_call(episode: ResumedEpisode) -> tuple[Result, Ended | None]:
            live, made = episode.live, len(episode.live.entries)
            result = live.call(tool, arguments)
            return result, self.keep(live, Move(calls=calls_since(live, made)))

        with self._turn():
            return self._act(make_call)

    def execute(self, code: str) -> tuple[str, Ended | None]:
        """The output, and the run if the code made the final report."""

        def run_code(episode: ResumedEpisode) -> tuple[str, Ended | None]:
            _restore_variables(episode)
            live = episode.live
            made, asked = len(live.entries), len(live.questions)
            output = live.execute(code)
            calls, questions = calls_since(live, made), tuple(live.questions[asked:])
            move = Move(calls=calls, questions=questions, step=live.steps[-1])
            return output, self.keep(live, move)

        with self._turn():
            return self._act(run_code)

    def ask(self, question: str) -> str:
        """Put a question to the user, and give their reply."""

        def put_question(episode: ResumedEpisode) -> str:
            live, asked = episode.live, len(episode.live.questions)
            reply = live.ask(question)
            self.keep(live, Move(calls=(), questions=tuple(live.questions[asked:])))
            return reply.text

        with self._turn():
            if not self.state().can_ask:
                raise BadInput(
                    "This episode has no way to ask the user. Go on without asking. To play one "
                    "that has, use `backdrop play start` with --ask and a new --name."
                )
            return self._act(put_question)

    def finish(self, success: bool, answer: str | None) -> Ended:
        def report(episode: ResumedEpisode) -> Ended:
            episode.live.finish(success, answer)
            return self.end(episode.live)

        with self._turn():
            return self._act(report)

    def abandon(self) -> None:
        """From another thread, stop the move under way. Nobody saw it, so it is not stored."""
        self._abandoned = True
        if live := self._live:
            live.interrupt()

    def keep(self, live: LiveEpisode, move: Move) -> Ended | None:
        """Store a move, or the whole run if the move was the final report."""
        if live.report:
            return self.end(live)
        state = self.state()
        state = state.model_copy(update={"moves": (*state.moves, move)})
        self._require_audience()
        self._study.save_play(self.name, state.model_dump_json())
        return None

    def end(self, live: LiveEpisode, stop: Stop = "finished") -> Ended:
        trace, state = conclude(live, Ending(stop=stop)), self.state()
        graded = grade(live.family, live.suite.table.writes, trace)
        self._require_audience()
        self._study.commit(
            RunKey(self.name, state.task, state.variant, state.attempt), trace, graded
        )
        return live.family, trace, graded

    def _require_audience(self) -> None:
        if self._abandoned:
            raise BackdropError("The command was interrupted, so its step was not stored.")

    def _enrol(self, kind: str) -> None:
        settings: dict[str, object] = {"kind": kind}
        self._study.enrol(self.name, mark_asking(settings) if self._can_ask else settings)

    def _draw(self, options: Sequence[RunKey], hidden: bool) -> PlayState:
        played = {key[:3]: key.attempt for key in self._study.graded()}
        fewest = min(played.get(key[:3], 0) for key in options)
        # Drawing only from the least played would give the last hidden variant away.
        fresh = [key for key in options if hidden or played.get(key[:3], 0) == fewest]
        key = secrets.choice(fresh)
        attempt = played.get(key[:3], 0) + 1
        return PlayState(
            task=key.task,
            variant=key.variant,
            attempt=attempt,
            hidden=hidden,
            can_ask=self._can_ask,
        )

    def _lock(self, purpose: str) -> FileLock:
        digest = short_digest(self.name)
        return FileLock(self._study.folder / f".{purpose}-{digest}.lock")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One command of a player at a time, so that no call is lost between two."""
        with self._lock("play"):
            try:
                # A client that restarts its server may not wait for the old one to exit.
                with self._lock("serve").acquire(timeout=_HANDOVER_SECONDS):
                    pass
            except Timeout as error:
                raise BadInput(
                    f"An episode is being served to {self.name} in {self._study.folder}. "
                    "Stop that server, or use another --name."
                ) from error
            yield

    def _act(self, action: Callable[[ResumedEpisode], T]) -> T:
        """Act on the episode as it is stored, replaying it only if no live one matches."""
        if episode := self._episodes.take(self.name):
            stored = self._study.open_play(self.name)
            if episode.state == stored and episode.live.family == self.family():
                # If a process of the episode's was killed since the last command, the move is not
                # yet stored, so making it again in a replayed world makes it only once.
                with suppress(Killed):
                    return self._act_on(episode, action)
            else:
                episode.live.close()
        self._require_audience()
        return self._act_on(self._replay(), action)

    def _act_on(self, episode: ResumedEpisode, action: Callable[[ResumedEpisode], T]) -> T:
        self._live, episode.state = episode.live, None
        try:
            outcome = action(episode)
            episode.state = self._study.open_play(self.name)
            return outcome
        finally:
            self._live = None
            if episode.state:
                self._episodes.put(self.name, episode)
            else:  # It has ended, or has made calls that were not stored.
                episode.live.close()

    def _replay(self) -> ResumedEpisode:
        """Make the stored calls again in a fresh world."""
        state = self.state()
        live = LiveEpisode(self.suite(), self.family(), state.variant, can_ask=state.can_ask)
        episode = ResumedEpisode(live, self._study.open_play(self.name))
        try:
            for move in state.moves:
                shown = move.shown and not move.step
                results = [live.call(*call, shown=shown) for call in move.calls]
                live.questions += move.questions
                if move.step:
                    live.steps.append(move.step)
                    if move.shown:
                        live.show_step(len(live.steps) - 1)
                    episode.unrun.append((move.step, results))
        except BaseException:
            live.close()
            raise
        return episode


def calls_since(live: LiveEpisode, start: int) -> tuple[tuple[str, Any], ...]:
    # Arguments that the episode refused are kept as text, which it refuses again.
    return tuple(
        (entry.tool, entry.arguments if entry.applied or entry.fault else "refused")
        for entry in live.entries[start:]
    )


def _restore_variables(episode: ResumedEpisode) -> None:
    """Run the earlier steps again on their recorded replies, which leaves the world alone.

    A step that was cut short is skipped: it could take its whole time limit again.
    """
    live, steps, episode.unrun = episode.live, episode.unrun, []
    last_loss = max((index for index, (step, _) in enumerate(steps) if step.lost), default=-1)
    reply = Result(True, None, live.suite.table.user_reply)
    for step, results in steps[last_loss + 1 :]:
        if not step.cut:
            live.shell.execute(step.code, _answering_with(iter(results)), lambda _: reply)


def _answering_with(replies: Iterator[Result]) -> Callable[[str, Any], Result]:
    unmade = Result(False, None, "Exception: This call was not made the first time.")
    return lambda *_: next(replies, unmade)


@contextmanager
def join_study(
    config: RunConfig, name: str, observer: Observer
) -> Iterator[tuple[Player, list[RunKey]]]:
    """Give a player in the study, which is made if need be, and the episodes to draw from."""
    require_plain_name(name := compose_name(name))
    require_room(out := config.folder)
    can_ask = choose_asking(config, name, observer)
    with closing(Suites()) as suites:
        corpus, variants = corpus_for(config, suites, observer)
        options = plan(name, corpus.families, variants, 1)
        with Study.open_or_create(out, corpus) as study:
            yield Player(study, name, LiveEpisodes(suites), can_ask=can_ask), options
