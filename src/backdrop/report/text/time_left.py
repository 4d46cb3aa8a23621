"""How long a stage of work has left, in words."""

from collections import deque

_STEPS_TIMED = 30
_STEPS_TO_SETTLE = 8
_INSTANT_SECONDS = 0.5


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60:02} min"


class TimeLeft:
    """Estimates from the pace of the latest steps. Times are seconds on any one clock."""

    def __init__(self, began: float) -> None:
        self._began = began
        self._steps = deque([(began, 0)], maxlen=_STEPS_TIMED)
        self._timed = 0

    def describe(self, done: int, total: int, now: float) -> str:
        """Give a phrase like "about 3 min left", or nothing while that is unknown."""
        if now - self._began < _INSTANT_SECONDS:
            self._steps[0] = self._began, done  # What came from a cache says nothing of the rest.
        elif done > self._steps[-1][1]:
            self._steps.append((now, done))
            self._timed += 1
            if self._timed == _STEPS_TO_SETTLE:
                self._steps.popleft()  # The first step includes loading the engine.
        then, before = self._steps[0]
        if not before < done < total:
            return ""
        return f"about {duration((total - done) * (now - then) / (done - before))} left"
