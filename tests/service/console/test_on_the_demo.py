import re

import pytest
from playwright.sync_api import expect

from braid_cli.demo.catalogue import read_catalogue
from tests.servers import serve

SUBJECTS = {book.title: book.subject for book in read_catalogue()}
VIEWS = {
    "overview": "Overview",
    "explore": "Explore",
    "user?id=reader-7": "reader-7",
    "item?id=sourdough": "Sourdough from Scratch",
    "visitor": "Play a visitor",
    "new-item": "Try a new item",
    "training": "Training",
}


@pytest.fixture(scope="module")
def server():
    with serve("", "--demo") as server:
        yield server


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def names(region):
    return region.locator(".name > a")


def titles(answer):
    return [item["title"] for item in answer["items"]]


def test_the_overview_opens_without_a_key_and_shows_the_report(page, server):
    [active] = [one for one in server.get("/admin/snapshots")["snapshots"] if one["active"]]
    report = active["report"]
    page.goto("/")
    expect(page.get_by_text("Simulated data")).to_be_visible()
    expect(page.locator(".counts")).to_contain_text(f"Events{report['data']['events']:,}")
    expect(page.locator(".metric", has_text="nDCG@20").locator("b")).to_have_text(
        [f"{report['validation'][side]['ndcg@20']:.3f}" for side in ("model", "baseline")]
    )
    ranked = sorted(report["sources"], key=report["sources"].get, reverse=True)
    expect(page.locator(".gains", has_text="Ranking").locator(".bar > span")).to_have_text(
        [source.capitalize() for source in ranked]
    )


def test_the_keyboard_alone_finds_an_item_and_its_neighbours(page, server):
    page.goto("/#explore")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("sourdough from")
    expect(names(card(page, "Items"))).to_have_text(["Sourdough from Scratch"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(names(card(page, "Similar items"))).to_have_text(
        titles(server.get("/similar/sourdough", n=8))
    )
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("sourdough from")


def test_a_user_has_a_history_and_a_list_with_reasons_that_can_be_filtered(page, server):
    page.goto("/#user?id=reader-7")
    listed = card(page, "Recommended")
    answer = server.get("/recommend/reader-7", n=8, explain=True)
    expect(names(listed)).to_have_text(titles(answer))
    reason = next(why for why in answer["items"][0]["because"] if why["item"])
    expect(listed.locator(".reasons").first).to_contain_text(reason["title"])
    expect(card(page, "History")).to_contain_text("Dark Rye and Seeded Breads")
    page.get_by_label("Only this tag").fill("sailing")
    expect(names(listed)).to_have_text(
        titles(server.get("/recommend/reader-7", n=8, tag="sailing"))
    )


def test_a_visitor_s_likes_change_the_list_and_store_nothing(page, server):
    counts = server.get("/admin/overview")["counts"]
    page.goto("/#visitor")
    listed = names(card(page, "Recommended for you"))
    popular = titles(server.post("/recommend", {"n": 8}))
    expect(listed).to_have_text(popular)
    page.get_by_role("searchbox").fill("anchor")
    card(page, "Find something to like").get_by_label("Like A Quiet Night at Anchor").click()
    expect(listed).not_to_have_text(popular)
    first = listed.first.inner_text()
    assert SUBJECTS[first] == "sailing"
    page.get_by_label(f"Dislike {first}").click()
    expect(listed.filter(has_text=first)).to_have_count(0)
    page.get_by_role("button", name="Start again").click()
    expect(listed).to_have_text(popular)
    assert server.get("/admin/overview")["counts"] == counts


def test_a_new_item_is_placed_by_its_text_and_leaves_the_catalogue_as_it_was(page, server):
    counts = server.get("/admin/overview")["counts"]
    page.goto("/#new-item")
    page.get_by_label("Title").fill("Ukulele")
    page.get_by_label("Text").fill("Strum chords in rhythm and play songs.")
    page.get_by_role("button", name="See what it resembles").click()
    assert SUBJECTS[names(card(page, "Similar items")).first.inner_text()] == "music"
    assert server.get("/admin/overview")["counts"] == counts


def test_retraining_comparing_and_rolling_back(page, server):
    page.goto("/#training")
    page.get_by_label("Settings").fill("factors=12")
    page.get_by_role("button", name="Retrain now").click()
    expect(card(page, "Latest jobs")).to_contain_text("Published snapshot 2")
    page.get_by_label("Compare snapshot 1").check()
    page.get_by_label("Compare snapshot 2").check()
    factors = card(page, "Reports").get_by_role("row", name=re.compile("^factors"))
    expect(factors.get_by_role("cell").nth(1)).to_have_text("12")

    page.get_by_label("Roll back to snapshot 1").click()
    page.keyboard.press("Escape")
    assert server.get("/recommend/reader-7")["snapshot"] == 2
    page.get_by_label("Roll back to snapshot 1").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.get_by_text("braid is rolled back")).to_be_visible()
    assert server.get("/recommend/reader-7")["snapshot"] == 1


def test_every_view_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    for view, title in VIEWS.items():
        page.goto(f"/#{view}")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view


def test_the_colours_follow_the_system(page):
    page.goto("/")
    expect(page.locator(".card").first).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".card").first).to_have_css("background-color", "rgb(24, 24, 35)")
