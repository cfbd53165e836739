"""Chromium, kept to loopback."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            pytest.skip("needs Chromium: apt install chromium, or .venv/bin/playwright install chromium")
        expect.set_options(timeout=30_000)
        browser = playwright.chromium.launch(executable_path=Path(path), args=_OFFLINE)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, **options):
    """Fails the test if a script throws or the content security policy blocks anything."""
    context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **options})
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    yield page
    context.close()
    assert not faults


def accessibility_faults(page):
    """What axe finds on the page as it stands, in light and in dark."""
    faults = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for violation in Axe().run(page).response["violations"]:
            faults += [(scheme, violation["id"], node["html"][:120]) for node in violation["nodes"]]
    return faults


def scrolls_sideways(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@contextmanager
def held_requests(page, pattern):
    """A slow line: requests to this address wait until the block ends. Gives the list of them."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    yield held
    page.evaluate("0")  # lets Playwright report the last of them
    for route in held:
        route.continue_()
    page.unroute(pattern)


def sign_in(page, member):
    page.goto(member.sign_in_link())
    page.get_by_role("button", name="Sign in as").click()
    page.get_by_role("navigation", name="Account", include_hidden=True).wait_for(state="attached")
