"""The options of `run` and `gate` that `backdrop.toml` gives."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from backdrop.config import GateCommandConfig, GateConfig, Option, RunConfig, options_of
from backdrop.engines.registry import find_engine
from backdrop.errors import BadInput, suggestion
from backdrop.toml_file import TomlFile

FILE = "backdrop.toml"
TABLES: dict[str, type] = {"run": RunConfig, "gate": GateCommandConfig}

_LARGEST_FILE = 20_000
_ADVICE = 'Write each setting once, as in min-twin = "60%", with quotes around text.'

# Each group lists options that exclude each other. A flag for one of them replaces the file's
# choice, together with the settings that served that choice.
_ALTERNATIVES = (
    {
        "model": ("base_url", "scaffold", "prompt", "setting", "price", "max_cost", "name"),
        "agent": ("name",),
        "command": ("name",),
    },
    {"json": (), "markdown": ()},
    {"ask": (), "no_ask": ()},
)


class Settings:
    """One command's table of a settings file.

    Every table is checked, so that a mistake in the gate's does not wait for a long run to end.
    """

    def __init__(self, path: Path, table: str) -> None:
        self.path, self._table, self._file = path, table, TomlFile(path, _LARGEST_FILE, _ADVICE)
        self._keys: dict[tuple[str, str], str] = {}
        """How the file spells each option of each table: with dashes or with underscores."""
        tables = {name: self._read_table(name) for name in self._file.content}
        self.values = tables.get(table, {})

    def apply(self, flags: Mapping[str, Any]) -> dict[str, Any]:
        """Give the settings that `flags` do not replace, and tell the user which those are."""
        from backdrop.cli.display import note

        dropped = set(flags)
        for group in _ALTERNATIVES:
            for name in group.keys() & self.values.keys():
                if name in flags and flags[name] != self.values[name]:
                    dropped |= {"name"} & set(group[name])  # The file's name is another agent's.
                elif name not in flags and group.keys() & flags.keys():
                    dropped |= {name, *group[name]}
        if {"writer", "reader"} & {*flags, *self.values}:
            dropped -= {"base_url", "price", "max_cost"} - flags.keys()  # They serve those too.
        used = {name: value for name, value in self.values.items() if name not in dropped}
        keys = ", ".join(self._keys[self._table, name] for name in used)
        note(f"Settings from {self.path}: {keys or 'none that apply'}.")
        return used

    def places_of(self, names: Iterable[str]) -> str:
        keys = (self._keys[self._table, name] for name in names)
        return "; ".join(f"{key} is set in {self._file.place([self._table, key])}" for key in keys)

    def _read_table(self, table: str) -> dict[str, Any]:
        content = self._file.content[table]
        with self._file.at(table):
            if table not in TABLES or not isinstance(content, dict):
                known = " or ".join(f"[{each}]" for each in TABLES)
                what = "is no table of settings" if isinstance(content, dict) else "is in no table"
                hint = suggestion(table.casefold(), TABLES.keys() - {table})
                raise BadInput(f"{table[:40]!r} {what}.{hint} Put settings under {known}.")
        values = {}
        for key, given in content.items():
            with self._file.at(table, key):
                option = _find_option(table, key)
                if self._keys.setdefault((table, option.name), key) != key:
                    raise BadInput(f"{option.key} is set twice. Keep one.")
            # The entries of a table, such as [gate.max-cost], have lines of their own.
            for entry in given if isinstance(given, dict) else ():
                with self._file.at(table, key, entry):
                    self._read_value(table, option, {entry: given[entry]})
            with self._file.at(table, key):
                values[option.name] = self._read_value(table, option, given)
        return values

    def _read_value(self, table: str, option: Option, given: Any) -> Any:
        """Check a setting, and give it in the form that its flag would have."""
        value: Any
        if option.repeats and isinstance(given, dict) and "=" in (option.metavar or ""):
            value = [f"{name}={self._read_item(option, item)}" for name, item in given.items()]
        elif option.takes_list:
            items = given if isinstance(given, list) else [given]
            value = [self._read_item(option, item) for item in items]
        else:
            value = self._read_item(option, given)
        if table == "gate" and option.name in options_of(GateConfig):
            from backdrop.analysis.gate.thresholds import read_thresholds

            read_thresholds(GateConfig(**{"study": "", option.name: value}))
        return value

    def _read_item(self, option: Option, given: Any) -> Any:
        """Check one value. A path in it starts from the file's folder, not the current one."""
        value = option.read_item(given, option.key, strict=True)
        option.require_typable(value, option.key)
        if not isinstance(value, str):
            return value
        if not value.strip():
            raise BadInput(f"{option.key} is empty. Fill it in, or delete the line.")
        if "\0" in value:
            raise BadInput(f"{option.key} holds a null character. Take it out.")
        if option.name == "source":
            engine = find_engine(value)
            return engine.map_path(value, self._resolve) if engine else self._resolve(value)
        is_code = option.name != "command" and re.fullmatch(r".+\.py:\w+", value)
        return self._resolve(value) if option.is_path or is_code else value

    def _resolve(self, path: str) -> str:
        return str(self.path.parent / os.path.expanduser(path))  # noqa: PTH111 - Path raises on ~nobody.


def _find_option(table: str, key: str) -> Option:
    options = {option.key: option for option in options_of(TABLES[table]).values()}
    if (dashed := key.replace("_", "-")) in options:
        return options[dashed]
    hint = suggestion(dashed.casefold(), options) or f" It takes {', '.join(options)}."
    if re.search(r"key$|token$|secret", dashed.casefold()):
        hint = " Keys go in .env, or in the environment."
    raise BadInput(f"[{table}] has no setting named {key[:40]!r}.{hint}")


def _load(ctx: typer.Context, path: str | None) -> None:
    """Read the file before the other flags, so that it can give those that are required."""
    if path is not None or os.path.lexists(FILE):
        table = str(ctx.info_name)
        ctx.obj = Settings(Path(FILE if path is None else path), table)
        required = (k for k, each in options_of(TABLES[table]).items() if each.is_required)
        ctx.default_map = {name: ctx.obj.values.get(name) for name in required}


Flag = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        callback=_load,
        is_eager=True,
        help=f"Settings. {FILE}, if there is one here.",
    ),
]
