"""What is exported comes back unchanged."""

import csv
import json
from itertools import product
from random import Random

import pytest

from braid.store import Store, writes
from braid_cli.files.target import write_rows
from tests.command_line import CommandLine

KINDS = ("event-types", "items", "users", "events", "trust", "deleted", "links")
TEXTS = [
    *("=1+1", "+SUM(A1)", "-2+3", "@x", "\t=1", " =1", "'=1", "''@x", "'plain", "-5"),
    *("007", "1.50", "1,234", "1.234", "1e5", "true", "NA", "null", "2024-01-15", "01/02/2024"),
    *(
        "a|b",
        '["a"]',
        "['a']",
        "[]",
        " padded ",
        'say "so"',
        "a,b;c",
        "a, b",
        "a\r\nb\nc\r",
        "\ufeff書😀",
    ),
]
PRICES = ["9.00 USD", "1.299 €", "-$5"]
VALUES = [
    *TEXTS,
    *PRICES,
    "",
    " ",
    0,
    -3,
    1.234,
    1e-7,
    2**62,
    True,
    [],
    ["a"],
    ["a", "b"],
    ["a|b", ""],
]
ITEMS = [
    *({"id": text, "title": text, "text": text, "tags": [text]} for text in TEXTS),
    *(
        {"id": f"v{position}", "attributes": {"value": value, "Title": 1, "=x": 2, "genres": "g"}}
        for position, value in enumerate(VALUES)
    ),
    {"id": "empty", "title": "", "text": " ", "tags": ["a|b", "c"]},
    {"id": "old", "hidden": True, "published": 1.5, "expires": "2031-01-01T00:00:00.000001Z"},
    {"id": "citing", "links": ["only cited", "007"]},
    {"id": "withdrawn", "title": "Withdrawn"},
    {"id": "embedded", "vector": [-0.1, 1e-7, 3], "attributes": {"vector": "an attribute"}},
    {"id": "Total", "attributes": {"value": 3}},
]
USERS = [
    *({"id": text, "attributes": {"value": text, "name": text, "user": 1}} for text in TEXTS),
    {"id": "Total", "attributes": {"value": 3}},
    {"id": "without attributes"},
]
EVENTS = [
    *({"user": text, "item": text, "review": text} for text in TEXTS),
    {"user": "u", "item": "007", "rating": -0.1, "weight": 1.234, "timestamp": 1706175000.123456},
    {"user": "u", "item": "withdrawn", "type": "=wish", "timestamp": "1960-01-01"},
    {"user": "u", "item": "only an event", "rating": 0, "review": ""},
    *({"user": "u", "item": "007", "id": text, "recommendation": text} for text in TEXTS),
    {"user": "u", "item": "old", "id": 12, "value": -1.234, "timestamp": "2024-01-15"},
    {"user": "=visitor", "item": "007"},
    {"user": "erased", "item": "007", "review": "a secret"},
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    braid = CommandLine(f"sqlite:///{folder}/braid.db", folder)
    braid.text("event-types", "=wish=2", "view=0.25")
    braid.load("items", ITEMS)
    braid.load("users", USERS)
    braid.load("events", EVENTS)
    braid.load("trust", [{"user": "u", "trusts": text} for text in TEXTS])
    with Store(braid.database_url) as store:
        store.write(writes.DeleteItem("withdrawn"))
        store.write(writes.MergeUsers("=visitor", "u"))
        store.write(writes.EraseUser("erased"))
    return braid


def all_records(braid):
    return {
        kind: sorted(json.dumps(record, sort_keys=True) for record in braid.stored(kind))
        for kind in KINDS
    }


def copy_records(source, target, suffix):
    """Export and import every kind through files with this suffix, and return the tallies."""
    tallies = {}
    for kind in KINDS:
        path = target.folder / f"{kind}.{suffix}"
        source.text("export", kind, path)
        tallies[kind] = target.json("import", kind, path)
    return tallies


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "json", "parquet"])
def test_an_export_imports_back_unchanged(source, braid, suffix):
    copy_records(source, braid, suffix)
    assert all_records(braid) == all_records(source)

    for kind, tally in copy_records(source, source, suffix).items():
        assert (kind, tally["added"], tally["changed"]) == (kind, 0, 0)


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_random_awkward_text_survives_a_spreadsheet_file(braid, tmp_path, suffix):
    random = Random(0)

    def text():
        return "".join(random.choices("'\"=-+@ \t\r\n,;|[]1.0ea\\\x85", k=random.randint(1, 5)))

    names = [text() for _ in range(40)]
    items = [
        {
            "id": text(),
            "title": text(),
            "tags": [text() for _ in range(random.randint(0, 2))],
            "attributes": {name: random.choice([text(), [text(), text()]]) for name in names},
        }
        for _ in range(200)
    ]
    braid.load("items", items)
    braid.load("links", [{"item": text(), "related": text()} for _ in range(1_000)])

    copy = CommandLine(f"sqlite:///{tmp_path}/copy.db", tmp_path)
    copy_records(braid, copy, suffix)
    assert all_records(copy) == all_records(braid)


def test_json_lines_move_every_record_to_postgresql(source, postgres_url, tmp_path):
    target = CommandLine(postgres_url, tmp_path)
    copy_records(source, target, "jsonl")
    assert all_records(target) == all_records(source)

    listed = {item["id"] for item in target.stored("items")}
    assert not listed & {"withdrawn", "only cited"}
    assert target.load("events", EVENTS[-1:])["ignored"] == 1

    with Store(postgres_url) as store:
        store.write(writes.EraseUser("u"))
    assert target.load("events", EVENTS[-2:-1])["ignored"] == 1
    assert target.load("deleted", source.stored("deleted"))["ignored"] == 1


def test_erasures_under_too_many_keys_are_refused(braid):
    erasures = [{"kind": "erasure", "id": n, "key": f"{n:032x}", "timestamp": 1} for n in range(17)]
    assert "at most 16 databases" in braid.failure("import", "deleted", braid.file(erasures))
    assert braid.stored("deleted") == []


def test_no_cell_of_text_is_a_formula(source, tmp_path):
    for kind in ("items", "users", "events", "trust"):
        source.text("export", kind, tmp_path / "out.csv")
        with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        risky = {cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@\t\r"))}
        assert risky <= {"-3", "-0.1", "-1.2340"}  # the negative numbers


def test_an_erased_user_is_in_no_export(source):
    assert "erased" not in str(all_records(source))
    assert "a secret" not in str(all_records(source))


def test_plain_attributes_have_columns_of_their_own(braid):
    braid.load("items", [{"id": "a", "price": 9.5, "code": "12"}])
    [row] = csv.DictReader(braid.text("export", "items", "-", "--format", "csv").splitlines())
    assert (row["price"], row["code"], row["attributes"]) == ("9.5", "", '{"code":"12"}')


def test_an_empty_export_imports(braid):
    for kind, suffix in product(["events", "items"], ["csv", "jsonl", "json", "parquet"]):
        path = braid.folder / f"none.{suffix}"
        assert braid.json("export", kind, path)["rows"] == 0
        assert braid.json("import", kind, path)["added"] == 0


def test_a_failed_export_leaves_the_old_file(tmp_path):
    def rows():
        yield {"id": "a"}
        raise KeyboardInterrupt

    path = tmp_path / "items.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_rows(path, "csv", {"id": "VARCHAR"}, rows())
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("items.csv", "old")]


def test_an_unknown_ending_or_folder_is_refused(braid, tmp_path):
    assert "--format" in braid.failure("export", "items", tmp_path / "items.xlsx")
    assert "No such file" in braid.failure("export", "items", tmp_path / "nowhere/items.csv")
