"""An episode as an MCP server, for agents that run outside Backdrop."""
