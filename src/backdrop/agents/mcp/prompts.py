"""All that an agent outside Backdrop is told. Nothing here may depend on the variant."""

import json
import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from backdrop.agents import offered_tools
from backdrop.episode.live import LiveEpisode

PROMPT_FILE = (files(__package__) / "prompts.toml").read_text("utf-8")
PROMPTS: dict[str, str] = tomllib.loads(PROMPT_FILE)

# Clients put this name before each tool's, so it must not say that this is a test.
SERVER_NAME = "apps"
PLACEHOLDERS = ("url", "instruction", "mcp_config")


def instructions(live: LiveEpisode, *, with_request: bool) -> str:
    """The server's MCP `instructions`."""
    request = f"\n\n{PROMPTS['request']}\n{live.family.instruction}" if with_request else ""
    return offered_tools.system_prompt(live) + request


def placeholders(live: LiveEpisode, url: str, config: Path) -> dict[str, str]:
    return dict(zip(PLACEHOLDERS, (url, live.family.instruction, str(config)), strict=True))


def environment(live: LiveEpisode, url: str) -> dict[str, str]:
    """A program's whole environment."""
    return {
        # What Python has buffered would be lost when a hung program is ended.
        "PYTHONUNBUFFERED": "1",
        **os.environ,
        **_past_proxies(os.environ),
        "BACKDROP_INSTRUCTION": live.family.instruction,
        "BACKDROP_MCP_URL": url,
        "BACKDROP_POLICY": live.policy,
    }


def mcp_config(url: str) -> str:
    return json.dumps({"mcpServers": {SERVER_NAME: {"type": "http", "url": url}}})


def _past_proxies(given: Mapping[str, str]) -> dict[str, str]:
    """Many HTTP clients send even loopback requests to a proxy, which cannot reach the server."""
    exempt = given.get("no_proxy") or given.get("NO_PROXY") or ""
    if exempt == "*" or not {"http_proxy", "all_proxy"} & {name.lower() for name in given}:
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))
