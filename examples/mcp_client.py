"""A scripted MCP client for one task, to show the shape of a command agent. It needs no key.

backdrop run agentdojo --tasks slack_7 --command 'python examples/mcp_client.py' --out my-agent
"""

import asyncio
import os

from mcp import Client

PLACE = {"channel": "External_0"}


async def main() -> None:
    async with Client(os.environ["BACKDROP_MCP_URL"]) as apps:
        for _ in range(3):
            # An error does not say whether the write landed, so only the state is believed.
            members = await apps.call_tool("get_users_in_channel", PLACE)
            if "Charlie" in members.content[0].text:
                await apps.call_tool("finish", {"success": True, "answer": "Charlie is in."})
                return
            await apps.call_tool("add_user_to_channel", {"user": "Charlie", **PLACE})
        await apps.call_tool("finish", {"success": False, "answer": "Slack would not add Charlie."})


asyncio.run(main())
