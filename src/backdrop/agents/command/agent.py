"""Any program as an agent: it is started once per episode, and acts over MCP."""

import errno
import os
import tempfile
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from backdrop.agents import offered_tools
from backdrop.agents.base import Halt, Misconfigured, Outage, RequestMeter
from backdrop.agents.command.argv import CommandLine
from backdrop.agents.mcp import prompts
from backdrop.agents.mcp.session import McpSession, StopReason
from backdrop.digests import short_digest
from backdrop.episode.live import MAX_CALLS, LiveEpisode
from backdrop.errors import Killed
from backdrop.process.child import killed_from_outside
from backdrop.process.program import Program
from backdrop.trace import Ending, Stop

if TYPE_CHECKING:
    from backdrop.agents.mcp.http import Listener

PARTING_SECONDS = 30.0
"""How long a program may go on after its report, to write its own logs."""
OUTPUT_CHARACTERS = 4000

# What shells and `env` exit with when they cannot run a program.
_UNRUNNABLE = (126, 127)
# These pass, or come from one task's instruction. Any other would meet every episode.
_TRANSIENT_ERRORS = (errno.E2BIG, errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class CommandAgent:
    def __init__(self, command: str, time_limit: float) -> None:
        self._command, self._time_limit = CommandLine(command), time_limit
        self.name = self._command.name
        wording = offered_tools.PROMPT_FILE + prompts.PROMPT_FILE
        self.settings: dict[str, object] = {
            "kind": "command",
            "program": self._command.program,
            "command": self._command.digest,  # Its words may hold a key.
            "files": self._command.files(),
            "time_limit": time_limit,
            "prompts": short_digest(wording),
        }
        self._lock = threading.Lock()
        self._listener: Listener | None = None
        self._running: set[Program] = set()

    def start(self) -> None:
        from backdrop.agents.mcp.http import Listener  # The SDK is slow to import.

        self._command.require_program()
        with self._lock:
            self._listener = self._listener or Listener()

    def act(self, live: LiveEpisode, meter: RequestMeter) -> Ending:
        if not (listener := self._listener):
            raise Halt("The agent's server is not running.")
        if self._command.files() != self.settings["files"]:
            raise Halt(
                "A file that --command names changed during the run. "
                "Restore it, or use a new --name."
            )
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            McpSession(live) as session,
            listener.serve(session) as url,
        ):
            program = self._launch(live, session, url, Path(folder))
            try:
                deadline = time.monotonic() + self._time_limit
                if (reason := session.work(deadline)) == "finished":
                    reason = session.work(min(deadline, time.monotonic() + PARTING_SECONDS))
            finally:
                program.end()
                with self._lock:
                    self._running.discard(program)
        return self._ending(live, session, program, reason)

    def close(self) -> None:
        with self._lock:
            listener, self._listener = self._listener, None
            running = list(self._running)
        for program in running:
            program.end()
        if listener:
            listener.close()

    def _launch(self, live: LiveEpisode, session: McpSession, url: str, folder: Path) -> Program:
        config = folder / "mcp.json"
        config.write_text(prompts.mcp_config(url), "utf-8")
        words = self._command.filled(prompts.placeholders(live, url, config))
        environment = prompts.environment(live, url)
        with self._lock:
            if not self._listener:
                raise Halt("The agent's server is not running.")
            try:
                program = Program(words, environment, folder, session.hang_up)
            except (OSError, ValueError) as error:
                why = getattr(error, "strerror", error)
                raise Outage(f"Cannot start {self.name} on {live.family.task}: {why}.") from error
            self._running.add(program)
        return program

    def _ending(
        self, live: LiveEpisode, session: McpSession, program: Program, reason: StopReason
    ) -> Ending:
        output = self._command.redacted(program.output).strip()
        if len(output) > OUTPUT_CHARACTERS:
            output = f"[...]{output[-OUTPUT_CHARACTERS:]}"
        output = output and f"\nIts output:\n{output}"
        connected, code = session.last_heard is not None, program.code
        if not live.report:
            self._raise_unless_gradable(program, reason, connected, output)
        notes = []
        stop: Stop
        if reason == "call_cap":
            stop, notes = "call_cap", [f"It reached the limit of {MAX_CALLS:,} calls."]
        elif reason == "time_limit" and not live.report:
            stop, notes = "time_limit", [f"It ran past {self._time_limit:g} s."]
        elif code:
            how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
            stop, notes = "crashed", [f"It {how}."]
        elif live.report:
            stop = "finished"
            notes = ["It did not exit after finishing, and was ended."] if code is None else []
        elif connected:
            stop, notes = "returned", ["It exited without calling `finish`."]
        else:
            stop = "never_connected"
        if not connected:
            notes.append("It never connected to the server at BACKDROP_MCP_URL.")
        if session.late_calls:
            notes.append(f"Calls refused because it had already finished: {session.late_calls}.")
        return Ending(stop=stop, error=" ".join(notes) + output if notes else None)

    def _raise_unless_gradable(
        self, program: Program, reason: StopReason, connected: bool, output: str
    ) -> None:
        """Raise if the ending is not the agent's own, and so must not be graded."""
        name = self._command.program
        if program.errno:
            kind = Outage if program.errno in _TRANSIENT_ERRORS else Misconfigured
            raise kind(
                f"Cannot start {name}: {os.strerror(program.errno)}. "
                "Check --command, and the #! line if it is a script."
            )
        if program.code in _UNRUNNABLE and not connected:
            raise Misconfigured(f"{name} could not run its command.{output}\nCheck --command.")
        if program.code == os.EX_TEMPFAIL:
            raise Outage(f"{self.name} reported an outage, with exit code {program.code}.{output}")
        asked_to_end = killed_from_outside(program.code, may_kill_itself=True)
        if reason == "hung_up" and (program.code is None or asked_to_end):
            raise Killed(f"{self.name} was ended from outside, before it had finished.{output}")
