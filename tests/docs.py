"""Runs the commands in the README and the docs, as a reader would. `make docs` runs all of it.

Each page gets a folder, in which its `sh` blocks run in order, and its `python` blocks if they use
the API. OpenAI's address leads to a scripted server on loopback. A `bash` block needs something
that is not here, such as a cluster manager, so only its `backdrop` options are checked. The page's
links are checked too. To run some pages only, name them: `python -m tests.docs README gate`.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from typer.main import get_command

from backdrop.cli.app import app
from tests.support.commands import environment
from tests.support.model_server import ModelServer, use

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def list_anchors(page):
    """The anchors that GitHub gives a page's headings. A repeated heading gets a number."""
    seen = Counter()
    for heading in re.findall(r"(?m)^#+ (.+)", _BLOCK.sub("", page.read_text())):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", _BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            yield link


def unknown_words(block):
    # A command goes on after a backslash, and inside single quotes.
    for line in re.findall(r"(?m)^backdrop (?:[^'#\n]|'[^']*')*", block.replace("\\\n", " ")):
        words, command = shlex.split(line)[1:], get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in option.opts}
        yield from (word for word in words if word.startswith("--") and word not in known)


def mistakes(page):
    """What is wrong with a page, as far as that shows without running a command."""
    found = [f"the link to {link} leads nowhere" for link in broken_links(page)]
    for language, block in _BLOCK.findall(page.read_text()):
        if language == "bash":
            found += [f"there is no option {word}" for word in unknown_words(block)]
    return found


def failure(command, folder, variables):
    with TemporaryFile("w+") as log:
        options = {"cwd": folder, "env": variables, "stdout": log, "stderr": log}
        running = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, **options
        )
        try:
            code = running.wait(1800)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, signal.SIGKILL)
        log.seek(0)
        return code and f"{command[-1]}\nexited with {code}:\n{log.read()[-2000:]}"


def complaints(page, server):
    began, ran, found = time.monotonic(), 0, mistakes(page)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(PATH=path, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="for-loopback")
    with TemporaryDirectory() as folder:
        Path(folder, "examples").symlink_to(ROOT / "examples")
        for language, block in _BLOCK.findall(page.read_text()):
            if language == "sh" or "from backdrop import api" in block:
                shell = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
                found += filter(None, [failure([*shell, "-c", block], folder, variables)])
                ran += 1
    print(f"{page.name}: {ran} blocks run in {time.monotonic() - began:.0f} s", *found, sep="\n")
    return len(found)


def main(*names):
    if unknown := [name for name in names if Path(name).stem not in PAGES]:
        sys.exit(f"There is no page named {unknown[0]}. The pages are {', '.join(PAGES)}.")
    pages = [PAGES[Path(name).stem] for name in names or PAGES]
    with ModelServer() as server, ThreadPoolExecutor(2) as pool:
        server.script = [use("finish", success=False)]
        failed = sum(pool.map(lambda page: complaints(page, server), pages))
    sys.exit(f"{failed} of the docs' commands or links fail." if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
