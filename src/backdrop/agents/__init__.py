"""The agents that Backdrop can run."""
