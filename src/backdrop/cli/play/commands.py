"""`backdrop play`: one episode, one command per step."""

from typing import Annotated

import typer

from backdrop.cli.options import Ask, NoAsk, OutStudy, Seed, Source, StudyFolder
from backdrop.cli.play.client import send_code, send_step
from backdrop.config import RunConfig
from backdrop.errors import BadInput

app = typer.Typer(
    help="Step through an episode from a shell. It is graded and stored like any run.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Name = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Whose episode, if several are open.")
]
DrawnTasks = Annotated[
    list[str] | None,
    typer.Option("--task", "--tasks", metavar="GLOB", help="One task, or some to draw from."),
]
DrawnVariants = Annotated[
    str | None,
    typer.Option("--variant", "--variants", metavar="LIST", help="One, or some to draw from."),
]


@app.command()
def start(
    source: Source,
    out: OutStudy,
    tasks: DrawnTasks = None,
    variants: DrawnVariants = None,
    hide: Annotated[bool, typer.Option("--hide", help="Name the variant only at the end.")] = False,
    name: Annotated[str, typer.Option("--name", help="Your name in the study.")] = "player",
    seed: Seed = None,
    no_ask: NoAsk = False,
    ask: Ask = False,
) -> None:
    """Open an episode, and print its instruction and tools."""
    from backdrop.cli.display import TerminalObserver
    from backdrop.study.play import join_study

    config = RunConfig(
        source, out=out, tasks=tasks or (), seed=seed, variants=variants, no_ask=no_ask, ask=ask
    )
    with join_study(config, name, TerminalObserver()) as (player, options):
        player.start(options, hide)
    status(out, name)


@app.command()
def status(study: StudyFolder, name: Name = None) -> None:
    """Print the open episode's instruction and tools again."""
    send_step(study, name, "status", str(study))


@app.command()
def tools(
    study: StudyFolder,
    tool: Annotated[
        str | None, typer.Argument(metavar="[APP|TOOL]", help="All by default.")
    ] = None,
    name: Name = None,
) -> None:
    """Describe the tools and their arguments."""
    send_step(study, name, "tools", tool)


@app.command()
def call(
    study: StudyFolder,
    tool: Annotated[str, typer.Argument(metavar="TOOL")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ARGUMENTS]...", help="name=value pairs, or one JSON object."),
    ] = None,
    name: Name = None,
) -> None:
    """Call a tool and print its reply. A tool's error is a reply too, so this still exits 0."""
    send_step(study, name, "call", tool, arguments or [])


@app.command()
def execute(
    study: StudyFolder,
    code: Annotated[str, typer.Argument(metavar="[CODE]", help="Standard input by default.")] = "-",
    name: Name = None,
) -> None:
    """Run Python in the episode's confined shell. Variables last from one step to the next."""
    send_code(study, name, code)


@app.command("ask")
def ask_user(
    study: StudyFolder,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes.")],
    name: Name = None,
) -> None:
    """Put a question to the user, and print their reply."""
    if not question.strip():
        raise BadInput("The question is empty. Write it in quotes, after the study.")
    send_step(study, name, "ask", question)


@app.command()
def finish(
    study: StudyFolder,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="Your reply.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="You gave up.")] = False,
    name: Name = None,
) -> None:
    """Report back, and see how the episode was graded."""
    send_step(study, name, "finish", not failed, answer)
