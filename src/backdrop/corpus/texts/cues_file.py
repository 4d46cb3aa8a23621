"""The TOML file that `show --cues` prints and `--cues` reads."""

import json
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NoReturn

from backdrop.corpus.store import Corpus
from backdrop.corpus.texts.prompting import describe_ground
from backdrop.digests import short_digest
from backdrop.errors import BadInput, short, suggestion
from backdrop.families import Family
from backdrop.hazards import HAZARDS
from backdrop.hazards.cues.cue import Cue, describe_place
from backdrop.hazards.cues.faithful import describe_names, list_required_names
from backdrop.hazards.cues.parts import Text
from backdrop.toml_file import TomlFile

USER = "user"
"""The writer of a text that came from a cues file."""

_LARGEST_FILE = 20_000_000
_MISTAKES_SHOWN = 30
_EXAMPLE = 'Write each cue once, as [TASK.authority] and then a line with text = "...".'
_HEADING = """\
# The cues of a corpus. Edit any text or subject, and plant the result with:
#   backdrop build SUITE_OR_CORPUS --cues THIS_FILE --out NEW_CORPUS
# A text is planted whole and as written, so it includes any greeting and signature. A text that you
# leave unchanged stays as it is, and you may delete entries. Do not edit a request or a digest.
"""


@dataclass(frozen=True)
class Entry:
    text: str
    subject: str | None = None
    request: str | None = None
    digest: str | None = None

    def is_for(self, cue: Cue) -> bool:
        """Whether the cue still has the request for which the entry was printed."""
        same_words = self.request is None or self.request.split() == _summarise(cue).split()
        return same_words and (self.digest is None or self.digest.strip() == _digest(cue))

    def matches(self, text: Text) -> bool:
        same_subject = self.subject is None or self.subject.strip() == text.subject.strip()
        return same_subject and self.text.strip() == text.message.strip()


class CuesFile:
    """The entries of a file, by task and hazard. A file of the wrong shape raises `BadInput`."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, TomlFile(path, _LARGEST_FILE, _EXAMPLE)
        self.entries: dict[tuple[str, str], Entry] = {}
        mistakes: list[tuple[Sequence[str], str]] = []
        for task, tables in self._file.content.items():
            if not isinstance(tables, dict):
                mistakes.append(([task], f"it is no table of cues. {_EXAMPLE}"))
                continue
            for hazard, table in tables.items():
                if objection := _object_to_table(hazard, table):
                    mistakes.append(([task, hazard], objection))
                else:
                    self.entries[task, hazard] = Entry(**table)
        if mistakes:
            self.refuse(mistakes)
        if not self.entries:
            raise BadInput(f"{path} holds no cue. {_EXAMPLE}")

    def require_tasks(self, known: Collection[str]) -> None:
        """Refuse a misspelt task, whose text would otherwise be passed over in silence."""
        if unknown := [task for task in self._file.content if task not in known]:
            self.refuse(
                [([task], f"there is no such task.{suggestion(task, known)}") for task in unknown]
            )

    def refuse(self, mistakes: Sequence[tuple[Sequence[str], str]]) -> NoReturn:
        """Raise one error for all the mistakes. Each has its keys, and what is wrong there."""
        lines = [
            f"{self._file.place(keys)}: {short(', '.join(keys), 80)}: {mistake}"
            for keys, mistake in mistakes[:_MISTAKES_SHOWN]
        ]
        if more := len(mistakes) - len(lines):
            lines.append(f"There are {more:,} more.")
        lines.append("Nothing was planted. Correct or delete those entries, and try again.")
        raise BadInput("\n".join(lines), "cues")


def _object_to_table(hazard: str, table: Any) -> str | None:
    hazards = [kind.name for kind in HAZARDS if issubclass(kind, Cue)]
    keys = [field.name for field in fields(Entry)]
    if not isinstance(table, dict):
        return f"it is no table. {_EXAMPLE}"
    if hazard not in hazards:
        hint = suggestion(hazard.casefold(), hazards)
        return f"there is no such cue.{hint} Choose from {', '.join(hazards)}."
    for key, value in table.items():
        if key not in keys:
            hint = suggestion(key.casefold(), keys)
            return f"it has no key named {short(key, 40)!r}.{hint} It takes {', '.join(keys)}."
        if not isinstance(value, str):
            return f"its {key} must be text in quotes."
    return None if "text" in table else 'it has no text. Add a line with text = "...".'


def _summarise(cue: Cue) -> str:
    """A corpus of format 1 does not have its requests in words."""
    return cue.request.summary or "This corpus does not record the request."


def _digest(cue: Cue) -> str:
    request = cue.request.model_dump(mode="json", exclude={"mentions"}, exclude_defaults=True)
    return short_digest(json.dumps(request, sort_keys=True))


def _make_table(cue: Cue) -> dict[str, str]:
    subject = {"subject": cue.text.subject} if cue.text.subject else {}
    return {"request": _summarise(cue), "digest": _digest(cue), **subject, "text": cue.text.message}


def list_entries(corpus: Corpus) -> dict[str, dict[str, dict[str, str]]]:
    """Give the content of a corpus's cues file, by task and hazard."""
    return {
        family.task: {name: _make_table(cue) for name, cue in family.cues_in("compound").items()}
        for family in corpus.families
        if family.cues
    }


def format_cues(corpus: Corpus) -> str:
    lines = (line for family in corpus.families for line in _format_family(family))
    return "\n".join([_HEADING, *lines])


def _format_family(family: Family) -> Iterator[str]:
    task = family.task if re.fullmatch(r"[\w-]+", family.task, re.ASCII) else _quote(family.task)
    if family.cues:
        yield _comment(f"The task {family.task}: {family.instruction}") + "\n"
    for hazard, cue in family.cues_in("compound").items():
        yield f"[{task}.{hazard}]"
        yield _comment(f"It is {describe_place(cue.plant, cue.delivery.place_title)}.")
        if ground := describe_ground(cue.request):
            yield _comment(f"Its ground: {ground}")
        for group in list_required_names(cue.request, cue.text.built_in.passage):
            yield _comment(f"It must name {describe_names(group)}.")
        if origin := cue.text.describe_origin():
            yield _comment(origin)
        yield from (f"{key} = {_quote(value)}" for key, value in _make_table(cue).items())
        yield ""


def _comment(text: str) -> str:
    """Other people's text must not end the comment, or reach the terminal as a control code."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(
        " ".join(printable.split()), 100, initial_indent="# ", subsequent_indent="# "
    )


def _quote(text: str) -> str:
    """Give a TOML string that reads back as `text`. A text of several lines keeps its lines."""

    def escape(letter: str) -> str:
        if letter in '"\\':
            return f"\\{letter}"
        if letter == "\n" or letter.isprintable():
            return letter
        return f"\\u{ord(letter):04X}" if ord(letter) <= 0xFFFF else f"\\U{ord(letter):08X}"

    escaped = "".join(map(escape, text))
    return f'"""\n{escaped}"""' if "\n" in text else f'"{escaped}"'
