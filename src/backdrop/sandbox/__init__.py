"""The confined shell in which an agent's code runs."""
