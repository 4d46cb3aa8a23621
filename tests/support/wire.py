"""An MCP client that shows the wire. It needs only the standard library, so it starts quickly."""

import http.client
import json
import os
from urllib.parse import urlsplit

ADD = "add_user_to_channel", {"user": "Charlie", "channel": "External_0"}
READ = "read_channel_messages", {"channel": "general"}


def message(method, number=1, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


def greeting(version):
    client = {"name": "test", "version": "1"}
    return message("initialize", protocolVersion=version, capabilities={}, clientInfo=client)


def send(url, body, **headers):
    """The connection, with the request sent and its reply unread."""
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=120)
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection.request("POST", address.path, body, usual | headers)
    return connection


def post(url, body, **headers):
    connection = send(url, body, **headers)
    try:
        reply = connection.getresponse()
        content = reply.read()
    finally:
        connection.close()
    return reply.status, json.loads(content) if content.startswith(b"{") else content


def call(tool, arguments=None, url=None):
    """A call's result, or the protocol's error."""
    body = message("tools/call", name=tool, arguments={} if arguments is None else arguments)
    reply = post(url or os.environ["BACKDROP_MCP_URL"], body)[1]
    return reply.get("result") or reply["error"]


def text(result):
    return result["content"][0]["text"]
