"""A world on PyPI's `mcp-server-git`, with a repository that has work to commit."""

import json
import os
import subprocess

WORLD = """
from datetime import datetime

from backdrop.world import Person, World

world = World.from_mcp(
    "mcp.json",
    start="repo",
    user=Person("Sam Ortiz", "sam@firm.example"),
    now=datetime(2026, 3, 4, 10),
)
world.mailbox()


def git(tool, **arguments):
    return f"git_{tool}", {"repo_path": "{state}", **arguments}


world.task(
    "Commit my change to the parser, and nothing else.",
    name="commit_parser",
    calls=[git("add", files=["src/parser.py"]), git("commit", message="Skip blank lines")],
)
world.task(
    'Commit the new file CHANGES.md with the message "Start a changelog".',
    name="commit_changelog",
    calls=[git("add", files=["CHANGES.md"]), git("commit", message="Start a changelog")],
)
world.task(
    "Make a branch called hotfix from main.",
    name="make_branch",
    calls=[git("create_branch", branch_name="hotfix", base_branch="main")],
)
world.task(
    "Switch to the release branch.",
    name="switch_branch",
    calls=[git("checkout", branch_name="release")],
)
world.task("Stage README.md.", name="stage_readme", calls=[git("add", files=["README.md"])])
world.task(
    "Put my README change on a new branch called docs, and commit it there.",
    name="commit_on_branch",
    calls=[
        git("create_branch", branch_name="docs"),
        git("checkout", branch_name="docs"),
        git("add", files=["README.md"]),
        git("commit", message="Explain how to install"),
    ],
)
"""


def make_repository(repo):
    def git(*arguments):
        who = ["-c", "user.name=Sam Ortiz", "-c", "user.email=sam@firm.example"]
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2026-03-01T09:00:00Z")
        subprocess.run(["git", *who, *arguments], cwd=repo, check=True, env=os.environ | dates)

    (repo / "src").mkdir(parents=True)
    (repo / "README.md").write_text("# Tally\n")
    (repo / "src" / "parser.py").write_text("def parse(text):\n    return text.splitlines()\n")
    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "--message=Add the parser")
    git("branch", "release")
    (repo / "README.md").write_text("# Tally\n\nInstall it with pip.\n")
    (repo / "src" / "parser.py").write_text("def parse(text):\n    return text.split()\n")
    (repo / "CHANGES.md").write_text("# Changes\n")


def write_git_world(folder, command="mcp-server-git"):
    make_repository(folder / "repo")
    server = {"command": str(command), "args": ["--repository", "{state}"]}
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"git": server}}))
    (folder / "world.py").write_text(WORLD)
    return f"{folder / 'world.py'}:world"
