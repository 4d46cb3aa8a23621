"""Child processes: the channel to one, its lifetime, the fork server, and engines' environments."""
