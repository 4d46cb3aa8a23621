"""Output for terminals and pull requests."""
