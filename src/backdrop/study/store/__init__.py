"""A study on disk: its corpus, and its runs in SQLite."""
