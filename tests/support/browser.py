"""The system's Chromium, watched for whatever a page of ours must never do."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = (
    "</pre></title></svg><script>window.ran=1</script><img src=x onerror='window.ran=1'>"
    '" onmouseover="window.ran=1" {{7*7}} [bold red]x[/] \x1b]0;t\x07\x1b[2J\u202e'
)
AS_TEXT = HOSTILE.partition(" \x1b")[0]
"""The part of it that is shown as it stands. The rest is written out as escapes."""

PHONE = {"width": 360, "height": 740}
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": PHONE, "has_touch": True, "is_mobile": True},
}
_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if not path:
        give_up = pytest.fail if os.environ.get("BACKDROP_REQUIRE_BROWSER") else pytest.skip
        give_up(f"there is no Chromium on PATH (looked for {', '.join(_NAMES)})")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path,
            args=["--disable-gpu", "--disable-quic"],
            # A reader's browser keeps whole pages for Back, and Playwright's would not.
            ignore_default_args=["--disable-back-forward-cache"],
        )
        yield browser
        browser.close()


@contextmanager
def watched(browser, own, **options):
    """A tab that fails the test on a console error, or on a request that is not for `own`."""
    context = browser.new_context(**options)
    trouble = []

    def gate(route):
        if route.request.url.startswith(own):
            route.continue_()
        else:
            trouble.append(f"a request for {route.request.url}")
            route.abort()

    context.route("**", gate)
    tab = context.new_page()
    tab.on("console", lambda said: said.type in ("error", "warning") and trouble.append(said.text))
    tab.on("pageerror", lambda error: trouble.append(str(error)))
    try:
        yield tab
    finally:
        context.close()
    assert trouble == []


def assert_only_text(tab):
    """`HOSTILE` is on the page to be read, and nothing in it took effect."""
    text = tab.locator("body").text_content()
    assert AS_TEXT in text
    assert "\\x1b[2J\\u202e" in text
    assert not {"\x1b", "\u202e"} & set(text)
    assert tab.locator("script, img, [onmouseover]").count() == 0
    assert tab.evaluate("window.ran") is None


def scrolls_sideways(tab):
    return tab.evaluate("document.documentElement.scrollWidth > window.innerWidth")


def style(locator, name):
    return locator.first.evaluate("(each, name) => getComputedStyle(each)[name]", name)
