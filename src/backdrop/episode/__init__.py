"""The seam between an agent and a world, and the trace that it leaves."""
