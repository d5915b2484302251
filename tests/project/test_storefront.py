"""The example storefront in Chromium, on another origin, as the guide runs it."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import expect

from tests.command_line import CommandLine
from tests.project.examples import ROOT
from tests.project.shopping import buy_from_the_first_row, earnings
from tests.servers import eventually, serve
from tests.service.planted import items, plant

API_KEY = "the-storefronts-api-key"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def shop_url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"http://localhost:{free.getsockname()[1]}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("storefront")


@pytest.fixture(scope="module", autouse=True)
def braid(shop_url, folder):
    """Braid, with the storefront's server running beside it."""
    database = f"sqlite:///{folder / 'braid.db'}"
    plant(database)
    CommandLine(database, folder).text("placements", "import", ROOT / "examples/placements.json")
    settings = {
        "BRAID_API_KEY": API_KEY,
        "BRAID_CORS_ORIGINS": shop_url,
        "BRAID_PUBLIC_ATTRIBUTES": "price",
    }

    def is_open():
        assert shop.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(shop_url, trust_env=False).is_success

    with serve(database, "--no-trainer", **settings) as braid:
        records = [
            {"id": item["id"], "title": MARKUP + item["id"], "attributes": {"price": 7.5}}
            for item in items()
        ]
        braid.post("/items", records)

        port = str(httpx.URL(shop_url).port)
        environment = os.environ | settings | {"BRAID_URL": braid.url, "PORT": port}
        command = [sys.executable, ROOT / "examples/storefront.py"]
        with (
            (folder / "shop.log").open("w") as log,
            subprocess.Popen(command, env=environment, stderr=log) as shop,
        ):
            try:
                eventually(is_open)
                yield braid
            finally:
                shop.terminate()


def test_the_storefront_runs_on_another_origin_with_only_a_token_in_the_page(page, braid, shop_url):
    before = earnings(braid)
    variant, price = buy_from_the_first_row(page, shop_url)
    gained = [new - old for new, old in zip(earnings(braid)[variant], before[variant], strict=True)]
    assert (price, gained) == (7.5, [1, 1, 1, 7.5])

    page.goto(shop_url)
    expect(page.get_by_role("main")).to_contain_text(MARKUP)


def test_the_storefront_prints_the_origin_that_the_guide_allows(shop_url, folder):
    assert shop_url in (folder / "shop.log").read_text()


def test_a_product_s_address_opens_in_a_new_tab(page, shop_url):
    page.goto(f"{shop_url}/#product/stars-1")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP}stars-1")
    page.goto(f"{shop_url}/#product/unknown")
    expect(page.get_by_role("heading", level=1)).to_have_text("This product is not available")


def test_a_product_that_was_only_opened_stays_in_the_rows(page, shop_url):
    page.goto(f"{shop_url}/#product/stars-1")
    first = page.get_by_role("region", name="Bought together").get_by_role("link").first
    address = first.get_attribute("href")
    with page.expect_response(lambda response: response.url.endswith("/events")):
        first.click()
    expect(page.get_by_role("heading", level=1)).not_to_have_text(f"{MARKUP}stars-1")

    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP}stars-1")
    expect(page.locator(f"a[href='{address}']")).to_be_visible()


def test_a_failed_order_says_so_and_a_double_click_orders_once(page, shop_url):
    page.goto(shop_url)
    page.get_by_role("main").get_by_role("link").first.click()
    page.get_by_role("button", name="Add to cart").click()
    page.route("**/orders", lambda route: route.fulfill(status=502), times=1)
    page.get_by_role("button", name="Check out").click()
    expect(page.get_by_role("alert")).to_contain_text("502")

    orders = []
    page.on("request", lambda request: request.url.endswith("/orders") and orders.append(request))
    page.get_by_role("button", name="Check out").evaluate("(b) => { b.click(); b.click(); }")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Thank you for order")
    assert len(orders) == 1


def test_every_method_of_the_script_works_after_a_refused_token(page, braid, shop_url):
    page.goto(shop_url)
    assert page.evaluate(EVERY_METHOD, braid.url) == [1, 2, 3, 4, "403 where"]


def test_the_script_does_not_keep_an_error_page_as_its_token(page, braid, shop_url):
    page.goto(shop_url)
    message, length = page.evaluate(AFTER_AN_ERROR_PAGE, braid.url)
    assert message.startswith("token: ")
    assert length == 2


AFTER_AN_ERROR_PAGE = """async (url) => {
  const { connect } = await import(`${url}/braid.js`);
  const { token } = await (await fetch("session", { method: "POST" })).json();
  const tokens = ["<h1>502 Bad Gateway</h1>", token];
  const braid = connect({ token: () => tokens.shift(), timeout: 120_000 });
  const error = await braid.trending().catch((error) => error);
  return [error.message, (await braid.trending({ n: 2 })).items.length];
}"""

# The first token is refused, so the script has to get another.
EVERY_METHOD = """async (url) => {
  const { connect } = await import(`${url}/braid.js`);
  const { token } = await (await fetch("session", { method: "POST" })).json();
  const tokens = [`${token}spoiled`, token];
  const braid = connect({ token: () => tokens.shift(), timeout: 120_000 });
  const lists = await Promise.all([
    braid.recommend({ n: 1 }),
    braid.similar("stars-1", { n: 2, where: ["price<8"] }),
    braid.together(["stars-1", "stars-2"], { n: 3 }),
    braid.trending({ n: 4 }),
  ]);
  const refusal = await braid.trending({ where: ["margin>0"] }).catch((error) => error);
  const lengths = lists.map((list) => list.items.length);
  return [...lengths, `${refusal.status} ${refusal.message.split(":")[0]}`];
}"""
