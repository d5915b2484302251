"""Who may call what."""

import os
import pty
import re
import subprocess
import sys

import httpx
import sqlalchemy as sa

from braid.settings import Settings
from braid.store import Store
from braid_service.access.api_keys import issue_admin_key
from braid_service.app import create_app
from braid_service.following.follower import Follower
from braid_service.following.watermarks import Watermarks
from braid_service.model_registry import ModelRegistry
from tests.servers import Command, eventually

PUBLIC_PATHS = {"/", "/console/1", "/docs", "/docs/assets/1", "/openapi.json"}
PUBLIC_PATHS |= {"/docs/oauth2-redirect", "/health/live", "/health/ready", "/braid.js"}


def status(url, key=None, method="GET", **headers):
    if key:
        headers["Authorization"] = f"Bearer {key}"
    return httpx.request(method, url, headers=headers, verify=False, trust_env=False).status_code


def every_route(url):
    """Yield the methods and paths from the app itself, as the API description leaves some out."""
    with Store(url) as store:
        follower = Follower(store, "braid", Watermarks())
        app = create_app(Settings(), store, follower, ModelRegistry([], print))
    for route in app.routes:
        for method in getattr(route, "methods", ["GET"]):
            yield method, re.sub(r"\{.*?\}", "1", route.path_format)


def test_every_route_is_closed_unless_it_is_listed_as_public(server):
    routes = list(every_route(server.database_url))
    assert {path for _, path in routes} > PUBLIC_PATHS
    for method, path in routes:
        for key in (None, "a-wrong-key", server.key[:-1]):
            assert (status(server.url + path, key, method) == 401) != (path in PUBLIC_PATHS), path
        if path.startswith("/admin"):
            assert status(server.url + path, "the-new-api-key", method) == 403, path


def test_each_api_key_opens_the_routes_outside_admin(server):
    for key in ("the-old-api-key", "the-new-api-key"):
        assert status(f"{server.url}/recommend/anyone", key) == 200


def test_only_the_admin_key_deletes_the_events_of_everyone(site):
    event = {"user": "ancient", "item": "scroll", "timestamp": "1001-01-01"}
    site.client.post("/events", json=event)
    url = f"{site.url}/events?before=1002-01-01"

    for extra in ("", "&item=scroll", "&type=click"):
        assert status(url + extra, "the-new-api-key", "DELETE") == 403
    assert status(f"{url}&user=", "the-new-api-key", "DELETE") == 422
    assert status(f"{url}&user=nobody", "the-new-api-key", "DELETE") == 200
    assert site.client.delete(url).json() == {"deleted": 1}


def test_other_origins_are_granted_nothing(server):
    response = server.client.get("/recommend/anyone", headers={"Origin": "https://shop.example"})
    assert not [name for name in response.headers if name.startswith("access-control-allow")]


def test_the_pages_load_only_what_the_service_has(server):
    assert "default-src 'none'" in server.client.get("/").headers["content-security-policy"]
    for page in ("/", "/docs"):
        sources = re.findall(r'(?:src|href)="([^"#]+)"', server.client.get(page).text)
        assert sources
        for source in sources:
            assert "//" not in source
            assert status(f"{server.url}/{source.lstrip('/')}") == 200


def test_without_a_key_or_a_terminal_it_refuses_to_start(sqlite_url):
    with Command(sqlite_url, "serve", "--port", "0", BRAID_ADMIN_KEY="") as command:
        assert command.wait() == 1
        assert "braid key" in command.log()


def test_a_terminal_is_shown_a_new_key_that_can_be_replaced_while_serving(sqlite_url):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "braid_cli", "serve", "--port", "0", "--no-trainer"]
    settings = os.environ | {"BRAID_DATABASE_URL": sqlite_url, "BRAID_ADMIN_KEY": ""}
    with subprocess.Popen(command, env=settings, stdout=terminal, stderr=terminal) as process:
        try:
            os.close(terminal)
            shown = ""
            while not (found := re.search(r"(braid_\S+).*Serving at (\S+)\s", shown, re.S)):
                shown += os.read(screen, 1000).decode()
            first = found[1]
            url = f"{found[2]}/admin/jobs"
            assert status(url, first) == 200
            with Store(sqlite_url) as store:
                second = issue_admin_key(store)
                assert second not in store.admin_key_hash()
            eventually(lambda: status(url, second) == 200)
            assert status(url, first) == 401
        finally:
            process.terminate()
    os.close(screen)


def test_no_key_and_no_password_is_logged(server):
    status(f"{server.url}/metrics", "a-mistyped-key")
    assert not re.search(f"{server.key}|api-key|mistyped", server.log())


def test_a_failed_connection_does_not_show_the_password(postgres_url):
    url = sa.make_url(postgres_url).set(password="hunter-two", database="no_such_database")
    with Command(url.render_as_string(hide_password=False), "serve", "--port", "0") as command:
        assert command.wait() == 1
        assert "unavailable" in command.log()
        assert "hunter-two" not in command.log()


def test_the_demo_listens_only_on_loopback(empty_sqlite_url):
    with Command(empty_sqlite_url, "serve", "--demo", "--host", "0.0.0.0") as command:
        assert command.wait() == 1
        assert "loopback" in command.log()
