"""Opens a report in headless Chromium, as its reader would."""

import os
import shutil
from contextlib import contextmanager

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def _unavailable(reason):
    if os.environ.get("WAITLENS_REQUIRE_BROWSER") == "1":
        pytest.fail(f"{reason}, and WAITLENS_REQUIRE_BROWSER=1")
    pytest.skip(reason)


@contextmanager
def opened(path, width=1200):
    """Yields playwright's page, once every plot is drawn. Any console error or request fails the test."""
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not executable:
        _unavailable("no chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _unavailable("playwright is not installed")

    address, faults = path.resolve().as_uri(), []

    def on_request(route):
        if route.request.url == address:
            route.continue_()
        else:
            faults.append(f"request for {route.request.url}")
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.route("**/*", on_request)
        page.goto(address)
        assert not faults
        if page.locator(".plot").count():
            page.wait_for_selector("body[data-drawn]")
        assert page.locator(".plot:not(:has(.main-svg :is(.trace, .hm)))").count() == 0, "a plot is empty"
        yield page
        browser.close()
    assert not faults
