"""The adapter for a user's own world, `FILE.py:NAME`."""
