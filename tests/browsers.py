"""The installed browsers, for tests. They look up no host name and fetch nothing unasked."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import Browser, Playwright

from tests.servers import eventually

_CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "marionette.port": 0,  # Any that is free.
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,  # No DNS over HTTPS either.
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def launch_chromium(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=_find("chromium"), args=_CHROMIUM_ARGUMENTS)


@contextmanager
def launch_firefox() -> Iterator[Marionette]:
    """Yield a session of Mozilla's own driver, since Playwright cannot drive Firefox ESR."""
    binary = _find("firefox-esr", "firefox")
    with ExitStack() as stack:
        profile = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        lines = [
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in _FIREFOX_PREFERENCES.items()
        ]
        (profile / "user.js").write_text("".join(lines))

        command = [binary, "--headless", "--marionette", "--no-remote", "--profile", profile]
        # Without this variable, Firefox ignores `services.settings.server`.
        environment = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
        process = stack.enter_context(subprocess.Popen(command, env=environment))
        stack.callback(process.terminate)

        port_file = profile / "MarionetteActivePort"
        firefox = Marionette(port=eventually(lambda: port_file.exists() and port_file.read_text()))
        firefox.start_session()
        stack.callback(firefox.delete_session)
        yield firefox


def _find(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    pytest.skip(f"there is no {names[0]} on PATH")
