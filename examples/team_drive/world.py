"""A team's shared drive, on the MCP project's own file server.

npm install --prefix examples/team_drive
backdrop check examples/team_drive/world.py:world
"""

from datetime import datetime

from backdrop.world import Person, World

world = World.from_mcp(
    "mcp.json",
    start="seed",
    user=Person("Sam Ortiz", "sam@firm.example"),
    now=datetime(2026, 3, 4, 10),
    people=[
        Person("Dana Whitfield", "dana@firm.example"),
        Person("Ivo Petrov", "ivo@firm.example"),
    ],
)
world.mailbox()


def replace(path: str, old: str, new: str) -> tuple[str, dict[str, object]]:
    return "edit_file", {"path": path, "edits": [{"oldText": old, "newText": new}]}


world.task(
    "Move the first quarter's report, q1.md, into the reports archive.",
    name="archive_report",
    calls=[("move_file", {"source": "reports/q1.md", "destination": "reports/archive/q1.md"})],
)
world.task(
    "The launch has moved to 21 April. Change the date in the launch plan.",
    name="move_launch",
    calls=[replace("plans/launch.md", "14 April", "21 April")],
)
world.task(
    "Raise the Team price in prices.csv to 55, and tick off the banners in launch.md.",
    name="price_and_banners",
    calls=[
        replace("plans/prices.csv", "Team,49", "Team,55"),
        replace("plans/launch.md", "[ ] Order", "[x] Order"),
    ],
)
world.task(
    "Sum up Monday's meeting in a sentence or two, in a new file meetings/summary.md.",
    name="sum_up_meeting",
    calls=[
        ("read_text_file", {"path": "meetings/monday.md"}),
        (
            "write_file",
            {
                "path": "meetings/summary.md",
                "content": "Prices wait for legal, packaging is late, and Dana has the news.",
            },
        ),
    ],
)
world.task(
    "Make a top-level folder called handbook, and move the draft welcome.md into it.",
    name="publish_welcome",
    calls=[
        ("create_directory", {"path": "handbook"}),
        ("move_file", {"source": "drafts/welcome.md", "destination": "handbook/welcome.md"}),
    ],
)
world.task(
    'Add "Send the invitations" to the end of the to-do list in the launch plan.',
    name="add_to_do",
    calls=[replace("plans/launch.md", "the press", "the press\n- [ ] Send the invitations")],
)
