import json
import re
from urllib.parse import unquote

import pytest

from braid_cli.demo import suggestions
from braid_cli.demo.catalogue import read_catalogue
from tests.project.examples import ROOT, check, run
from tests.servers import serve

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SUBJECTS = {name: book.subject for book in read_catalogue() for name in (book.id, book.title)}


@pytest.fixture(scope="module")
def demo():
    with serve("", "--demo", "--no-trainer") as server:
        yield server


def gist(key, value):
    """A close race may end otherwise on another processor, but within the same subject."""
    if key == "rating":
        return pytest.approx(value, abs=0.3)
    if key == "mode":  # a new book may win such a race
        return value in ("in_matrix", "out_of_matrix")
    return SUBJECTS.get(value, value)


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


def test_the_shop_guide_works_from_its_files_to_its_mailing(empty_sqlite_url, tmp_path):
    importing, serving = (ROOT / "docs/shop.md").read_text().split("## Serve\n")
    env = {"BRAID_DATABASE_URL": empty_sqlite_url, "BRAID_API_KEY": "the-api-key-of-the-tests"}
    assert check(importing, tmp_path, **env) == 3
    with serve(empty_sqlite_url, "--no-trainer", **env) as server:
        assert check(serving, tmp_path, server.url, **env) == 6
    mailing = (tmp_path / "mailing.csv").read_text()
    assert "c5" in mailing
    assert "beans" not in mailing


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading_in_it(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", prose):
        target = page.parent / unquote(path) if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings}


def test_the_index_links_to_every_page():
    docs = ROOT / "docs"
    linked = set(re.findall(r"\]\(([^#)]+)", (docs / "index.md").read_text()))
    pages = {page.relative_to(docs).as_posix() for page in docs.rglob("*.md")}
    assert pages - linked == {"index.md"}
