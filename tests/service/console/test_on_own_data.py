import io

import pytest
from playwright.sync_api import expect

from braid.store import Store
from tests.servers import serve
from tests.service import planted

API_KEY = "the-api-key-of-the-tests"
MARKUP = '<b id="parsed">bold</b> & <img src="x">'
AWKWARD_ID = "a/b?c=d&e#f %20 日本"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('console') / 'braid.db'}"
    with serve(database, "--no-trainer", BRAID_API_KEY=API_KEY) as server:
        yield server


def enter(page, key):
    expect(page.get_by_label("Admin key")).to_be_focused()
    page.keyboard.type(key)
    page.keyboard.press("Enter")


@pytest.fixture
def console(page, server):
    page.goto("/")
    enter(page, server.key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    return page


@pytest.mark.parametrize("key", ["a-wrong-key", API_KEY])
def test_only_the_admin_key_opens_the_console(page, key):
    page.goto("/")
    enter(page, key)
    expect(page.get_by_role("alert")).to_have_text("That is not the admin key.")


def test_the_key_outlasts_a_reload_until_the_console_is_locked(console):
    console.reload()
    console.get_by_role("button", name="Lock").click()
    expect(console.get_by_label("Admin key")).to_be_visible()
    assert console.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_next_step_follows_the_data(console, server):
    step = console.locator("[aria-current=step]")
    expect(step).to_contain_text("braid import items")
    expect(console.get_by_text("Simulated data")).to_be_hidden()
    server.post("/items", {"id": "first"})
    expect(step).to_contain_text("braid import events")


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
    expect(record.get_by_text(MARKUP)).to_have_count(4)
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


def test_a_job_s_progress_is_live_and_it_can_be_cancelled(console, server):
    console.goto("/#training")
    console.get_by_role("button", name="Retrain now").click()
    jobs = console.get_by_role("region", name="Latest jobs")
    expect(jobs).to_contain_text("queued")
    cancel = jobs.get_by_role("button", name="Cancel")
    cancel.focus()
    with Store(server.database_url) as store:
        claim = store.jobs.claim()
        store.jobs.heartbeat(claim, 0.4, "fitting")
        expect(jobs).to_contain_text("Fitting · 40%")
        expect(cancel).to_be_focused()
        console.keyboard.press("Enter")
        expect(jobs).to_contain_text("cancelled")
        assert not store.jobs.heartbeat(claim, 0.5, "fitting")


def test_a_rejected_snapshot_is_marked(console, server):
    planted.plant(server.database_url)
    with Store(server.database_url) as store:
        report = store.snapshots.active("braid").report
        store.snapshots.publish(
            io.BytesIO(b"poor"), model="braid", change_number=0, report=report, rejection="poor"
        )

    console.goto("/#training")
    rows = console.get_by_role("group", name="Snapshots").get_by_role("row")
    expect(rows.nth(1)).to_contain_text("rejected")
    expect(rows.nth(2)).to_contain_text("active")
