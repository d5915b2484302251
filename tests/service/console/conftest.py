import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browsers import launch_chromium

TIMEOUT_MILLISECONDS = 120_000  # A first training compiles its kernels.


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright, launch_chromium(playwright) as chromium:
        yield chromium


@pytest.fixture
def open_tab(browser):
    """Opens tabs that fail their test on a script error, a broken policy or another host."""
    contexts = []
    faults = []

    def open_tab(server, **options):
        def on_message(message):
            if "Content Security Policy" in message.text:
                faults.append(message.text)

        def on_request(request):
            if not request.url.startswith(f"{server.url}/"):
                faults.append(request.url)

        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", on_message)
        page.on("request", on_request)
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_tab, server):
    return open_tab(server, reduced_motion="reduce")


@pytest.fixture
def phone(open_tab, server):
    size = {"width": 360, "height": 740}
    return open_tab(server, reduced_motion="reduce", viewport=size, has_touch=True)
