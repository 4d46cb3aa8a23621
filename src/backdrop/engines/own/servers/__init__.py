"""Worlds whose tools are MCP servers, and whose state is a folder.

The servers run under Backdrop's own process, so a user's environment need not have the MCP SDK.
"""
