"""Child processes: the channel to one, its lifetime, the fork server, and engines' environments.

`bootstrap`, `channel`, `child` and `fork_server` also run in an engine's own environment, so they
import only the standard library and `backdrop.errors`.
"""
