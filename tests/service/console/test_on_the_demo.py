import re

import pytest
from playwright.sync_api import expect

from braid.store import Store
from braid_cli.demo.catalogue import read_catalogue
from tests.browsers import launch_firefox
from tests.servers import eventually, serve
from tests.service.console.pages import button, card, names

SUBJECTS = {book.title: book.subject for book in read_catalogue()}
VIEWS = {
    "overview": "Overview",
    "explore": "Explore",
    "user?id=reader-7": "reader-7",
    "item?id=sourdough": "Sourdough from Scratch",
    "visitor": "Play a visitor",
    "new-item": "Try a new item",
    "placements": "Placements",
    "placement?name=home": "home",
    "results": "Results",
    "training": "Training",
}


@pytest.fixture(scope="module")
def server():
    with serve("", "--demo", "--workers", "1") as server:
        yield server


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
    expect(card(page, "Verdict")).to_contain_text("Braid's lists score")
    expect(names(card(page, "Trending"))).to_have_text(titles(server.get("/trending", n=5)))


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
    expect(names(card(page, "Goes with it"))).to_have_text(
        titles(server.get("/together", item="sourdough", n=8))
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
    named = {why["title"] for item in answer["items"] for why in item["because"] if why["item"]}
    marked = card(page, "History").locator(".name:has(.badge) > a")
    assert set(marked.all_inner_texts()) == named

    page.get_by_label("Only this tag").fill("SAIL")
    suggestions = page.locator("datalist option")
    expect(suggestions).to_have_count(1)  # Until the answer comes, all tags are suggested.
    expect(suggestions).to_have_attribute("value", "sailing")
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
    card(page, "Find something to like").get_by_label(
        "Like A Quiet Night at Anchor", exact=True
    ).click()
    expect(listed).not_to_have_text(popular)
    first = listed.first.inner_text()
    assert SUBJECTS[first] == "sailing"
    page.get_by_label(f"Dislike {first}").click()
    expect(listed.filter(has_text=first)).to_have_count(0)
    page.get_by_role("button", name="Start again").click()
    expect(listed).to_have_text(popular)
    assert server.get("/admin/overview")["counts"] == counts


def test_a_double_tap_is_one_reaction_and_the_keyboard_keeps_its_place(phone):
    phone.goto("/#visitor")
    listed = card(phone, "Recommended for you")
    dislikes = listed.get_by_title("Dislike")
    dislikes.nth(2).scroll_into_view_if_needed()
    dislikes.nth(2).dblclick(delay=150)
    reactions = card(phone, "Your reactions").get_by_role("button")
    expect(listed.locator(".arrivals")).to_have_attribute("aria-busy", "false")
    expect(reactions).to_have_count(1)

    title = names(listed).nth(3).inner_text()
    dislikes.nth(3).press("Enter")
    expect(names(listed).filter(has_text=title)).to_have_count(0)
    expect(dislikes.nth(3)).to_be_focused()

    card(phone, "Find something to like").get_by_title("Dislike").first.tap()
    expect(reactions).to_have_count(3)
    expect(names(listed).first).to_be_in_viewport()


def test_a_new_item_is_only_scored_and_its_text_outlasts_the_back_button(phone, server):
    def change_number():
        with Store(server.get("/admin/overview")["database"]) as store:
            return store.poll().number

    before = change_number()
    phone.goto("/#new-item")
    phone.get_by_label("Title").fill("Ukulele")
    phone.get_by_label("Text").fill("Strum chords in rhythm and play songs.")
    button(phone, "See what it resembles").click()
    first = names(card(phone, "Similar items")).first
    expect(first).to_be_in_viewport()
    assert SUBJECTS[first.inner_text()] == "music"

    first.press("Enter")
    expect(card(phone, "Record")).to_be_visible()
    phone.go_back()
    expect(phone.get_by_label("Title")).to_have_value("Ukulele")
    assert SUBJECTS[first.inner_text()] == "music"
    assert change_number() == before


def test_a_placement_is_previewed_as_it_is_edited_and_then_saved(page, server):
    page.goto("/#placements")
    page.get_by_label("Name").fill("sidebar")
    page.keyboard.press("Enter")
    page.get_by_label("For user").fill("reader-7")
    page.get_by_label("How many").fill("4")
    page.get_by_label("Pin").fill("sourdough")
    expect(card(page, "Preview").get_by_role("alert")).to_have_text(re.compile("^pin"))

    page.get_by_label("Pin").fill("")
    page.get_by_label("Only these tags").fill("sailing\nmusic")
    page.get_by_label("Other options").fill('{"include_seen": true}')
    query = {"n": 4, "tag": ["sailing", "music"], "include_seen": True}
    preview = names(card(page, "Preview"))
    expect(preview).to_have_text(titles(server.get("/recommend/reader-7", **query)))

    page.reload()
    button(page, "Start an experiment").click()
    page.get_by_label("Kind of list").select_option("trending")
    expect(preview).to_have_text(titles(server.get("/trending", user="reader-7", **query)))
    assert server.client.get("/admin/placements/sidebar").status_code == 404

    button(page, "Save").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    variants = {"a": {"share": 0.5}, "b": {"share": 0.5, "kind": "trending"}}
    stored = query | {"name": "sidebar", "variants": variants}
    assert server.get("/admin/placements/sidebar") == stored

    button(page, "Remove this variant").click()
    button(page, "Save").press("Enter")
    button(page.get_by_role("dialog", name="End the running experiment?"), "Save").press("Enter")
    eventually(lambda: "variants" not in server.get("/admin/placements/sidebar"))


def test_a_bad_name_for_a_placement_is_explained_in_its_form(phone):
    phone.goto("/#placements")
    phone.get_by_label("Name").fill("Home page")
    phone.keyboard.press("Enter")
    alert = card(phone, "New placement").get_by_role("alert")
    expect(alert).to_contain_text("letters, digits")
    expect(alert).to_be_in_viewport(ratio=1)


def test_saving_keeps_the_order_of_variants_that_are_named_by_numbers(page, server):
    variants = {"control": {"share": 0.5}, "2": {"share": 0.5, "kind": "trending"}}
    server.client.put("/admin/placements/numbered", json={"variants": variants}).raise_for_status()
    page.goto("/#placement?name=numbered")
    page.get_by_label("How many").fill("3")
    button(page, "Save").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()

    stored = server.get("/admin/placements/numbered")
    assert (stored["n"], list(stored["variants"].items())) == (3, list(variants.items()))


def test_a_variant_s_pins_displace_the_shared_ones_as_they_do_on_the_site(page, server):
    placement = {
        "n": 5,
        "pin": ["sourdough:1", "dinghy:2", "comets:5"],
        "variants": {"a": {"share": 1, "pin": ["blues:1", "comets:4"]}, "b": {"share": 0}},
    }
    server.client.put("/admin/placements/pinned", json=placement).raise_for_status()
    served = titles(server.post("/recommend", {"placement": "pinned"}))
    page.goto("/#placement?name=pinned")
    button(page, "a · 100%").click()
    expect(names(card(page, "Preview"))).to_have_text(served)

    button(page, "b · 0%").press("Enter")
    button(page, "Remove this variant").press("Enter")
    button(page, "Save").press("Enter")
    button(page.get_by_role("dialog"), "Save").press("Enter")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert titles(server.post("/recommend", {"placement": "pinned"})) == served


def test_edits_that_cannot_be_read_are_neither_called_saved_nor_lost(page):
    page.goto("/#placement?name=home")
    page.get_by_label("Other options").fill('{"max_age": ')
    page.get_by_label("How many").fill("3")
    expect(page.get_by_text("Unsaved changes")).to_be_visible()

    for name in ("personal · 50%", "Add a variant"):
        button(page, name).press("Enter")
        expect(page.locator("#messages")).to_contain_text("JSON object")
        expect(page.get_by_label("How many")).to_have_value("3")


def test_a_new_item_that_resembles_nothing_is_told_why(page):
    page.goto("/#new-item")
    page.get_by_label("Title").fill("zzqq")
    page.get_by_label("Text").fill("")
    button(page, "See what it resembles").click()
    expect(card(page, "Similar items")).to_contain_text("shares no word")


def test_a_reason_stays_on_one_line_on_a_phone(phone):
    phone.goto("/#user?id=reader-184")
    reasons = phone.locator(".reasons li")
    expect(reasons.first).to_be_visible()
    assert max(reason.bounding_box()["height"] for reason in reasons.all()) < 30
    assert phone.evaluate("document.documentElement.scrollWidth") == 360


def test_a_chart_of_nothing_says_so(page, server):
    server.client.put("/admin/placements/ignored", json={}).raise_for_status()
    server.post("/recommend", {"placement": "ignored"})
    page.goto("/#results?placement=ignored")
    expect(page.locator("figcaption small")).to_have_text(["up to 1 a day", "none", "none"])


def test_the_results_show_each_variant_s_figures_and_the_verdict(page, server):
    rows = server.get("/admin/stats")["stats"]
    compared = next(row for row in rows if row["lift"] and row["lists"])
    page.goto("/#results")
    page.get_by_label("Period").select_option("All time")
    results = card(page, compared["placement"])
    expect(results).to_contain_text(compared["lift"]["verdict"])
    expect(results.locator(".goal").first).to_contain_text(
        f"{compared['lift']['goals'][0]['low']:+.1%}"
    )

    cells = results.get_by_label("Totals").get_by_role("row").last.get_by_role("cell")
    expected = "{variant} {lists:,} {clicks:,} {value:,.2f} {purchases:,} {users:,}"
    expect(cells).to_contain_text(expected.format(**compared).split())
    results.get_by_text("Figures by day").click()
    days = sum(len(row["days"]) for row in rows if row["placement"] == compared["placement"])
    expect(results.get_by_label("By day", exact=True).locator("tbody tr")).to_have_count(days)


def test_the_console_s_own_lists_are_not_counted(page, server):
    before = server.get("/admin/stats")
    page.goto("/#placement?name=home")
    expect(names(card(page, "Preview"))).to_have_count(6)
    assert server.get("/admin/stats") == before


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


def test_every_view_fits_a_phone(phone):
    for view, title in VIEWS.items():
        phone.goto(f"/#{view}")
        expect(phone.get_by_role("heading", level=1)).to_have_text(title)
        assert phone.evaluate("document.documentElement.scrollWidth") == 360, view


def test_the_main_path_works_in_firefox(server):
    def find(selector):
        return eventually(lambda: firefox.find_elements("css selector", selector))[0]

    def wait_for(selector, texts):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
        eventually(lambda: firefox.execute_script(script, [selector]) == texts)

    with launch_firefox() as firefox:
        firefox.navigate(server.url)
        assert find(".verdict h2").text.startswith("Braid's lists score")

        find("nav [href='#explore']").click()
        find("[type=search]").send_keys("reader-7")
        find("[aria-label=Users] a:first-child[href$='=reader-7']").click()
        listed = server.get("/recommend/reader-7", n=8)
        wait_for("[aria-label=Recommended] .name > a", titles(listed))
        find("[aria-label=Recommended] .name > a").click()
        similar = server.get(f"/similar/{listed['items'][0]['id']}", n=8)
        wait_for("[aria-label='Similar items'] .name > a", titles(similar))

        find("nav [href='#visitor']").click()
        liked = find(".arrivals .name > a").get_property("textContent")
        find(".arrivals .like").click()
        wait_for(".chip.like", [liked])

        find("nav [href='#placements']").click()
        find("[name=name]").send_keys("footer")
        find("[aria-label='New placement'] .primary").click()
        find("[name=n]").send_keys("3")
        wait_for("[aria-label=Preview] .name > a", titles(server.post("/recommend", {"n": 3})))
        find("[aria-label=Query] .primary").click()
        wait_for(".heading .badge", ["Saved"])
        assert server.get("/admin/placements/footer")["n"] == 3

        find("nav [href='#results']").click()
        assert find("[aria-label=home] .interval span").rect["width"] > 0
        find("nav [href='#training']").click()
        wait_for("[aria-label=Snapshots] .tags .good", ["serving"])


def test_the_colours_follow_the_system(page):
    page.goto("/")
    expect(card(page, "Trending")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(card(page, "Trending")).to_have_css("background-color", "rgb(24, 24, 35)")
