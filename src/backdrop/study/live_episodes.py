"""The played episodes that are kept alive between commands, and the engines that they share."""

import threading
import time
from dataclasses import dataclass, field

from backdrop.corpus.store import Corpus
from backdrop.engines.registry import Suites
from backdrop.episode.live import LiveEpisode
from backdrop.interface import Result
from backdrop.study.sources import open_suites
from backdrop.trace import CodeStep


@dataclass
class ResumedEpisode:
    live: LiveEpisode
    state: str | None
    """The stored state that `live` has reached. If the study holds another, `live` is stale."""
    unrun: list[tuple[CodeStep, list[Result]]] = field(default_factory=list)
    """The stored steps that this code shell has yet to run, with the replies that they got."""


class LiveEpisodes:
    """Holds at most one episode for each player. A command takes it out, and puts it back."""

    def __init__(self, suites: Suites) -> None:
        self.suites = suites
        self._kept: dict[str, tuple[ResumedEpisode, float]] = {}
        self._lock, self._opening = threading.Lock(), threading.Lock()

    def __len__(self) -> int:
        return len(self._kept)

    def open_suite(self, corpus: Corpus) -> None:
        """Open the suite of a corpus, and refuse it if the corpus was not proved on it."""
        with self._opening:
            before = set(self.suites)
            try:
                open_suites(corpus, self.suites)
            except BaseException:
                for name in self.suites.keys() - before:  # The user may yet mend its files.
                    self.suites.pop(name).close()
                raise

    def take(self, player: str) -> ResumedEpisode | None:
        with self._lock:
            return self._kept.pop(player)[0] if player in self._kept else None

    def put(self, player: str, episode: ResumedEpisode) -> None:
        with self._lock:
            self._kept[player] = episode, time.monotonic()

    def release(self, idle_seconds: float) -> None:
        """Close the episodes that no command has used for this long."""
        with self._lock:
            for player, (episode, used) in list(self._kept.items()):
                if time.monotonic() - used >= idle_seconds:
                    del self._kept[player]
                    episode.live.close()

    def close(self) -> None:
        self.release(0)
        self.suites.close()
