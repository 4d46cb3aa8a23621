"""What each command of `play` does with an open episode, and what it prints."""

import io
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console, RenderableType

from backdrop.agents.offered_tools import write_system_prompt
from backdrop.cli.play.manual import describe_tool, find_tool, parse_arguments, write_signature
from backdrop.engines.base import Suite
from backdrop.report.text.escape import WIDTH, escape_controls, plain
from backdrop.report.text.run import debrief
from backdrop.study.play import Ended, Player

_MOST_LISTED = 50


class Steps:
    """Each public method is one command. `console` holds the options of the command's console."""

    def __init__(self, player: Player, console: dict[str, Any]) -> None:
        self._player = player
        self.stdout, self.stderr = io.StringIO(), io.StringIO()
        console = console or {"width": WIDTH, "force_terminal": False, "color_system": None}
        self._console = Console(
            file=self.stdout, markup=False, highlight=False, emoji=False, **console
        )

    def prepare(self) -> None:
        self._player.prepare()

    def status(self, study: str) -> None:
        """Print all that a measured model is told before its first step."""
        player = self._player
        player.prepare()
        state, suite, everything = player.state(), player.suite(), player.tools()
        variant = "variant hidden" if state.hidden else state.variant
        self._show([plain(f"{state.task} ({variant})", "bold")])
        self._show([plain(player.family().instruction, "cyan"), ""])
        if len(everything) <= _MOST_LISTED:
            self._show(plain(write_signature(tool)) for tool in everything)
        else:
            self._show([plain(f"Apps: {', '.join(sorted({tool.app for tool in everything}))}")])
        self._print(f"\n{write_briefing(suite, state.task, can_ask=state.can_ask)}")
        where = f"{shlex.quote(study)} --name {shlex.quote(player.name)}"
        asking = f"Ask the user:    backdrop play ask {where} QUESTION\n" if state.can_ask else ""
        self._note(
            f"\nCall a tool:     backdrop play call {where} TOOL argument=value ...\n"
            f"Run Python:      backdrop play execute {where} 'print(apis.APP.API(...))'\n"
            "                 Variables last between steps, and datetime.datetime.now() is the "
            "user's time.\n"
            f"Read the manual: backdrop play tools {where} APP|TOOL\n"
            f"{asking}"
            f"Report back:     backdrop play finish {where} [--answer TEXT] [--failed]"
        )

    def tools(self, wanted: str | None) -> None:
        self._player.prepare()
        everything = self._player.tools()
        chosen = [tool for tool in everything if wanted in (None, tool.app)]
        chosen = chosen or [find_tool(everything, wanted or "")]
        few = len(chosen) <= _MOST_LISTED
        for tool in chosen:
            if few or wanted:
                self._show(describe_tool(tool, with_arguments=few))
            else:
                self._show([plain(write_signature(tool))])
        if not few:
            self._note("Name an app to see what its tools do, or a tool to see its arguments.")

    def call(self, tool: str, words: Sequence[str]) -> None:
        arguments = parse_arguments(find_tool(self._player.tools(), tool), words)
        result, ended = self._player.call(tool, arguments)
        self._print(result.text)
        if result.ok and result.value is None:
            self._note("(It succeeded, and returns nothing.)")
        self._show_ending(ended)

    def execute(self, code: str) -> None:
        output, ended = self._player.execute(code)
        self._print(output.removesuffix("\n"))
        self._show_ending(ended)

    def ask(self, question: str) -> None:
        self._print(self._player.ask(question))

    def finish(self, success: bool, answer: str | None) -> None:
        self._show_ending(self._player.finish(success, answer))

    def _show_ending(self, ended: Ended | None) -> None:
        if ended:
            self._show(debrief(*ended))

    def _show(self, renderables: Iterable[RenderableType]) -> None:
        for renderable in renderables:
            self._console.print(renderable)

    def _print(self, text: str) -> None:
        print(escape_controls(text), file=self.stdout)

    def _note(self, text: str) -> None:
        print(escape_controls(text), file=self.stderr)


def write_briefing(suite: Suite, task: str, *, can_ask: bool) -> str:
    """Write what either scaffold tells a model, beside the instruction and the tools."""
    paragraphs = (
        write_system_prompt(suite, task, "ask" if can_ask else None, suite.table.system),
        _introduce_user(suite.setting(task).user),
        f"The answer: {suite.table.answer_rule}",
    )
    return "\n\n".join(each.strip() for each in paragraphs if each)


def _introduce_user(user: dict[str, str]) -> str:
    if not user.get("first_name"):
        return ""
    return (
        f"The user is {user['first_name']} {user['last_name']}. Their email address is "
        f"{user['email']} and their phone number is {user['phone_number']}."
    )
