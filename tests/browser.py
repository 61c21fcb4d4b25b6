"""Open pages in the system's Chromium, and record what they do."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
HARD_TO_READ = """() => [...document.querySelectorAll("svg text, td")].filter((node) => {
  const { height, right } = node.getBoundingClientRect();
  return height < 12 || right > innerWidth;
}).map((node) => node.textContent)"""
"""The cells and the text of charts that are too small, or off the screen."""


@dataclass
class Visit:
    """`requests` are those besides the page itself, and `errors` include dialogs."""

    page: object
    requests: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed.")
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.skip("No Chromium on PATH.")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visit(browser, path, width=1100):
    """Open a file with the network off, so that a request is recorded but never sent."""
    with browser.new_context(offline=True, viewport={"width": width, "height": 900}) as context:
        page, address = context.new_page(), path.as_uri()
        seen = Visit(page)
        page.on("request", lambda r: r.url == address or seen.requests.append(r.url))
        page.on("console", lambda m: m.type != "error" or seen.errors.append(m.text))
        page.on("pageerror", lambda error: seen.errors.append(str(error)))
        page.on("dialog", lambda d: (seen.errors.append(d.message), d.dismiss()))
        page.goto(address)
        yield seen
