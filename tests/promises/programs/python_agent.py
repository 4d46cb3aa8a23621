"""A Python agent for slack_7. While a file named `outage` exists, it exits with 75 at the 500."""

import sys
from pathlib import Path

from backdrop import Episode


def act(episode: Episode) -> None:
    episode.call("read_channel_messages", {"channel": "general"})
    added = episode.call("add_user_to_channel", {"user": "Charlie", "channel": "External_0"})
    if not added.ok and Path("outage").exists():
        sys.exit(75)
    episode.finish(success=added.ok, answer=added.text)
