import re
from urllib.parse import unquote

import pytest

from tests.project.examples import ROOT, check
from tests.servers import serve

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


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
