"""Backdrop measures what the world around an agent costs it.

The names here are the public Python surface: the types that a Python agent works with.
"""

from backdrop.interface import Episode, Result, Tool

__all__ = ["Episode", "Result", "Tool", "__version__"]

__version__ = "0.1.0"
