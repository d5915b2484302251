import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120_000  # milliseconds; a first training compiles its kernels


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the console's tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser, server):
    """A tab that fails its test on a script error, a broken policy or a request to another host."""
    faults = []

    def on_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(f"{server.url}/"):
            faults.append(request.url)

    with browser.new_context(base_url=server.url, reduced_motion="reduce") as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", on_message)
        page.on("request", on_request)
        yield page
    assert faults == []
