from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browsers import chromium

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop, so it must end before other modules begin."""
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def complaints():
    """What the browser has found fault with. A test clears those that it means to cause."""
    return []


@pytest.fixture
def page(browser, complaints):
    """A tab that must end with no console error, and with no request to another host."""
    hosts = set()
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
        yield page
        assert hosts - {""} == {urlsplit(page.url).netloc}
    assert complaints == []
