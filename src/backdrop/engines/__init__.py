"""Worlds: the protocol that every engine is adapted to, and the processes that host them."""
