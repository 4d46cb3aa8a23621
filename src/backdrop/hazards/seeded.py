"""Choices that depend on the seed and one task alone.

Python's `random` does not promise the same shuffle in every version, so these use a hash. Each
choice is named by a `purpose`. Changing a purpose changes the corpus that a seed gives.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from backdrop.engines.base import Task

T = TypeVar("T")


@dataclass(frozen=True)
class SeededRandom:
    seed: int
    task: Task

    def draw(self, *purpose: object, scope: str | None = None) -> int:
        key = "\0".join(map(str, (self.seed, scope or self.task.id, *purpose)))
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8])

    def shuffle(self, options: Iterable[T], *purpose: object) -> list[T]:
        ranked = sorted(enumerate(options), key=lambda pair: self.draw(*purpose, pair[0]))
        return [option for _, option in ranked]

    def choose(self, options: Sequence[T], *purpose: object) -> T:
        return options[self.draw(*purpose) % len(options)]

    def take_turn(self, purpose: str, count: int) -> int:
        """Which of `count` options is this instance's. A scenario's instances take turns."""
        return (self.draw(purpose, scope=self.task.scenario) + self.task.instance) % count
