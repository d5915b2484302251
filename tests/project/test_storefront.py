"""The example storefront in Chromium, on another origin, as the guide runs it."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
from playwright.sync_api import expect

from tests.command_line import CommandLine
from tests.project.examples import ROOT
from tests.project.shopping import buy_from_the_first_row, earnings
from tests.servers import eventually, serve
from tests.service.planted import items, plant

API_KEY = "the-storefronts-api-key"
MARKUP = "<img src=x onerror=alert(1)>"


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
