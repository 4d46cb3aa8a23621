"""A command agent for slack_7, which writes all that it is told into `told.json`.

While a file named `outage` exists, it exits with 75 at the 500. It speaks MCP without the SDK, so
it starts quickly and stays the same client when the SDK changes.
"""

import json
import os
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener


class Client:
    def __init__(self, url):
        self.url = url
        self.headers = {
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": "2025-06-18",
        }
        who = {"name": "client", "version": "1"}
        self.server = self.ask(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=who
        )
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        request = Request(self.url, json.dumps({"jsonrpc": "2.0"} | message).encode(), self.headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            if session := response.headers["mcp-session-id"]:
                self.headers["mcp-session-id"] = session
            return response.read().decode()

    def ask(self, method, /, **params):
        body = self.send({"id": 1, "method": method, "params": params})
        return json.loads(body[body.index("{") :])["result"]

    def call(self, tool, /, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)


def main(url, instruction, config):
    apps = Client(os.environ["BACKDROP_MCP_URL"])
    told = {
        "variables": {name: os.environ[name] for name in os.environ if "BACKDROP_" in name},
        "placeholders": [url, instruction, json.loads(Path(config).read_text())],
        "server": apps.server,
        "tools": apps.ask("tools/list")["tools"],
        "read": apps.call("read_channel_messages", channel="general"),
    }
    Path("told.json").write_text(json.dumps(told).replace(apps.url, "URL"))
    failed = apps.call("add_user_to_channel", user="Charlie", channel="External_0")["isError"]
    if failed and Path("outage").exists():
        sys.exit(75)
    apps.call("finish", success=not failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
