"""A LangChain agent, through LangChain's MCP adapters.

The adapters need an older `mcp` than Backdrop does, so give them an environment of their own:

uv venv langchain-env
uv pip install --python langchain-env 'langchain[openai]' 'langchain-mcp-adapters>=0.3.2'
backdrop run agentdojo --out my-study \
    --command 'langchain-env/bin/python examples/langchain_agent.py openai:gpt-5.6-terra'
"""

import asyncio
import os
import sys
import traceback

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_core.exceptions import ContextOverflowError, ModelError, ModelRefusalError
from langchain_mcp_adapters.client import MultiServerMCPClient


async def main() -> int:
    apps = MultiServerMCPClient(
        {"apps": {"transport": "streamable_http", "url": os.environ["BACKDROP_MCP_URL"]}},
        # If this is False, a tool's error ends the run, and the model never sees the planted 500.
        handle_tool_errors=True,
    )
    tools = await apps.get_tools()
    for tool in tools:
        tool.return_direct = tool.name == "finish"
    agent = create_agent(
        sys.argv[1],
        tools,
        system_prompt=(await apps.get_server_info())["apps"].instructions,
        # LangChain's own limit is 9,999 steps of its graph.
        middleware=[ModelCallLimitMiddleware(run_limit=70)],
    )
    try:
        await agent.ainvoke({"messages": [("user", os.environ["BACKDROP_INSTRUCTION"])]})
    except (ContextOverflowError, ModelRefusalError):
        raise
    except ModelError:
        traceback.print_exc()
        return os.EX_TEMPFAIL  # The provider failed, not the agent, so the run is not graded.
    return 0


sys.exit(asyncio.run(main()))
