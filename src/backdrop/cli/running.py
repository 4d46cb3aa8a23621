"""Following a `run` or the demo in the terminal."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from backdrop.cli.display import Meter, note, show
from backdrop.report.text import progress, terminal
from backdrop.report.text.corpus import coverage
from backdrop.study.dry_run import forecast
from backdrop.study.launch import Order, Watcher, launch
from backdrop.study.scheduler import Invocation


def follow(order: Order) -> bool:
    """Whether every planned run has a verdict."""
    kinds = {recipe.kind for recipe in order.recipes.values()}
    title = next(iter(order.recipes)) if len(order.recipes) == 1 else f"{len(order.recipes)} agents"
    title += " (scripted)" * (kinds == {"control"})
    with Meter(title) as meter, _interruptible():

        def update(invocation: Invocation) -> None:
            planned = sum(queue.planned for queue in invocation.queues.values())
            line = progress.live_line(invocation, "model" in kinds)
            meter(planned - invocation.missing, planned, line)

        invocation = launch(
            order, Watcher(Meter, lambda corpus: note(coverage(corpus)), note, update)
        )
    for text in progress.closing_notes(invocation):
        note(text)
    invocation.require_usable_agents()
    return not invocation.missing


def dry_run(order: Order) -> None:
    show(terminal.render(progress.forecast_blocks(forecast(order, Meter), order.max_cost)))


@contextmanager
def _interruptible() -> Iterator[None]:
    """A batch system's SIGTERM ends a study as Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        note("Interrupted. Runs and paid replies are kept; run the same command to resume.")
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
