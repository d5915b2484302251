"""The example storefront in Chromium: in the demo, and on another origin as the guide runs it."""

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
from tests.servers import eventually, serve
from tests.service.console.conftest import browser  # noqa: F401
from tests.service.planted import items, plant

API_KEY = "the-storefronts-api-key"
MARKUP = "<img src=x onerror=alert(1)>"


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


def buy_from_the_first_row(page, url):
    """Go from the home page to an order, and return the variant seen and the price paid."""
    page.goto(url)
    picked = page.get_by_role("region", name="Picked for you")
    expect(picked.get_by_role("link")).to_have_count(6)
    assert len(set(page.get_by_role("main").get_by_role("link").all_inner_texts())) == 12
    variant = picked.locator("small").inner_text().removeprefix("Placement home, variant ")

    picked.get_by_role("link").first.click()
    expect(page.get_by_role("region", name="More like this").get_by_role("link")).to_have_count(6)
    price = float(page.locator("p.price").inner_text())

    page.get_by_role("button", name="Add to cart").click()
    expect(page.get_by_role("region", name="Goes with your cart")).to_be_visible()
    page.get_by_role("button", name="Check out").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Thank you for order")
    return variant, price


def earnings(server):
    rows = server.get("/admin/stats", placement="home")["stats"]
    names = ("exposed", "clicks", "purchases", "value")
    return {row["variant"]: [row[name] for name in names] for row in rows}


def test_the_demo_has_a_storefront_and_simulated_statistics(page):
    with serve("", "--demo", "--no-trainer") as demo:
        rows = demo.get("/admin/stats")["stats"]
        assert all(row["purchases"] and len(row["days"]) >= 14 for row in rows)
        assert [row["lift"]["winner"] for row in rows if row["lift"]] == ["personal"]

        before = earnings(demo)
        variant, price = buy_from_the_first_row(page, f"{demo.url}/shop/")
        gained = [
            new - old for new, old in zip(earnings(demo)[variant], before[variant], strict=True)
        ]
        assert gained == [1, 1, 1, price]


def test_the_storefront_runs_on_another_origin_with_only_a_token_in_the_page(
    page, sqlite_url, tmp_path
):
    plant(sqlite_url)
    CommandLine(sqlite_url, tmp_path).text(
        "placements", "import", ROOT / "examples/placements.json"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shop_url = f"http://127.0.0.1:{port}"
    settings = {
        "BRAID_API_KEY": API_KEY,
        "BRAID_CORS_ORIGINS": shop_url,
        "BRAID_PUBLIC_ATTRIBUTES": "price",
    }

    def is_open():
        assert shop.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(shop_url, trust_env=False).is_success

    with serve(sqlite_url, "--no-trainer", **settings) as braid:
        records = [
            {"id": item["id"], "title": MARKUP + item["id"], "attributes": {"price": 7.5}}
            for item in items()
        ]
        braid.post("/items", records)

        environment = os.environ | settings | {"BRAID_URL": braid.url, "PORT": str(port)}
        command = [sys.executable, ROOT / "examples/storefront.py"]
        with subprocess.Popen(command, env=environment) as shop:
            try:
                eventually(is_open)
                variant, price = buy_from_the_first_row(page, shop_url)
                outcomes = page.evaluate(EVERY_METHOD, braid.url)
                page.goto(shop_url)
                expect(page.get_by_role("main")).to_contain_text(MARKUP)
            finally:
                shop.terminate()

        assert (price, earnings(braid)[variant]) == (7.5, [1, 1, 1, 7.5])
        assert outcomes == [1, 2, 3, 4, "403 where"]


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
