"""A session as an MCP server, whatever the transport and the client's version of the protocol."""

import asyncio
import time
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server

from backdrop import __version__
from backdrop.agents.mcp import prompts
from backdrop.agents.mcp.session import Answer, Closed, McpSession
from backdrop.interface import Tool
from backdrop.records import storable

# Room for the longest arguments that an episode takes, however they are escaped.
MAX_REQUEST_BYTES = 16 * 1024 * 1024

_PROMPT = "request"
# Of the tools that belong to no app, `call_tool` and `execute` can lead to any write.
_READ_ONLY = ("read_request", "list_tools", "describe_tool")

Context = ServerRequestContext[Any, Any]


def _annotations(tool: Tool, session: McpSession) -> types.ToolAnnotations:
    """Give the hints by which a client decides whether a call needs its user's approval.

    They depend on the tool alone, so they are the same in every variant. A hint that is left out
    has MCP's cautious default: a write may destroy, is unsafe to repeat, and reaches other people.
    """
    if tool.app:
        return types.ToolAnnotations(read_only_hint=tool.name not in session.writes)
    if tool.name in ("finish", session.ask_tool):
        return types.ToolAnnotations(
            read_only_hint=False, destructive_hint=False, open_world_hint=False
        )
    return types.ToolAnnotations(read_only_hint=tool.name in _READ_ONLY)


def server_for(session: McpSession) -> Server[Any]:
    tools = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.parameters,
            annotations=_annotations(tool, session),
        )
        for tool in session.tools
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        result, finished = await _awaited(context, session.submit(call.name, call.arguments or {}))
        return types.CallToolResult(
            content=[types.TextContent(text=storable(result.text))],
            is_error=not result.ok,
            _meta={"finished": finished},
        )

    async def list_prompts(*_: object) -> types.ListPromptsResult:
        prompt = types.Prompt(name=_PROMPT, description="The user's request.")
        return types.ListPromptsResult(prompts=[prompt])

    async def get_prompt(_: Context, asked: types.GetPromptRequestParams) -> types.GetPromptResult:
        if asked.name != _PROMPT or session.request is None:
            raise MCPError(types.INVALID_PARAMS, f"The only prompt is {_PROMPT!r}.")
        message = types.PromptMessage(role="user", content=types.TextContent(text=session.request))
        return types.GetPromptResult(messages=[message])

    async def overhear(ctx: Context, call_next: CallNext) -> HandlerResult:
        session.last_heard = time.monotonic()
        match ctx.method, ctx.params:
            case "tools/call", {"name": str(tool), "arguments": given} if not isinstance(
                given, Mapping | None
            ):
                # The SDK is about to refuse this, and it is still an attempt for the log.
                await _awaited(ctx, session.submit(tool, "not an object"))
        return await call_next(ctx)

    server: Server[Any] = Server(
        prompts.SERVER_NAME,
        version=__version__,
        instructions=session.instructions,
        get_tool_input_schema=lambda _: None,  # No tool takes an argument from a header.
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=None if session.request is None else list_prompts,
        on_get_prompt=None if session.request is None else get_prompt,
    )
    server.middleware.append(overhear)
    return server


async def _awaited(context: Context, answer: Future[Answer]) -> Answer:
    """The session's answer, which is cancelled if the client cancels or its connection drops."""

    async def watch() -> None:
        if context.request is not None:
            while (await context.request.receive())["type"] != "http.disconnect":
                pass
            answer.cancel()

    watcher, waited = asyncio.create_task(watch()), asyncio.wrap_future(answer)
    try:
        await asyncio.wait([waited])
        if waited.cancelled() or isinstance(waited.exception(), Closed):
            # An error of the protocol, which no client takes for a tool's reply.
            raise MCPError(types.INTERNAL_ERROR, "The server has stopped taking calls.")
        return waited.result()
    finally:
        watcher.cancel()
        answer.cancel()
        waited.cancel()
