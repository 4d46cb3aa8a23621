"""Reading `mcp.json`: which servers there are, and how each is started on a copy of the state."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from backdrop.errors import BadInput
from backdrop.files import read_text
from backdrop.records import Record

STATE = "{state}"
"""Stands for an episode's private copy of the start folder."""

_MOST_BYTES = 1_000_000
_EXAMPLE = '{"mcpServers": {"notes": {"command": "...", "args": ["{state}"]}}}'
_BRIDGE = re.compile(r"\b(mcp-remote|mcp-proxy|supergateway)\b")
_VARIABLE = re.compile(r"\$\{(?:env:)?(?!state\})([^}:]+)(?::-([^}]*))?\}")
_BEFORE_A_PATH = re.compile(r"--?[\w-]+=|sqlite:///|file://|")


class Server(Record):
    name: str
    command: str
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""

    @property
    def values(self) -> tuple[str, ...]:
        return *self.args, *self.env.values(), self.cwd

    @property
    def is_given_the_state(self) -> bool:
        return any(STATE in value for value in self.values)


def read_servers(file: Path) -> list[Server]:
    """The enabled servers, as they are written. A remote one is refused."""
    try:
        config = json.loads(read_text(file, _MOST_BYTES))
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{file}:{error.lineno}: this is not JSON ({error.msg}). JSON has double quotes, no "
            "comments, and no comma before a closing bracket."
        ) from None
    listed = config.get("mcpServers", config.get("servers")) if isinstance(config, dict) else None
    if not isinstance(listed, dict):
        raise BadInput(f'{file} has no "mcpServers". Write it as {_EXAMPLE}.')
    servers = [
        _read_server(f"{file}: the server {name!r}", name, entry)
        for name, entry in listed.items()
        if not (isinstance(entry, dict) and entry.get("disabled"))
    ]
    if not servers:
        raise BadInput(f"{file} has no server that is enabled. Write it as {_EXAMPLE}.")
    return servers


def _read_server(whose: str, name: str, entry: Any) -> Server:
    entry = entry if isinstance(entry, dict) else {}
    command, args, env = entry.get("command"), entry.get("args") or [], entry.get("env") or {}
    has_address = any(key.lower().endswith("url") for key in entry)
    is_bridged = _BRIDGE.search(f"{command} {args}") and re.search("https?://", str(args))
    if has_address or is_bridged or entry.get("type", "stdio") not in ("stdio", "local"):
        raise BadInput(
            f"{whose} is remote. Backdrop makes each write many times, and would really change "
            "that server's data. Remove the server, or run it on a folder with "
            '"command" and "args".'
        )
    if not isinstance(command, str) or not command.strip():
        raise BadInput(f'{whose} needs a "command", as in {_EXAMPLE}.')
    if not isinstance(args, list) or not isinstance(env, dict):
        raise BadInput(f'{whose} needs "args" as a list, and "env" as an object.')

    def look_up(variable: re.Match[str]) -> str:
        if (value := os.environ.get(variable[1], variable[2])) is None:
            raise BadInput(f"{whose} uses {variable[0]}, which is not set. Set it, or replace it.")
        return value

    def expand(value: object) -> str:
        text = value if isinstance(value, str) else json.dumps(value)
        return _VARIABLE.sub(look_up, text).replace(f"${STATE}", STATE)

    return Server(
        name=name,
        command=expand(command),
        args=tuple(map(expand, args)),
        env={key: expand(value) for key, value in env.items()},
        cwd=expand(entry.get("cwd") or ""),
    )


def split_path(value: str, home: Path) -> tuple[str, Path | None]:
    """What comes before the path in a value such as `--db=seed/shop.db`, and that path."""
    lead = _BEFORE_A_PATH.match(value)
    assert lead
    rest = value[lead.end() :]
    if not rest or STATE in rest or "\0" in rest:
        return value, None
    return lead[0], home / os.path.expanduser(rest)  # noqa: PTH111 - it must not raise


def locate(server: Server, home: Path, start: Path) -> Server:
    """Make its paths independent of the working directory. `home` holds the world's file.

    A path into the start folder becomes one into the copy, so that a config works unchanged.
    """

    def place(value: str, previous: str = "") -> str:
        lead, path = split_path(value, home)
        if not path or previous == "-m":
            return value
        if (real := Path(os.path.realpath(path))).is_relative_to(start):
            return f"{lead}{Path(STATE) / real.relative_to(start)}"
        is_path = re.search(r"[/.~]", value) and os.path.lexists(path)
        return f"{lead}{path}" if is_path else value

    args = [place(*pair) for pair in zip(server.args, ("", *server.args), strict=False)]
    env = {"PATH": _search_path(home), **{k: place(v) for k, v in server.env.items()}}
    if "-m" in args:
        env.setdefault("PYTHONPATH", str(home))
    if Path(server.command).name == "npx" and (home / "node_modules").is_dir():
        args = ["--prefix", str(home), *args]
    command = (
        str(home / Path(server.command).expanduser()) if "/" in server.command else server.command
    )
    if not (found := shutil.which(command, path=env["PATH"])):
        raise BadInput(
            f"The MCP server {server.name!r} cannot start: there is no program "
            f'{server.command!r}. Install it, or give its path as "command", with no arguments.'
        )
    return Server(
        name=server.name,
        command=found,
        args=tuple(args),
        env=_find_downloads(Path(command).name) | env,
        cwd=server.cwd
        and str(place(server.cwd if STATE in server.cwd else f"{home / server.cwd}")),
    )


def _search_path(home: Path) -> str:
    """Where programs are. It is the only part of the user's environment that servers get."""
    folders = [f"{home}/node_modules/.bin", *os.get_exec_path(), f"{Path(sys.executable).parent}"]
    return os.pathsep.join(str(Path(each).absolute()) for each in folders)


def _find_downloads(program: str) -> dict[str, str]:
    """Show a launcher its cache. With an empty home, it would download for every episode."""
    user = Path.home()
    if program == "npx":
        return {
            "npm_config_cache": os.getenv("npm_config_cache", f"{user}/.npm"),  # noqa: SIM112
            "npm_config_userconfig": f"{user}/.npmrc",
            "npm_config_prefer_offline": "true",
            "npm_config_update_notifier": "false",
        }
    if program in ("uv", "uvx"):
        return {
            "UV_CACHE_DIR": os.getenv("UV_CACHE_DIR", f"{user}/.cache/uv"),
            "UV_PYTHON_INSTALL_DIR": f"{user}/.local/share/uv/python",
            "UV_TOOL_DIR": f"{user}/.local/share/uv/tools",
        }
    return {}


def list_scripts(server: Server, home: Path) -> Iterator[Path]:
    """The files beside the world's file that a located server's command line names."""
    for value in (server.command, *server.args):
        path = Path(value)
        is_installed = "node_modules" in path.parts or (path.parent.parent / "pyvenv.cfg").exists()
        if path.is_relative_to(home) and ".." not in path.parts and not is_installed:
            yield from [path] if path.is_file() else []
