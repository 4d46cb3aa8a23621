"""Access to models. This is the only package that knows pydantic-ai."""

from backdrop.agents.models.client import Client, ModelStopped
from backdrop.agents.models.conversation import Conversation, ToolUse, Turn

__all__ = ["Client", "Conversation", "ModelStopped", "ToolUse", "Turn"]
