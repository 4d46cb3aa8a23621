"""One episode, served to a client that we did not start, and stored as it goes."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from backdrop.agents.mcp import stdio
from backdrop.agents.mcp.http import Listener
from backdrop.agents.mcp.session import McpSession, RequestEffect
from backdrop.episode.live import LiveEpisode
from backdrop.study.play import Ended, Move, Player, calls_since

# A client goes on for a moment after its report, to list the tools again or to disconnect.
_QUIET_SECONDS = 2.0
_PARTING_SECONDS = 30.0


def serve(
    player: Player,
    live: LiveEpisode,
    *,
    http: bool,
    on_ready: Callable[[str | None], None],
    on_end: Callable[[Ended], None],
) -> bool:
    """Serve until the client or a signal ends it, and say whether that made a run.

    `on_ready` gets the URL, if there is one. `on_end` gets the run as soon as it is stored.
    """
    runs: list[Ended] = []

    def keep(effect: RequestEffect) -> None:
        calls, step = calls_since(live, effect.since), live.steps[-1] if effect.stepped else None
        questions = tuple(live.questions[effect.questions :])
        move = Move(calls=calls, questions=questions, step=step, shown=effect.shown)
        if (calls or questions or step or live.report) and (ended := player.keep(live, move)):
            runs.append(ended)

    session = McpSession(live, with_request=True)
    with _hanging_up_on_signals(session), _transport(session, http) as url, session:
        on_ready(url)
        reason = session.work(None, keep)
        if reason != "finished" and (live.entries or live.steps or live.questions):
            # Leaving it open would give an agent that walked away a second chance.
            runs.append(player.end(live, "call_cap" if reason == "call_cap" else "returned"))
        for ended in runs:
            on_end(ended)
        if reason == "finished" and http:
            _linger(session)
        elif reason == "finished":
            session.work(None)  # A desktop client would restart a server that exited.
    return bool(runs)


def _linger(session: McpSession) -> None:
    last = time.monotonic() + _PARTING_SECONDS
    while (now := time.monotonic()) < last:
        if session.work(now + _QUIET_SECONDS) == "hung_up" or (session.last_heard or now) <= now:
            return


@contextmanager
def _transport(session: McpSession, http: bool) -> Iterator[str | None]:
    if http:
        with closing(Listener()) as listener, listener.serve(session) as url:
            yield url
    else:
        stdio.start(session)
        yield None


@contextmanager
def _hanging_up_on_signals(session: McpSession) -> Iterator[None]:
    """Hold a signal until the current call is stored. A second signal acts at once."""

    def hang_up(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        session.hang_up()

    numbers = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, hang_up) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
