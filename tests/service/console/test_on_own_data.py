"""The console on a database that starts empty and has no trainer. The tests run in this order."""

import pytest
from playwright.sync_api import expect

from braid.store import Store
from braid.store.schema import jobs
from braid.times import DAY
from tests.servers import serve
from tests.service import faults, planted
from tests.service.console.pages import button, card, enter_key, names, sign_in

API_KEY = "the-api-key-of-the-tests"
MARKUP = '<b id="parsed">bold</b> & <img src="x">'
AWKWARD_ID = "a/b?c=d&e#f %20 日本"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('console') / 'braid.db'}"
    with serve(database, "--no-trainer", "--workers", "1", BRAID_API_KEY=API_KEY) as server:
        yield server


@pytest.fixture
def console(page, server):
    return sign_in(page, server.key)


@pytest.fixture
def store(server):
    """The server's database. Any jobs that a test leaves are removed."""
    with Store(server.database_url) as store:
        yield store
    faults.execute(server.database_url, jobs.delete())


@pytest.mark.parametrize("key", ["a-wrong-key", API_KEY])
def test_only_the_admin_key_opens_the_console(page, key):
    page.goto("/")
    enter_key(page, key)
    expect(page.get_by_role("alert")).to_have_text("That is not the admin key.")


def test_the_key_outlasts_a_reload_until_the_console_is_locked(console):
    console.reload()
    console.get_by_role("button", name="Lock").click()
    expect(console.get_by_label("Admin key")).to_be_visible()
    assert console.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_steps_name_the_database_and_follow_the_data(console, server):
    step = console.locator("[aria-current=step]")
    expect(step).to_contain_text(f"BRAID_DATABASE_URL='{server.database_url}'")
    expect(step).to_contain_text("braid import items")
    expect(console.get_by_text("Simulated data")).to_be_hidden()

    server.post("/items", {"id": "first"})
    expect(step).to_contain_text("braid import events")
    server.post("/items", {"id": "second"})
    expect(console.locator(".counts")).to_contain_text("Items2")


def test_the_overview_tells_of_a_missing_trainer_and_of_a_failed_training(console, server, store):
    store.jobs.enqueue("braid")
    faults.execute(server.database_url, jobs.update().values(created=jobs.c.created - DAY))
    hint = console.get_by_text("No trainer is taking jobs")
    expect(hint).to_be_visible()

    store.jobs.fail(store.jobs.claim(), "the machine is short of memory")
    expect(console.get_by_text("The machine is short of memory.")).to_be_visible()
    expect(hint).to_be_hidden()


def test_the_steps_outlast_a_model_that_learned_from_items_alone(console, server):
    snapshot = planted.publish(server.database_url)
    expect(console.get_by_text(f"Serving snapshot {snapshot}")).to_be_visible()
    expect(console.locator("[aria-current=step]")).to_contain_text("braid import events")


def test_markup_stays_text_and_any_id_can_be_opened(console, server):
    item = {"title": MARKUP, "text": MARKUP, "tags": [MARKUP], "attributes": {MARKUP: MARKUP}}
    server.post("/items", {"id": AWKWARD_ID} | item)
    server.post("/events", {"user": MARKUP, "item": AWKWARD_ID, "review": MARKUP})
    console.goto("/#explore")
    console.get_by_role("region", name="Users").get_by_role("link", name=MARKUP).click()
    history = console.get_by_role("region", name="History")
    expect(history.get_by_text(MARKUP)).to_have_count(2)
    history.get_by_role("link").click()
    record = console.get_by_role("region", name="Record")
    expect(record.get_by_text(MARKUP)).to_have_count(5)
    expect(record).to_contain_text(AWKWARD_ID)
    expect(console.locator("#parsed")).to_have_count(0)
    server.delete("/events", user=MARKUP)


def test_an_unknown_item_and_a_bad_setting_are_explained(console):
    console.goto("/#item?id=nothing")
    expect(console.get_by_role("heading", level=1)).to_have_text("Not found")
    console.goto("/#training")
    console.get_by_label("Settings").fill("fators=8")
    console.get_by_role("button", name="Retrain now").click()
    expect(console.get_by_role("alert")).to_contain_text("fators")


def test_every_open_job_is_shown_and_a_redraw_loses_no_click(console, store):
    ids = [store.jobs.enqueue("braid", {"seed": seed}).id for seed in range(22)]
    claim = store.jobs.claim()
    console.goto("/#training")
    latest = card(console, "Latest jobs")
    expect(latest.get_by_role("button")).to_have_count(len(ids))

    button(latest, f"Cancel job {ids[0]}").hover()
    console.mouse.down()
    store.jobs.heartbeat(claim, 0.4, "fitting")
    expect(latest).to_contain_text("Fitting · 40%")
    console.mouse.up()
    expect(console.get_by_text(f"Job {ids[0]} is cancelled.")).to_be_visible()
    assert not store.jobs.heartbeat(claim, 0.5, "fitting")
    expect(button(latest, f"Cancel job {ids[1]}")).to_be_focused()


def test_a_double_click_on_retrain_asks_once(console, store):
    console.goto("/#training")
    methods = []
    console.on("request", lambda request: methods.append(request.method))
    button(console, "Retrain now").dblclick(delay=100)
    expect(card(console, "Latest jobs")).to_contain_text("queued")
    assert methods.count("POST") == 1


def test_search_forgives_accents_puts_exact_titles_first_and_pages(console, server):
    sequels = [f"Star Wars, part {n}" for n in range(14)]
    titles = ["Beyoncé", "Schindler's List", *sequels, "Star Wars", "M"]
    server.post("/items", [{"id": f"film-{n}", "title": title} for n, title in enumerate(titles)])
    console.goto("/#explore")
    items = card(console, "Items")
    for text, title in {
        "beyonce": "Beyoncé",
        "Schindler\N{RIGHT SINGLE QUOTATION MARK}s List": "Schindler's List",
        "M": "M",
        "star wars": "Star Wars",
    }.items():
        console.get_by_role("searchbox").fill(text)
        expect(names(items).first).to_have_text(title)

    expect(items.get_by_role("status")).to_have_text("10 of 15 found")
    button(items, "More items").click()
    expect(names(items)).to_have_count(15)


def test_a_history_opens_whole_with_dislikes_and_play_counts(console, server):
    events = [{"item": f"song-{n}", "type": "play", "timestamp": n} for n in range(18)]
    events += [
        {"item": "song-0", "rating": 5, "timestamp": 20},
        {"item": "song-0", "type": "dislike", "timestamp": 21},
        {"item": "song-17", "type": "play", "weight": 41, "timestamp": 19},
    ]
    server.post("/events", [{"user": "listener"} | event for event in events])
    console.goto("/#user?id=listener")
    history = card(console, "History")
    rows = history.get_by_role("listitem")
    expect(rows.first.locator(".badge.bad")).to_have_text("dislike")
    expect(rows.first.locator("s")).to_have_text("★ 5")
    expect(rows.nth(1)).to_contain_text("play \N{MULTIPLICATION SIGN} 42")

    button(history, "Show all 18 items").click()
    expect(rows).to_have_count(18)


def test_an_item_is_shown_as_stored_west_of_utc(open_tab, server):
    linked = [{"id": f"linked-{n}", "title": f"Linked title {n}"} for n in range(12)]
    dates = {"published": "2020-03-01", "expires": "2021-01-01T09:30:00Z"}
    server.post("/items", [*linked, {"id": "old", "links": [one["id"] for one in linked]} | dates])
    page = sign_in(open_tab(server, timezone_id="America/Los_Angeles"), server.key, "item?id=old")
    expect(card(page, "Record")).to_contain_text("Published1 Mar 2020Expires1 Jan 2021, 09:30 UTC")
    expect(page.get_by_text("Expired")).to_be_visible()

    links = card(page, "Links to")
    button(links, "Show all 12").click()
    expect(links.get_by_role("link")).to_have_text([one["title"] for one in linked])
    links.get_by_role("link").last.click()
    expect(card(page, "Record")).to_contain_text("Added to Braid")
    expect(card(page, "Record")).not_to_contain_text("Published")


def test_a_long_arabic_title_runs_right_to_left_and_leaves_room_on_a_phone(phone, server):
    server.post("/items", {"id": "arabic", "title": "كتاب الطبخ العربي " * 25})
    sign_in(phone, server.key, "explore?q=arabic")
    for title in (names(card(phone, "Items")), phone.get_by_role("heading", level=1)):
        expect(title).to_have_css("direction", "rtl")
        assert title.bounding_box()["height"] < 70
        title.click()


def test_a_tag_that_does_not_fit_ends_in_an_ellipsis(phone, server):
    server.post("/items", {"id": "tagged", "tags": ["photography" * 6]})
    sign_in(phone, server.key, "explore?q=tagged")
    tag = card(phone, "Items").locator(".tag")
    assert tag.bounding_box()["height"] < 25
    expect(tag).to_have_css("text-overflow", "ellipsis")
