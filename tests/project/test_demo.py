"""`braid serve --demo`, which takes long to start. The tests share one, and run in this order."""

import json
import re

import httpx
import pytest

from braid_cli.demo import suggestions
from braid_cli.demo.catalogue import read_catalogue
from tests.project.examples import ROOT, check, run
from tests.project.shopping import buy_from_the_first_row, earnings
from tests.servers import serve

SUBJECTS = {name: book.subject for book in read_catalogue() for name in (book.id, book.title)}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    own = tmp_path_factory.mktemp("demo") / "own.db"
    with serve(f"sqlite:///{own}", "--demo", "--no-trainer") as server:
        yield server
    assert not own.exists()


def gist(key, value):
    """A close race may end otherwise on another processor, but within the same subject."""
    if key == "rating":
        return pytest.approx(value, abs=0.3)
    if key == "mode":  # a new book may win such a race
        return value in ("in_matrix", "out_of_matrix")
    return SUBJECTS.get(value, value)


def test_the_demo_answers_without_a_key_as_soon_as_it_is_ready(demo):
    assert httpx.get(f"{demo.url}/predict?user=reader-7&item=sourdough", trust_env=False).is_success
    assert demo.get("/admin/overview")["demo"]
    assert "simulated" in demo.log()


@pytest.mark.parametrize(("page", "examples"), [("docs/quickstart.md", 5), ("README.md", 5)])
def test_examples_on_the_demo_give_what_the_page_shows(demo, tmp_path, page, examples):
    assert check((ROOT / page).read_text(), tmp_path, demo.url, gist) == examples


def test_the_requests_that_the_demo_suggests_succeed(demo, tmp_path):
    assert suggestions(demo.url) in demo.log()
    commands = re.findall(r"^  (curl .*?[^\\])$", suggestions(demo.url), re.MULTILINE | re.DOTALL)
    answers = [json.loads(run(["sh", "-c", f"{one} --fail"], tmp_path)) for one in commands]
    recommended, predicted, stored, similar, job = answers
    assert {SUBJECTS[item["id"]] for item in recommended["items"] + similar["items"]} == {"baking"}
    assert predicted["rating"] > 3.5
    assert (stored, job["status"]) == ({"stored": 1}, "queued")


def test_the_demo_has_a_storefront_and_simulated_statistics(demo, page):
    rows = [row for row in demo.get("/admin/stats")["stats"] if row["placement"]]
    assert all(row["purchases"] and len(row["days"]) >= 14 for row in rows)
    assert [row["lift"]["winner"] for row in rows if row["lift"]] == ["personal"]

    before = earnings(demo)
    variant, price = buy_from_the_first_row(page, f"{demo.url}/shop/")
    gained = [new - old for new, old in zip(earnings(demo)[variant], before[variant], strict=True)]
    assert gained == [1, 1, 1, price]


def test_the_demo_cannot_be_driven_from_another_origin(demo):
    def status(**headers):
        return httpx.post(f"{demo.url}/admin/retrain", headers=headers, trust_env=False).status_code

    before = demo.get("/admin/jobs")["jobs"]
    for origin in ("https://elsewhere.example", "null", "http://127.0.0.1:1"):
        assert status(Origin=origin) == 403
    rebound = f"elsewhere.example:{demo.client.base_url.port}"
    assert status(Origin=f"http://{rebound}", Host=rebound) == 403
    assert demo.get("/admin/jobs")["jobs"] == before
    assert status(Origin=demo.url) == 202
