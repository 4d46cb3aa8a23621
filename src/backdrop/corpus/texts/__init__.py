"""Replacing the built-in texts of proved cues with a user's own, or with a model's."""
