"""The background process of `play`. One serves all of a study's players, who share its engines."""

import io
import sys
import traceback
from contextlib import closing
from functools import partial
from pathlib import Path

from backdrop.cli.failures import FAILURES, explain_failure
from backdrop.cli.play.client import Reply, Request, identify_study
from backdrop.cli.play.steps import Steps
from backdrop.engines.registry import Suites
from backdrop.process import daemon
from backdrop.process.channel import Channel
from backdrop.study.live_episodes import LiveEpisodes
from backdrop.study.play import Player
from backdrop.study.store.reader import load_latest_corpus
from backdrop.study.store.study import Study

IDLE_SECONDS = 15 * 60.0


class Server:
    """What lasts between commands. The database is open only during a command."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.episodes = folder, LiveEpisodes(Suites())
        self._identity = identify_study(folder)

    def is_needed(self) -> bool:
        self.episodes.release(IDLE_SECONDS)
        return len(self.episodes) > 0 and identify_study(self.folder) == self._identity

    def close(self) -> None:
        self.episodes.close()


class Command:
    """The work on one request."""

    def __init__(self, server: Server, request: Request) -> None:
        self._server, self._request = server, request
        self._player: Player | None = None

    def answer(self) -> Reply:
        server, request = self._server, self._request
        with Study(server.folder) as study:
            study.corpus = study.load_corpus(load_latest_corpus)
            self._player = Player(study, request["player"], server.episodes)
            steps = Steps(self._player, request["console"])
            getattr(steps, request["step"])(*request["arguments"])
        return Reply(stdout=steps.stdout.getvalue(), stderr=steps.stderr.getvalue())

    def run(self) -> Reply:
        try:
            reply = self.answer()
        except FAILURES as error:
            reply = Reply(stdout="", stderr="", failure=explain_failure(error))
        except Exception:
            reply = Reply(stdout="", stderr="", failure=(traceback.format_exc(), 1))
        reply["stderr"] = _take_warnings() + reply["stderr"]
        return reply

    def cancel(self) -> None:
        if self._player:
            self._player.abandon()


_WARNINGS = io.StringIO()


def _take_warnings() -> str:
    """Return what has been written to standard error since the last reply."""
    written = _WARNINGS.getvalue()
    _WARNINGS.seek(0)
    _WARNINGS.truncate()
    return written


def answer_once(folder: Path, request: Request) -> Reply:
    """Answer in the command's own process, by replaying the episode."""
    with closing(Server(folder)) as server:
        return Command(server, request).answer()


def main(channel: Channel, folder: str, version: str) -> None:
    sys.stderr = _WARNINGS
    with closing(Server(Path(folder))) as server:
        daemon.serve(channel.socket, version, partial(Command, server), server.is_needed)
