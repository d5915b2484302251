import pytest

from tests.service.console.conftest import browser  # noqa: F401


@pytest.fixture
def page(browser):  # noqa: F811
    """A tab that fails its test on a script's error or warning."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda message: message.type == "warning" and faults.append(message.text)
        )
        yield page
    assert faults == []
