"""A local, read-only browser for the runs of a study."""
