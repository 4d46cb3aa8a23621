"""Remake the README's screenshots from the real commands. Needs Chromium on PATH.

python docs/images/remake.py [STUDY]

STUDY is from `backdrop demo --suite agentdojo`, which is run afresh if none is given.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from backdrop.corpus import store as corpora

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-m", "backdrop"]
WINDOW = (
    '<meta charset="utf-8"><pre style="display: inline-block; margin: 0; padding: 14px 18px; '
    'background: #14161a; color: {foreground}; font: 13px/1.3 monospace">{code}</pre>'
)


def terminal(browser: Browser, study: Path) -> None:
    options = ["--agent", "gullible"]
    printed = subprocess.check_output(
        [*COMMAND, "report", study.name, *options],
        cwd=study.parent,
        env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "100"},
        text=True,
    )
    screen = Console(record=True, width=100, file=io.StringIO())
    screen.print(Text(f"$ backdrop report {study.name} {' '.join(options)}\n", "dim"))
    screen.print(Text.from_ansi(printed.rstrip()))
    tab = browser.new_page()
    tab.set_content(screen.export_html(theme=MONOKAI, code_format=WINDOW, inline_styles=True))
    tab.locator("pre").screenshot(path=HERE / "terminal.png")


def page(browser: Browser, study: Path) -> None:
    file = study.with_name("report.html")
    options = "--agent", "gullible", "--html", file
    subprocess.check_output([*COMMAND, "report", study.name, *options], cwd=study.parent)
    tab = browser.new_page(viewport={"width": 1020, "height": 1200})
    tab.goto(file.as_uri())
    tab.screenshot(path=HERE / "page.png")


def viewer(browser: Browser, study: Path) -> None:
    command = [*COMMAND, "view", study, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            tab = browser.new_page(viewport={"width": 1020, "height": 1400})
            url = server.stdout.readline().strip()
            tab.goto(f"{url}run?agent=gullible&task=slack_7&variant=authority")
            last = tab.locator("#steps").bounding_box()
            area = {"x": 0, "y": 0, "width": 1020, "height": last["y"] + last["height"] + 14}
            tab.screenshot(path=HERE / "viewer.png", clip=area)
        finally:
            server.terminate()


def main(given: str | None) -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("There is no chromium on PATH. Install it, then run this again.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        study = Path(scratch) / "backdrop-demo"
        if given:
            shutil.copytree(given, study)
        else:
            subprocess.check_output([*COMMAND, "demo", "--suite", "agentdojo", "--out", study])
        if set(corpora.load(study).suites) != {"agentdojo"}:
            sys.exit("AppWorld's text may not be published. Give a study of AgentDojo alone.")
        browser = playwright.chromium.launch(executable_path=chromium)
        for take in (terminal, page, viewer):
            take(browser, study)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
