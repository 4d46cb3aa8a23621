"""Engines: the protocols that each is adapted to, a folder for each, and their registry."""
