"""What an import stores, counts and refuses."""

from itertools import permutations

import pytest

from braid.store import Store, writes
from braid.times import format_time, parse_time
from braid_cli.files.kinds import KINDS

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


def test_each_kind_declares_the_fields_of_its_model():
    for kind in KINDS.values():
        stored = {name for name, field in kind.model.model_fields.items() if not field.exclude}
        assert kind.fields.keys() == stored


@pytest.mark.parametrize("kind", ["events", "items"])
def test_the_order_of_columns_does_not_matter(braid, kind):
    cells = {"user": "u", "item": "i", "rating": "4"}
    if kind == "items":
        cells = {"sku": "a", "published": "no", "hidden": "no"}

    for number, names in enumerate(permutations(cells)):
        tally = braid.load(kind, ",".join(names) + "\n" + ",".join(map(cells.get, names)))
        assert tally["present" if number else "added"] == 1


def test_other_columns_of_users_are_attributes(braid):
    braid.load("users", "customer_id,name,age,likes\n007,Ann,31,tea|jazz\n007,,,\n")
    attributes = {"name": "Ann", "age": 31, "likes": ["tea", "jazz"]}
    assert braid.stored("users") == [{"id": "007", "attributes": attributes}]


@pytest.mark.parametrize(
    "content", ['id,vector\na,"[0.1, -2]"\nb,\n', [{"id": "a", "vector": [0.1, -2]}, {"id": "b"}]]
)
def test_a_vector_is_a_json_list(braid, content):
    braid.load("items", content)
    assert [item.get("vector") for item in braid.stored("items")] == [[0.1, -2], None]


def test_a_column_called_vector_that_holds_none_names_the_way_out(braid):
    file = braid.file("id,vector\na,\nb,mosquito\n")
    assert "--rename" in braid.failure("import", "items", file, "--skip-bad")


def test_events_carry_an_id_a_value_and_a_list(braid):
    header = "id,user,item,type,value,recommendation\n"
    braid.load("events", header + "007,u,i,purchase,$9.50,list\n7,u,i,purchase,,\n")
    braid.load("events", header + "7,u,i,purchase,4,\n")

    stored = {event["id"]: event for event in braid.stored("events")}
    assert {id: event["value"] for id, event in stored.items()} == {"007": 9.5, "7": 4}
    assert stored["007"]["recommendation"] == "list"


def test_fields_that_first_appear_in_a_later_batch_stay_with_their_events(braid, monkeypatch):
    monkeypatch.setattr("braid_cli.files.table.FIRST_BATCH_SIZE", 2)
    late = {"user": "u", "item": "c", "id": "1", "value": 2, "review": "Good"}
    braid.load("events", [{"user": "u", "item": "a"}, {"user": 0.5}, late], "--skip-bad")

    first, last = braid.stored("events")
    assert not first.keys() & {"id", "value", "review"}
    assert last.items() >= late.items()


def test_an_unreadable_list_id_does_not_cost_the_event(braid):
    braid.load("events", [{"user": "u", "item": "i", "recommendation": {"id": 1}}])
    assert braid.stored("events") == [{"user": "u", "item": "i", "type": "click", "weight": 1}]


@pytest.mark.parametrize(
    "options",
    [["--rename", "id=user", "--rename", "value=rating"], ["--columns", "user,item,rating"]],
)
def test_columns_called_id_and_value_can_fill_other_fields(braid, options):
    braid.load("events", "id,item,value\nu,i,4\n", *options)
    event = {"user": "u", "item": "i", "type": "rating", "rating": 4, "weight": 1}
    assert braid.stored("events") == [event]


def test_a_value_that_may_be_a_rating_is_pointed_out(braid):
    [note] = braid.load("events", "user,item,value\nu,i,4\n")["notes"]
    assert "--rename 'value=rating'" in note


@pytest.mark.parametrize(("option", "weight"), [("--add", 41), ("--replace", 1)])
def test_a_lower_total_is_stored_only_as_the_user_says(braid, option, weight):
    braid.load("events", "user,item,plays\nu,i,40\n")
    file = braid.file("user,item,plays\nu,i,1\n")
    assert option in braid.failure("import", "events", file)
    assert "not both" in braid.failure("import", "events", file, "--add", "--replace")

    braid.text("import", "events", file, option)
    assert [event["weight"] for event in braid.stored("events")] == [weight]


def test_a_cut_off_catalogue_hides_items_only_within_the_given_share(braid):
    braid.load("items", [{"id": number} for number in range(100)])
    command = ["import", "items", braid.file("id\n0\n1\n"), "--hide-missing"]
    assert "--max-hidden" in braid.failure(*command)
    assert "--max-hidden" in braid.failure(*command, "--max-hidden", 0.9)
    assert braid.json(*command, "--max-hidden", 0.98)["hidden"] == 98


def test_the_sum_under_a_table_is_no_item(braid):
    file = braid.file("id,title,stock\na,Mug,2\nTotal,,2\n")
    assert "line 3: this looks like the sum" in braid.failure("import", "items", file)
