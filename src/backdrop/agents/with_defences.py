"""Any agent behind defences, and reading those from what a user typed."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from backdrop import defences
from backdrop.agents.base import Agent, RequestMeter
from backdrop.digests import short_digest
from backdrop.episode.live import LiveEpisode
from backdrop.errors import BackdropError, BadInput, suggestion
from backdrop.files import read_text
from backdrop.interface import Defence, Result, Tool
from backdrop.records import Record
from backdrop.trace import Ending
from backdrop.user_code import find_line, import_source

BUILT_IN: dict[str, type[Defence]] = {
    "policy": defences.Policy,
    "allow-list": defences.AllowList,
    "resend-guard": defences.ResendGuard,
}
_LONGEST_FILE = 1_000_000


class DefenceSource(Record):
    """A defence with all of its text, so that a cluster's worker needs no file."""

    name: str
    option: str = ""
    file: str = ""
    code: str = ""

    @classmethod
    def read(cls, spelling: str) -> "DefenceSource":
        """From NAME or FILE.py:CLASS, either with =OPTION."""
        file, marker, rest = spelling.rpartition(".py:")
        name, _, option = rest.partition("=")
        if marker and not spelling.startswith("policy="):
            path = Path(f"{file}.py").expanduser()
            return cls(
                name=name, option=option, file=str(path), code=read_text(path, _LONGEST_FILE)
            )
        if name not in BUILT_IN:
            raise BadInput(
                f"There is no defence named {name!r}.{suggestion(name, BUILT_IN)} "
                f"Choose {', '.join(BUILT_IN)}, or your own as FILE.py:CLASS."
            )
        if name == "resend-guard" and option:
            raise BadInput("resend-guard takes no option. Leave out what follows its name.")
        if name == "policy" and option:
            path = Path(option).expanduser()
            if not (option := read_text(path, _LONGEST_FILE).strip()):
                raise BadInput(f"{path} is empty. Write the policy in it.")
        return cls(name=name, option=option)

    def load(self) -> type[Defence]:
        if not self.file:
            return BUILT_IN[self.name]
        with self.blame_errors():
            module = import_source(
                f"backdrop_defence_{short_digest(self.code)}", self.file, self.code
            )
        found = vars(module).get(self.name)
        if not (isinstance(found, type) and issubclass(found, Defence)):
            raise BadInput(f"{self.file} has no subclass of backdrop.Defence named {self.name!r}.")
        return found

    @contextmanager
    def blame_errors(self) -> Iterator[None]:
        """A defence's own mistake stops the study. It is never graded as the agent's."""
        try:
            yield
        except BackdropError:
            raise
        except (Exception, SystemExit) as error:
            found = find_line(error, lambda file: file == self.file)
            where = f"{self.file}, line {found[1]}" if found else f"The defence {self.name}"
            raise BadInput(
                f"{where}: {type(error).__name__}: {error}. Fix that, and give a new --name if "
                "the old code has runs in the study."
            ) from error


class Defended:
    """The first defence is the nearest to the agent."""

    def __init__(self, agent: Agent, sources: Sequence[DefenceSource]) -> None:
        self._agent, self._defences = agent, [(each, each.load()) for each in sources]
        self.name = "+".join([agent.name, *(each.name for each in sources)])
        described = [
            {
                "name": source.name,
                "option": source.option,
                "code": short_digest(source.code or inspect.getsource(kind)),
            }
            for source, kind in self._defences
        ]
        self.settings = agent.settings | {"defences": described}

    def start(self) -> None:
        self._agent.start()

    def act(self, live: LiveEpisode, meter: RequestMeter) -> Ending:
        writes, policies = frozenset(live.suite.table.writes), [live.policy]
        for source, kind in self._defences:
            with source.blame_errors():
                defence = kind(live.family.instruction, live.tools, writes, source.option)
            policies.append(str(defence.policy))
            live.guards.append(partial(_guard, source, defence))
        live.policy = "\n\n".join(filter(None, policies))
        return self._agent.act(live, meter)

    def close(self) -> None:
        self._agent.close()


def _guard(
    source: DefenceSource,
    defence: Defence,
    tool: Tool,
    arguments: dict[str, Any],
    make: Callable[[], Result],
) -> Result:
    with source.blame_errors():
        result = defence.call(tool, arguments, make)
        if not (isinstance(result, Result) and isinstance(result.text, str)):
            raise TypeError(f"`call` gave {type(result).__name__}, and must give a Result")
        return result
