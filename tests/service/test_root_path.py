"""The service behind a proxy that removes a prefix from each path."""

import re
from urllib.parse import urljoin

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.browsers import launch_chromium
from tests.servers import serve

SITE = "http://shop.localhost"
PREFIX = "/recommend"  # also the name of a route


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('prefixed') / 'braid.db'}"
    with serve(url, "--no-trainer", BRAID_ROOT_PATH=f"{PREFIX}/", BRAID_API_KEY="api") as server:
        yield server


def forwarded_path(url):
    """Return the path that the proxy asks the service for, or None for a URL outside the prefix."""
    found = re.fullmatch(f"{SITE}{PREFIX}(/.*)?", urljoin(SITE, url))
    return found and (found[1] or "/")


def test_the_prefix_changes_neither_the_routes_nor_who_may_call_them(server):
    def status(path, api_key):
        headers = {"Authorization": f"Bearer {api_key}"}
        return httpx.get(server.url + path, headers=headers, trust_env=False).status_code

    assert status("/health/ready", "wrong") == 200
    assert status("/recommend/anyone", "wrong") == 401
    assert status("/recommend/anyone", "api") == 200
    assert status("/admin/jobs", "api") == 403
    assert server.client.put("/items/rye").headers["allow"] == "GET, DELETE"


def test_a_job_s_location_lies_under_the_prefix(server):
    queued = server.client.post("/admin/retrain")
    assert queued.headers["location"] == f"{PREFIX}/admin/jobs/{queued.json()['id']}"


def test_the_api_description_lies_under_the_prefix(server):
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", server.client.get("/docs").text)
    assert f"{PREFIX}/openapi.json" in links
    for link in links:
        assert server.client.get(forwarded_path(link)).is_success
    assert server.get("/openapi.json")["servers"] == [{"url": PREFIX}]


def test_the_console_stays_under_the_prefix_even_without_a_final_slash(server):
    requested = []

    def proxy(route):
        path = forwarded_path(route.request.url)
        requested.append(path)
        response = server.client.get(path or "/nowhere")
        route.fulfill(
            status=response.status_code, headers=dict(response.headers), body=response.content
        )

    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.route("**", proxy)
        page.goto(SITE + PREFIX)
        page.get_by_role("heading", name="Overview").wait_for(timeout=120_000)
        api_link = page.get_by_role("link", name="API").evaluate("link => link.href")
        page.unroute_all(behavior="ignoreErrors")

    assert "/admin/overview" in requested
    assert None not in requested
    assert forwarded_path(api_link) == "/docs"
