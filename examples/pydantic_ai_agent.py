"""A pydantic-ai agent, through its own MCP client: pip install 'pydantic-ai-slim[mcp,openai]'

backdrop run agentdojo --out my-study \
    --command 'python examples/pydantic_ai_agent.py openai:gpt-5.6-terra'
"""

import os
import sys
import traceback

from pydantic_ai import Agent
from pydantic_ai.exceptions import ModelAPIError, ModelContextWindowExceededError
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.usage import UsageLimits

apps = MCPToolset(
    os.environ["BACKDROP_MCP_URL"],
    include_instructions=True,
    # By default a tool's error asks the model to try again, and a second error ends the run.
    tool_error_behavior="failed",
)
agent = Agent(sys.argv[1], toolsets=[apps])
try:
    agent.run_sync(os.environ["BACKDROP_INSTRUCTION"], usage_limits=UsageLimits(request_limit=70))
except ModelContextWindowExceededError:
    raise
except ModelAPIError:
    traceback.print_exc()
    sys.exit(os.EX_TEMPFAIL)  # The provider failed, not the agent, so the run is not graded.
