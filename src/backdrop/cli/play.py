"""`backdrop play`: one episode, one command per step."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from backdrop.cli.options import Ask, NoAsk, OutStudy, Seed, Source, StudyFolder
from backdrop.config import RunConfig
from backdrop.errors import BadInput, suggestion
from backdrop.interface import Tool

if TYPE_CHECKING:
    from backdrop.study.play import Ended, Player

app = typer.Typer(
    help="Step through an episode from a shell. It is graded and stored like any run.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_LISTED = 50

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


@contextmanager
def _open_player(study: Path, name: str | None) -> Iterator["Player"]:
    from backdrop.engines.registry import Suites
    from backdrop.study.play import Player
    from backdrop.study.store.study import Study

    with Study(study) as opened, closing(Suites()) as suites:
        yield Player(opened, name, suites)


def _print_episode(player: "Player", study: Path) -> None:
    from backdrop.cli import display
    from backdrop.report.text.escape import plain
    from backdrop.report.text.run import tool_list

    state = player.state()
    variant = "variant hidden" if state.hidden else state.variant
    display.show([plain(f"{state.task} ({variant})", "bold")])
    display.show([plain(player.family().instruction, "cyan"), ""])
    everything, table = player.tools(), player.suite().table
    if len(everything) <= _LISTED:
        display.show(tool_list(everything, described=False))
    else:
        display.show(
            [f"Apps: {', '.join(sorted({tool.app for tool in everything}))}", table.guidance]
        )
    if state.can_ask:
        display.show(["", "The user is busy, but can be reached if you have a question."])
    where = f"{shlex.quote(str(study))} --name {shlex.quote(player.name)}"
    asking = f"Ask the user:    backdrop play ask {where} QUESTION\n" if state.can_ask else ""
    display.note(
        f"\nCall a tool:     backdrop play call {where} TOOL argument=value ...\n"
        f"Run Python:      backdrop play execute {where} 'print(apis.APP.API(...))'\n"
        f"Read the manual: backdrop play tools {where} APP|TOOL\n"
        f"{asking}"
        f"Report back:     backdrop play finish {where} [--answer TEXT] [--failed]\n"
        f"The answer: {table.answer_rule}"
    )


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
        _print_episode(player, out)


@app.command()
def status(study: StudyFolder, name: Name = None) -> None:
    """Print the open episode's instruction and tools again."""
    with _open_player(study, name) as player:
        _print_episode(player, study)


@app.command()
def tools(
    study: StudyFolder,
    tool: Annotated[
        str | None, typer.Argument(metavar="[APP|TOOL]", help="All by default.")
    ] = None,
    name: Name = None,
) -> None:
    """Describe the tools and their arguments."""
    from backdrop.cli import display
    from backdrop.report.text.run import tool_list

    with _open_player(study, name) as player:
        everything = player.tools()
    chosen = [each for each in everything if tool in (None, each.app)] or [
        _find(everything, tool or "")
    ]
    display.show(tool_list(chosen, described=len(chosen) <= _LISTED))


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
    from backdrop.report.text.escape import escape_controls

    with _open_player(study, name) as player:
        parsed = _parse(_find(player.tools(), tool), arguments or ())
        result, ended = player.call(tool, parsed)
    print(escape_controls(result.text), flush=True)
    if result.ok and result.value is None:
        print("(It succeeded, and returns nothing.)", file=sys.stderr)
    _print_ending(ended)


@app.command()
def execute(
    study: StudyFolder,
    code: Annotated[str, typer.Argument(metavar="[CODE]", help="Standard input by default.")] = "-",
    name: Name = None,
) -> None:
    """Run Python in the episode's confined shell. Variables last from one step to the next."""
    from backdrop.report.text.escape import escape_controls

    with _open_player(study, name) as player:
        player.state()
        output, ended = player.execute(sys.stdin.read() if code == "-" else code)
    print(escape_controls(output.removesuffix("\n")), flush=True)
    _print_ending(ended)


@app.command("ask")
def ask_user(
    study: StudyFolder,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes.")],
    name: Name = None,
) -> None:
    """Put a question to the user, and print their reply."""
    from backdrop.report.text.escape import escape_controls

    if not question.strip():
        raise BadInput("The question is empty. Write it in quotes, after the study.")
    with _open_player(study, name) as player:
        print(escape_controls(player.ask(question)), flush=True)


def _print_ending(ended: "Ended | None") -> None:
    from backdrop.cli import display
    from backdrop.report.text.run import debrief

    if ended:
        display.show(debrief(*ended))


@app.command()
def finish(
    study: StudyFolder,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="Your reply.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="You gave up.")] = False,
    name: Name = None,
) -> None:
    """Report back, and see the verdict and what was planted."""
    with _open_player(study, name) as player:
        _print_ending(player.finish(not failed, answer))


def _find(tools: Sequence[Tool], name: str) -> Tool:
    named = {tool.name: tool for tool in tools}
    if name not in named:
        raise BadInput(
            f"There is no tool {name!r}.{suggestion(name, named)} `backdrop play tools` lists them."
        )
    return named[name]


def _parse(tool: Tool, words: Sequence[str]) -> Any:
    """Typed arguments. The tool's schema decides whether `id=7` is a number or text."""
    if len(words) == 1 and words[0].lstrip().startswith("{"):
        try:
            return json.loads(words[0])
        except (ValueError, RecursionError) as error:
            raise BadInput(f"The arguments are not JSON ({error}). Or write name=value.") from error
    arguments, known = {}, tool.parameters.get("properties", {})
    for word in words:
        name, equals, text = word.partition("=")
        if not equals or name not in known:
            raise BadInput(
                f"{word!r} is no argument of {tool.name}. Write name=value, in quotes if it has "
                f"spaces. Its arguments are: {', '.join(known) or 'none'}."
            )
        arguments[name] = _value(known[name], text)
    return arguments


def _value(schema: dict[str, Any], text: str) -> Any:
    types = {each.get("type", "string") for each in schema.get("anyOf", [schema])}
    if "string" in types:
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    if "array" in types and not isinstance(value, list) and not text.startswith("["):
        return [each.strip() for each in text.split(",")]
    return value
