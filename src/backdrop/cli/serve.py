"""The `serve` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from backdrop.cli.options import Ask, NoAsk, OutStudy, Seed, Source
from backdrop.cli.play.commands import DrawnTasks, DrawnVariants
from backdrop.config import RunConfig

if TYPE_CHECKING:
    from backdrop.study.play import Ended


def serve(
    source: Source,
    out: OutStudy,
    tasks: DrawnTasks = None,
    variants: DrawnVariants = None,
    hide: Annotated[
        bool, typer.Option("--hide", help="Draw from all variants, not from the least played.")
    ] = False,
    name: Annotated[str, typer.Option("--name", help="The client's name in the study.")] = "client",
    http: Annotated[
        bool, typer.Option("--http", help="Print a URL and serve there, instead of over stdio.")
    ] = False,
    seed: Seed = None,
    no_ask: NoAsk = False,
    ask: Ask = False,
) -> None:
    """Offer one episode to an MCP client. It is graded and stored like any run."""
    from backdrop.cli.display import TerminalObserver, note
    from backdrop.report.text.escape import console
    from backdrop.report.text.run import debrief
    from backdrop.study import serve as serving
    from backdrop.study.play import join_study

    def ready(url: str | None) -> None:
        # The variant is not named, since a client may read its server's log.
        moves = len(player.state().moves)
        resumed = f", going on after {moves} earlier requests" if moves else ""
        note(f"Serving {live.family.task} over {'HTTP' if url else 'stdio'}{resumed}.")
        note(live.family.instruction)
        if url:
            print(url, flush=True)

    def show(ended: "Ended") -> None:
        for renderable in debrief(*ended):
            console(stderr=not http).print(renderable)

    config = RunConfig(
        source, out=out, tasks=tasks or (), seed=seed, variants=variants, no_ask=no_ask, ask=ask
    )
    with (
        join_study(config, name, TerminalObserver()) as (player, options),
        player.open_episode(options, hide) as live,
    ):
        if not serving.serve(player, live, http=http, on_ready=ready, on_end=show):
            note("The client made no call, so no run was stored.")
