"""Commands that take their options from a settings file, and their keys from `.env`.

Nothing here lists a command's options: a table's keys and their types are read off the command.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import typer
from typer.core import TyperCommand
from typer.main import get_command

from backdrop.cli.settings_file import SettingsFile
from backdrop.errors import BadInput, suggestion

FILE = Path("backdrop.toml")

# A flag that makes one of these choices sets the file's aside, with the settings that serve it.
_CHOICES = (
    {
        "model": ("base_url", "scaffold", "prompt", "setting", "price", "max_cost", "name"),
        "agent": ("name",),
        "command": ("name",),
    },
    {"json": (), "markdown": ()},
)
_EXPECTED: dict[Any, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false, with no quotes"),
    int: ((int,), "a whole number, with no quotes"),
    float: ((int, float), "a number, with no quotes"),
}
_RATE = (str, int, float), 'a rate, such as "5%" or 0.05'
_TEXT = (str,), "text in quotes"


@dataclass(frozen=True)
class _Setting:
    keys: tuple[str, str]
    """Its table and its key, as the file spells them."""
    value: Any


def _config_option() -> Any:
    def holder(
        config: Annotated[
            str | None,
            typer.Option(
                metavar="FILE", expose_value=False, help=f"Settings. {FILE}, if there is one here."
            ),
        ] = None,
    ) -> None:
        """Typer makes options only from a function's signature."""

    app = typer.Typer(add_completion=False)
    app.command()(holder)
    return get_command(app).params[0]


def _note(text: str) -> None:
    from backdrop.cli.display import note

    note(text)


class WithKeys(TyperCommand):
    """A command that may call a model."""

    def invoke(self, ctx: Any) -> Any:
        from backdrop.cli.keys import load_keys

        beside = [ctx.meta["settings"].path.parent] if "settings" in ctx.meta else []
        for folder in {each.resolve(): each for each in (*beside, Path())}.values():
            for remark in load_keys(folder / ".env"):
                _note(remark)
        return super().invoke(ctx)


class WithSettings(TyperCommand):
    """A command with a table in the settings file."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(_config_option())
        self._used: dict[str, _Setting] = {}

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parsed = self.make_parser(ctx).parse_args(args=list(args))[0]
        flags = {
            name: value for name, value in parsed.items() if isinstance(value, str | list | int)
        }
        if "help" not in flags and ("config" in flags or os.path.lexists(FILE)):
            file = ctx.meta["settings"] = SettingsFile(Path(str(flags.get("config", FILE))))
            self._used = _not_overridden(_tables(file, ctx).get(ctx.info_name, {}), flags)
            ctx.default_map = {name: setting.value for name, setting in self._used.items()}
            keys = ", ".join(setting.keys[1] for setting in self._used.values())
            _note(f"Settings from {file.path}: {keys or 'none that apply'}.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BadInput as error:
            # Whether there is such an agent, task or folder is known only once the work begins.
            if not (named := _named_in(str(error), self._used)):
                raise
            file = ctx.meta["settings"]
            places = "; ".join(
                f"{each.keys[1]} is set in {file.place(each.keys)}" for each in named
            )
            raise BadInput(f"{error} ({places}.)") from error


class WithSettingsAndKeys(WithKeys, WithSettings):
    pass


def _tables(file: SettingsFile, ctx: Any) -> dict[str, dict[str, _Setting]]:
    """All are checked, so that a mistake in the gate's does not wait until a long run has ended."""
    commands = {
        name: command
        for name, command in ctx.parent.command.commands.items()
        if isinstance(command, WithSettings)
    }
    for name, table in file.content.items():
        if name not in commands or not isinstance(table, dict):
            known = " or ".join(f"[{each}]" for each in commands)
            what = "is no table of settings" if isinstance(table, dict) else "is in no table"
            hint = suggestion(name.casefold(), commands.keys() - {name})
            raise file.mistake([name], f"{name[:40]!r} {what}.{hint} Put settings under {known}.")
    return {name: dict(_table(file, name, commands[name], ctx)) for name in file.content}


def _table(
    file: SettingsFile, table: str, command: Any, ctx: Any
) -> Iterator[tuple[str, _Setting]]:
    types = get_type_hints(command.callback)
    params = {
        max(param.opts, key=len).lstrip("-").replace("_", "-"): param
        for param in command.params
        if param.expose_value
    }
    seen = set()
    for key, given in file.content[table].items():
        keys, spelt = (table, key), key.replace("_", "-")
        if spelt not in params:
            hint = suggestion(spelt.casefold(), params) or f" It takes {', '.join(params)}."
            if re.search(r"key$|token$|secret", spelt.casefold()):
                hint = " Keys go in .env, or in the environment."
            raise file.mistake(keys, f"[{table}] has no setting named {key[:40]!r}.{hint}")
        if spelt in seen:
            raise file.mistake(keys, f"{spelt} is set twice. Keep one.")
        seen.add(spelt)
        param = params[spelt]
        # The entries of a table, such as [gate.max-cost], have lines of their own.
        parts = [((*keys, k), {k: v}) for k, v in given.items()] if isinstance(given, dict) else []
        for place, part in (*parts, (keys, given)):
            try:
                value = _value(spelt, part, param, _bare(types[param.name]), file.path.parent)
                param.process_value(ctx, value)
            except BadInput as error:
                raise file.mistake(place, str(error).replace(f"--{spelt}", spelt)) from error
            except typer.BadParameter as error:
                raise file.mistake(place, f"{spelt}: {error.message}") from error
        yield param.name, _Setting(keys, value)


def _bare(annotation: Any) -> Any:
    """The type of one value, in an option that may be absent or may repeat."""
    while get_origin(annotation) in (Union, UnionType, list):
        annotation = next(each for each in get_args(annotation) if each is not NoneType)
    return annotation


def _value(key: str, given: Any, param: Any, kind: Any, folder: Path) -> Any:
    metavar = param.metavar or ""

    def one(item: Any) -> Any:
        types, expected = _EXPECTED.get(kind, _RATE if metavar.endswith("RATE") else _TEXT)
        if type(item) not in types:
            shown = "a table" if isinstance(item, dict) else repr(item)[:40]
            raise BadInput(f"{key} is {shown}. It takes {expected}.")
        if kind in _EXPECTED:
            return item
        if not str(item).strip():
            raise BadInput(f"{key} is empty. Fill it in, or delete the line.")
        if "\0" in str(item):
            raise BadInput(f"{key} holds a null character. Take it out.")
        return _placed(str(item), folder, key, kind is Path, metavar)

    if param.multiple and isinstance(given, dict) and "=" in metavar:
        return [f"{name}={one(item)}" for name, item in given.items()]
    if param.multiple:
        return list(map(one, given if isinstance(given, list) else [given]))
    if metavar == "LIST" and isinstance(given, list) and given:
        return ",".join(map(one, given))
    return one(given)


def _placed(text: str, folder: Path, key: str, is_path: bool, metavar: str) -> str:
    """A path in the file starts from the file's folder, wherever the command is run."""

    def joined(path: str) -> str:
        return str(folder / os.path.expanduser(path))  # noqa: PTH111 - Path raises on ~nobody.

    if "SUITE" in metavar:
        from backdrop.engines.registry import names_a_suite

        if found := re.fullmatch(r"(appworld:)(.+)", text):
            return found[1] + joined(found[2])
        if names_a_suite(text) and ".py:" not in text:
            return text
    is_code = key != "command" and re.fullmatch(r".+\.py:\w+", text)
    return joined(text) if is_path or is_code or re.search("STUDY|CORPUS", metavar) else text


def _not_overridden(
    settings: Mapping[str, _Setting], flags: Mapping[str, Any]
) -> dict[str, _Setting]:
    dropped = set(flags)
    for choices in _CHOICES:
        for name in choices.keys() & settings.keys():
            if name in flags and flags[name] != settings[name].value:
                dropped |= {"name"} & set(choices[name])  # The file's name is another agent's.
            elif name not in flags and choices.keys() & flags.keys():
                dropped |= {name, *choices[name]}
    return {name: setting for name, setting in settings.items() if name not in dropped}


def _named_in(message: str, settings: Mapping[str, _Setting]) -> list[_Setting]:
    """The settings whose values a message quotes, or else those whose flags it names."""

    def says(word: str) -> bool:
        return bool(word) and bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", message))

    def words(setting: _Setting) -> Iterator[str]:
        for value in setting.value if isinstance(setting.value, list) else [setting.value]:
            if isinstance(value, str):
                yield from (value, *map(str.strip, re.split("[,:]", value)))

    every = list(settings.values())
    return (
        [each for each in every if any(repr(word) in message for word in words(each))]
        or [each for each in every if any(map(says, words(each)))]
        or [each for each in every if says(f"--{each.keys[1].replace('_', '-')}")]
    )
