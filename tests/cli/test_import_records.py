"""What an import stores, counts and refuses."""

import pytest

from braid.store import Store, writes
from braid.times import format_time, parse_time

BAD_ROWS = (
    "user,item,rating,timestamp,review\n"
    'u,good,4,,"two\nlines"\n'
    "\n"
    "v,i,lots,,\n"
    ",j,3,20240115,\n"
    "w,k\n"
    "x,l,nan,,\n"
    "user,item,rating,timestamp,review\n"
)


def counts(tally):
    return [tally[name] for name in ("added", "changed", "combined", "present")]


def test_rows_are_counted_and_a_second_import_changes_nothing(braid):
    content = "user,item,weight\nu,i,2\nu,i,3\nu,j,\n"
    assert counts(braid.load("events", content, "--type", "play")) == [2, 0, 1, 0]
    assert counts(braid.load("events", content, "--type", "play")) == [0, 0, 1, 2]
    assert braid.stored("events") == [
        {"user": "u", "item": "i", "type": "play", "weight": 5},
        {"user": "u", "item": "j", "type": "play", "weight": 1},
    ]

    printed = braid.text("import", "events", braid.file("userId,item,type,weight\nu,i,play,6\n"))
    assert "0 added, 1 changed, 0 combined, 0 already present" in printed
    assert "userId as user" in printed


def test_an_event_without_a_type_is_a_rating_or_a_click(braid):
    braid.load("events", "user,item,rating,type\nu,a,-1,\nu,b,,\nu,c,3, Like\n")
    assert [event["type"] for event in braid.stored("events")] == ["rating", "click", "like"]


def test_a_dry_run_counts_and_stores_nothing(braid):
    assert braid.load("events", "user,item\nu,i\n", "--dry-run")["added"] == 1
    assert braid.stored("events") == braid.stored("items") == []


def test_one_bad_row_stops_the_import(braid):
    message = braid.failure("import", "events", braid.file(BAD_ROWS))
    assert "line 5, column rating: 'lots' is not a number" in message
    assert "6, 7, 8, 9" in message
    assert braid.stored("events") == []


def test_skipped_rows_are_listed_and_leave_no_trace(braid):
    tally = braid.load("events", BAD_ROWS, "--skip-bad")
    assert (tally["added"], tally["skipped"]) == (1, 5)
    assert [(row["line"], row["column"]) for row in tally["bad_rows"]] == [
        (5, "rating"),
        (6, "user"),
        (6, "timestamp"),
        (7, None),
        (8, "rating"),
        (9, None),
    ]
    assert [event["item"] for event in braid.stored("events")] == ["good"]


@pytest.mark.parametrize(
    "fault",
    [
        {"user": True},
        {"user": 1.0},
        {"user": ["u"]},
        {"item": None},
        {"item": "a\0b"},
        {"rating": True},
        {"rating": 1e10},
        {"weight": 0},
        {"timestamp": 20240115},
        {"timestamp": "1.70618E+12"},
        {"timestamp": "31/02/2024"},
        {"timestamp": "2023-02-29T00:00:00Z"},
        {"review": 5},
        {"type": "unheard"},
    ],
    ids=str,
)
def test_events_in_files_obey_the_rules_for_records(braid, fault):
    good = {"user": 1, "item": 1, "rating": 1.0, "timestamp": "2024-01-15T00:00:00Z"}
    message = braid.failure("import", "events", braid.file([good, good | fault]))
    assert f"line 2, column {next(iter(fault))}:" in message


@pytest.mark.parametrize(
    "time", [0, 10**8, 10**10 - 1, 10**11, 10**12, 10**13 - 1, "1960-02-29 23:59:59.5Z"]
)
def test_whole_columns_of_times_are_read_as_single_times_are(braid, time):
    braid.load("events", f"user,item,timestamp\nu,i,{time}\n")
    assert braid.stored("events")[0]["timestamp"] == format_time(parse_time(time))


def test_an_undeclared_type_is_refused_until_it_is_declared(braid):
    file = braid.file("user,item,type\nu,i,wish\n")
    assert "braid event-types" in braid.failure("import", "events", file)
    assert braid.json("event-types", "wish=2.5")["wish"] == 2.5
    assert braid.json("import", "events", file)["added"] == 1


def test_ids_are_kept_exactly_and_suspect_ones_are_pointed_out(braid):
    tally = braid.load("events", "user,item\n7,1.0\n007,1.0\n7 ,1.0\n")
    assert [event["user"] for event in braid.stored("events")] == ["7", "007", "7 "]
    user_note, item_note = tally["notes"]
    assert "'7 '" in user_note
    assert "'1.0'" in item_note


def test_other_columns_of_items_are_attributes_with_types(braid):
    tally = braid.load(
        "items",
        "sku;Name;genres;hidden;price;stock;zip;sale;sizes;colour\n"
        "a;Mug;x | y;no;1.299,50;3;01234;TRUE;S|M;red\n"
        "b;Cup;['p', 'q'];;n/a;;;;;\n",
    )

    mug, cup = braid.stored("items")
    assert mug["title"] == "Mug"
    assert mug["tags"] == ["x", "y"]
    assert cup["tags"] == ["p", "q"]
    assert mug["attributes"] == {
        "price": 1299.5,
        "stock": 3,
        "zip": "01234",
        "sale": True,
        "sizes": ["S", "M"],
        "colour": "red",
    }
    assert cup["attributes"] == {"price": "n/a"}
    assert any("'n/a' is kept as text" in note for note in tally["notes"])


@pytest.mark.parametrize(
    "update", ["id,text,stock\na,,\n", [{"id": "a", "text": None, "stock": None}]]
)
def test_a_blank_clears_and_a_missing_column_leaves(braid, update):
    braid.load("items", "id,title,text,price,stock\na,Mug,Big,5,2\n")
    braid.load("items", update)
    [item] = braid.stored("items")
    assert (item["title"], item.get("text"), item["attributes"]) == ("Mug", None, {"price": 5})


def test_a_key_that_one_json_record_lacks_leaves_its_value(braid):
    braid.load("items", [{"id": "a", "title": "Mug", "code": "12"}])
    braid.load("items", [{"id": "b", "title": "Cup", "code": 1}, {"id": "a"}])
    mug = braid.stored("items")[0]
    assert (mug["title"], mug["attributes"]) == ("Mug", {"code": "12"})


def test_a_bad_item_is_reported_by_the_files_own_column(braid):
    file = braid.file("id,expires_at\na,\nb,soon\n")
    assert "line 3, column expires_at: 'soon'" in braid.failure("import", "items", file)


def test_a_year_is_not_taken_for_unix_seconds(braid):
    assert "a year" in braid.failure("import", "items", braid.file("id,published\na,1995\n"))


def test_hide_missing_hides_only_what_a_valid_file_lacks(braid):
    braid.load("items", "id\na\nb\n")
    for invalid in ("id\n", "id,hidden\na,no\nb,perhaps\n"):
        file = braid.file(invalid)
        assert "hid" in braid.failure("import", "items", file, "--hide-missing", "--skip-bad")
    assert braid.load("items", "id\nb\n", "--hide-missing")["hidden"] == 1
    assert [item["hidden"] for item in braid.stored("items")] == [True, False]


def test_an_erased_users_events_are_counted_and_ignored(braid):
    braid.load("events", "user,item\ngone,i\nhere,i\n")
    with Store(braid.database_url) as store:
        store.write(writes.EraseUser("gone"))
    assert braid.load("events", "user,item\ngone,i\nhere,i\n")["ignored"] == 1
    assert [event["user"] for event in braid.stored("events")] == ["here"]
