"""A user's Python function as an agent."""
