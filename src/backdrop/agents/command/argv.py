"""A user's command line: its words, its placeholders, its scripts and the secrets in it."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from backdrop.agents.mcp.prompts import PLACEHOLDERS
from backdrop.digests import short_digest
from backdrop.errors import BadInput, suggestion
from backdrop.redaction import redacted

_PLACEHOLDER = re.compile(rf"\{{({'|'.join(PLACEHOLDERS)})\}}")
_LONE_BRACES = re.compile(r"(?:-[\w-]+=)?\{([A-Za-z_][\w-]*)\}")
_OPERATORS = {"|", "||", "&&", "&", ">", ">>", "<", "2>", "2>&1"}
_SHELL = re.compile(r"(ba|da|k|z)?sh")
_INTERPRETER = re.compile(rf"python[\d.]*|node|ruby|perl|{_SHELL.pattern}")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".pl")
# Not JSON or text, which a program is as likely to write as to read.
_SETTINGS = (".toml", ".yaml", ".yml")


class CommandLine:
    """No message quotes an argument that could hold a key."""

    def __init__(self, command: str) -> None:
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise BadInput(f"--command cannot be split: {error}. Check its quotes.") from error
        if not words or not words[0] or "\0" in command:
            raise BadInput("--command names no program. Give one, such as 'python agent.py'.")
        _refuse_shell_syntax(words)
        _refuse_misplaced_placeholders(words)
        self._typed = words
        self._words = [str(Path.home()) + w[1:] if w.startswith("~/") else w for w in words]
        self.program = Path(words[0]).name

    @property
    def name(self) -> str:
        """The script, the module or the program."""
        scripts = (
            Path(word).stem
            for word in self._words
            if re.fullmatch(r"[\w./ -]+", word) and word.endswith(_SCRIPTS)
        )
        module = (
            self._words[2:3]
            if self._words[1:2] == ["-m"] and _INTERPRETER.fullmatch(self.program)
            else []
        )
        name = next(scripts, module[0] if module else self.program)
        return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:100] or "command"

    @property
    def digest(self) -> str:
        return _digest(os.fsencode("\0".join(self._typed)))

    def files(self) -> dict[str, str]:
        """A digest of each script and settings file that it names, by the file's own name."""
        found: dict[str, str] = {}
        for place, word in enumerate(self._words):
            path = Path(word.partition("=")[2] if word.startswith("-") else word)
            run_directly = place == 0 and "/" in word
            if not (run_directly or path.suffix in _SCRIPTS + _SETTINGS):
                continue
            try:
                if not path.is_file():
                    continue
                with path.open("rb") as file:
                    start = file.read(2)
                    if start == b"#!" or path.suffix in _SCRIPTS + _SETTINGS:
                        before = found.get(path.name, "").encode()
                        found[path.name] = _digest(before + start + file.read())
            except OSError:  # Too long to be a path, or not ours to read.
                continue
        return found

    def require_program(self) -> None:
        program, *arguments = self._words
        if not shutil.which(program):
            if Path(program).is_file():
                raise BadInput(
                    f"{program} cannot be run as it is. Put its interpreter first, or make it "
                    f"executable and give its path, such as ./{self.program}."
                )
            raise BadInput(f"There is no program {program!r}. Check --command and your PATH.")
        script = arguments[0] if arguments and _INTERPRETER.fullmatch(self.program) else ""
        if script.endswith(_SCRIPTS) and not script.startswith("-") and not Path(script).is_file():
            raise BadInput(f"There is no file {script} in {Path.cwd()}. Check --command.")

    def filled(self, values: Mapping[str, str]) -> list[str]:
        """Each word stays one word, and a value is never searched for placeholders itself."""
        words: list[str] = []
        for word in self._words:
            text = _PLACEHOLDER.sub(lambda match: values[match[1]], word)
            # The program would take it for an option.
            dashed = text.startswith("-") and not word.startswith("-") and "--" not in words
            words.append(f" {text}" if dashed else text)
        return words

    def redacted(self, output: str) -> str:
        """`output` without the values of variables and options that are named like secrets."""
        words = self._words
        named = [word.partition("=")[::2] for word in words]
        named += [pair for pair in pairwise(words) if pair[0].startswith("-")]
        return redacted(output, named, words)


def _digest(content: bytes) -> str:
    return short_digest(content)


def _refuse_shell_syntax(words: list[str]) -> None:
    if assignment := re.match(r"(\w+)=", words[0]):
        raise BadInput(
            f"--command runs with no shell, so it cannot start with {assignment[1]}=. "
            "Set the variable before `backdrop`, or start the command with `env`."
        )
    if operator := next((word for word in words if word in _OPERATORS), None):
        raise BadInput(
            f"--command runs with no shell, so {operator!r} would be a plain argument. "
            "Put the command in a script, and give that."
        )


def _refuse_misplaced_placeholders(words: list[str]) -> None:
    in_shell = False
    for before, word in pairwise(["", *words]):
        if (lone := _LONE_BRACES.fullmatch(word)) and lone[1] not in PLACEHOLDERS:
            known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
            raise BadInput(
                f"--command has {{{lone[1]}}}, which is no placeholder."
                f"{suggestion(lone[1], PLACEHOLDERS)} They are {known}."
            )
        if in_shell and re.fullmatch(r"-[a-z]*c[a-z]*", before) and "{instruction}" in word:
            raise BadInput(
                "--command puts {instruction} inside a shell's code, where its text could run as "
                'commands. Write "$BACKDROP_INSTRUCTION" there.'
            )
        in_shell = in_shell or bool(_SHELL.fullmatch(Path(word).name))
    if _PLACEHOLDER.search(words[0]):
        raise BadInput("--command starts with a placeholder. Put the program first.")
