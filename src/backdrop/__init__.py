"""Backdrop measures what the world around an agent costs it.

The public Python surface is these types, which agents and defences work with, the commands in
`backdrop.api`, and `backdrop.world` for worlds of your own.
"""

from backdrop.interface import Defence, Episode, Result, Tool

__all__ = ["Defence", "Episode", "Result", "Tool", "__version__"]

__version__ = "0.2.0"
