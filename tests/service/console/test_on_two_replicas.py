"""Outages, rollbacks and bad snapshots, seen through two servers on one PostgreSQL database."""

import io
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from playwright.sync_api import expect

from braid.store import Store
from braid.store.schema import chunks
from braid_service.access.api_keys import issue_admin_key
from tests.conftest import postgres_database
from tests.servers import Server
from tests.service import faults, planted
from tests.service.console.pages import button, card, enter_key, sign_in, snapshot_row


class Deployment:
    def __init__(self, stack):
        url = stack.enter_context(postgres_database())
        planted.plant(url)
        self.url = url
        self.store = stack.enter_context(Store(url))
        self.key = issue_admin_key(self.store)
        self.proxy = stack.enter_context(faults.DatabaseProxy(url))

        arguments = (self.proxy.url, "--no-trainer", "--workers", "1")
        self.replicas = [
            stack.enter_context(Server(*arguments, BRAID_ADMIN_KEY="")) for _ in range(2)
        ]
        for replica in self.replicas:
            replica.wait_until_ready()

    def publish(self, content=None, report=None, **options):
        """Publish the first snapshot again, with the given changes, and return its id."""
        first = self.store.snapshots.all()[-1]
        stream = io.BytesIO(content or self.store.snapshots.download(first).read_bytes())
        return self.store.snapshots.publish(
            stream,
            change_number=first.change_number,
            report=first.report | (report or {}),
            active_at_start=self.store.snapshots.active("braid"),
            **{"model": "braid"} | options,
        ).id


@pytest.fixture(scope="module")
def deployment():
    with ExitStack() as stack:
        yield Deployment(stack)


@pytest.fixture
def open_view(open_tab, deployment):
    def open_view(view, replica=0, **options):
        return sign_in(open_tab(deployment.replicas[replica], **options), deployment.key, view)

    return open_view


@contextmanager
def paused(server):
    parent = psutil.Process(server.process.pid)
    processes = [parent, *parent.children(recursive=True)]
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def banner(page):
    return page.locator("#banner")


def serving(page):
    return page.locator(".heading .badge")


def activate(page, label, answer):
    page.get_by_label(label, exact=True).click()
    button(page.get_by_role("dialog"), answer).click()


def test_a_paused_replica_gets_a_notice_that_clears_and_can_be_locked(deployment, open_view):
    overview = open_view("overview")
    training = open_view("training")
    with paused(deployment.replicas[0]):
        expect(banner(overview)).to_contain_text("The service does not answer")
        expect(serving(overview)).to_have_text("Not answering")
        button(training, "Lock").click()
        expect(training.get_by_label("Admin key")).to_be_visible()
        expect(card(training, "Snapshots")).to_be_hidden()

    expect(banner(overview)).to_be_empty()
    expect(serving(overview)).to_contain_class("good")


def test_an_outage_of_the_database_shows_on_both_replicas_until_it_ends(deployment, open_view):
    overview = open_view("overview")
    other = open_view("training", replica=1)
    with deployment.proxy.disconnected():
        expect(serving(overview)).to_contain_text("from memory")
        expect(banner(other)).to_contain_text("The database is unavailable")
        button(other, "Retrain now").click()
        expect(other.get_by_role("alert")).to_contain_text("The database is unavailable")
        other.goto("/#user?id=bread-fan-1")
        expect(other.get_by_role("heading", level=1)).to_have_text("Waiting for the service")

    expect(other.get_by_role("heading", level=1)).to_have_text("bread-fan-1")
    for page in (overview, other):
        expect(banner(page)).to_be_empty()
    expect(serving(overview)).to_contain_class("good")


def test_a_rollback_on_one_replica_shows_on_the_other(deployment, open_view):
    newest = deployment.publish()
    training = open_view("training")
    overview = open_view("overview", replica=1)
    expect(serving(overview)).to_have_text(f"Serving snapshot {newest}")

    activate(training, "Roll back to snapshot 1", "Roll back")
    expect(snapshot_row(training, 1)).to_contain_text("serving")
    expect(serving(overview)).to_have_text("Serving snapshot 1")
    expect(overview.get_by_text("braid is rolled back")).to_be_visible()

    activate(training, f"Activate snapshot {newest}", "Activate")
    expect(overview.get_by_text("braid is rolled back")).to_be_hidden()


def test_rejected_damaged_and_other_models_snapshots_are_told_apart(deployment, open_view):
    good = deployment.store.snapshots.active("braid").id
    other = deployment.publish(model="wmf")
    rejected = deployment.publish(b"poor", {"notes": ["It is poor."]}, rejection="poor")
    faults.execute(deployment.url, chunks.update().filter_by(snapshot=rejected).values(content=b""))
    page = open_view("training", viewport={"width": 360, "height": 640})
    expect(snapshot_row(page, other).locator(".tags")).to_have_text("serves model=wmf")
    expect(snapshot_row(page, rejected).locator(".tags")).to_have_text("rejected")

    page.get_by_label(f"Activate snapshot {rejected}").click()
    expect(page.get_by_role("dialog")).to_contain_text("rejected this snapshot. It is poor.")
    button(page, "Activate anyway").click()
    expect(page.get_by_role("alert")).to_contain_text("is corrupt")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)

    damaged = deployment.publish(b"not a snapshot")
    expect(snapshot_row(page, damaged).locator(".tags")).to_have_text("cannot be loaded")
    expect(snapshot_row(page, good).locator(".tags")).to_have_text("serving")
    expect(page.get_by_text(f"Snapshot {good} answers in its place")).to_be_visible()


def test_snapshots_are_compared_by_their_own_baselines(deployment, open_view):
    def publish(events, ndcg, baseline):
        sides = {"model": {"ndcg@20": ndcg}, "baseline": {"ndcg@20": baseline}}
        return deployment.publish(
            report={"validation": {"split": "time", "events": events} | sides}
        )

    ids = [publish(500, 0.3, 0.1), publish(500, 0.25, 0.1), publish(900, 0.6, 0.5)]
    match = {"snapshot": 1, "events": 120, "model": {"rmse": 0.8}, "active": {"rmse": 0.9}}
    matched = deployment.publish(report={"comparison": match}, rejection="poor")
    page = open_view("training")
    reports = card(page, "Reports")
    for id in ids[:2]:
        page.get_by_label(f"Compare snapshot {id}", exact=True).check()
    expect(reports).to_contain_text("0.300 against 0.100")
    expect(reports).not_to_contain_text("different held-out data")

    page.get_by_label(f"Compare snapshot {ids[2]}", exact=True).check()
    expect(reports).to_contain_text("different held-out data")
    expect(reports.locator(".badge")).to_have_text(
        ["+20.0%", "2.5\N{MULTIPLICATION SIGN}", "3.0\N{MULTIPLICATION SIGN}"]
    )

    page.get_by_label(f"Compare snapshot {matched}", exact=True).check()
    expect(reports).to_contain_text("on the same 120 new events: RMSE 0.800 against 0.900")

    page.goto("/#overview")
    expect(card(page, "Verdict")).to_contain_text("Braid's lists score 20% higher")


def test_a_replaced_key_brings_the_sign_in_form(deployment, open_view):
    page = open_view("overview")
    deployment.key = issue_admin_key(deployment.store)
    enter_key(page, deployment.key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")


def test_a_stopped_replica_gets_a_notice(deployment, open_view):
    page = open_view("overview")
    deployment.replicas[0].kill()
    expect(banner(page)).to_contain_text("The service does not answer")
    expect(serving(page)).to_have_text("Not answering")
