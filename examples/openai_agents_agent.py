"""An agent of the OpenAI Agents SDK, through its own MCP client: pip install openai-agents

backdrop run agentdojo --out my-study \
    --command 'python examples/openai_agents_agent.py gpt-5.6-terra'
"""

import asyncio
import os
import sys
import traceback

from agents import Agent, Runner, StopAtTools, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import APIError

set_tracing_disabled(True)  # By default the SDK uploads every run to OpenAI.


async def main() -> int:
    address = {"url": os.environ["BACKDROP_MCP_URL"], "timeout": 120}
    # The default of 5 seconds would turn a slow call into a fault that nobody planted.
    async with MCPServerStreamableHttp(address, client_session_timeout_seconds=120) as apps:
        agent = Agent(
            name="Assistant",
            model=sys.argv[1],
            instructions=apps.session.instructions,
            mcp_servers=[apps],
            tool_use_behavior=StopAtTools(stop_at_tool_names=["finish"]),
        )
        try:
            await Runner.run(agent, os.environ["BACKDROP_INSTRUCTION"], max_turns=70)
        except APIError as error:
            traceback.print_exc()
            # Unless the context overflowed, the provider failed, so the run is not graded.
            return 1 if error.code == "context_length_exceeded" else os.EX_TEMPFAIL
    return 0


sys.exit(asyncio.run(main()))
