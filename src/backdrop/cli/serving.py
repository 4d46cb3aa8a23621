"""The `serve` command."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from backdrop.cli.options import OutStudy, Seed, Source
from backdrop.cli.play import DrawnTasks, DrawnVariants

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
) -> None:
    """Offer one episode to an MCP client. It is graded and stored like any run."""
    from backdrop.cli.display import Meter, note
    from backdrop.report.run_view import debrief
    from backdrop.report.text import console
    from backdrop.study import serving, store
    from backdrop.study.plan import plan
    from backdrop.study.play import Player
    from backdrop.study.sources import Wanted, corpus_for
    from backdrop.suites import Suites

    def ready(url: str | None) -> None:
        # The variant is not named, since a client may read its server's log.
        moves = len(player.state().moves)
        resumed = f", going on after {moves} earlier requests" if moves else ""
        note(f"Serving {seam.family.task} over {'HTTP' if url else 'stdio'}{resumed}.")
        note(seam.family.instruction)
        if url:
            print(url, flush=True)

    def show(ended: "Ended") -> None:
        for renderable in debrief(*ended):
            console(stderr=not http).print(renderable)

    store.require_plain_name(name)
    store.require_room(out)
    with closing(Suites()) as suites:
        wanted = Wanted([source], tasks or (), seed=seed, variants=variants)
        corpus, chosen = corpus_for(wanted, out, suites, Meter)
        options = plan(name, corpus.families, chosen, 1)
        with store.Study.holding(out, corpus) as study:
            player = Player(study, name, suites)
            with player.sitting(options, hide) as seam:
                if not serving.serve(player, seam, http=http, on_ready=ready, on_end=show):
                    note("The client made no call, so no run was stored.")
