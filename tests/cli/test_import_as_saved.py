"""Made-up files in the shapes that shops, tills and rating sites export."""

import json

import pytest


def by_id(braid, field):
    return {item["id"]: item.get(field) for item in braid.stored("items")}


def listed(braid, *options):
    """Return the ids that a new user's list holds, in alphabetical order."""
    users = braid.file("newcomer\n", "users.txt")
    answer = json.loads(braid.text("export", "recommendations", "-", "--users", users, *options))
    return sorted(item["id"] for item in answer["items"])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_a_blank_never_clears_what_another_row_of_the_item_gave(braid, order):
    braid.load("items", "id,text,stock\nlamp,Old text,3\n")
    rows = ['lamp,Desk lamp,,"light, desk",false,12,\n', "lamp,,,,,,\n", "lamp, ,,,,,\n"]
    header = "Handle,Title,Body,Tags,Published,price,stock\n"
    braid.load("items", header + "".join(rows[row] for row in order), "--rename", "Handle=id")

    [lamp] = braid.stored("items")
    assert lamp["title"] == "Desk lamp"
    assert lamp["tags"] == ["light", "desk"]
    assert lamp["hidden"]
    assert "text" not in lamp  # no row gave one, so the blanks clear it
    assert lamp["attributes"] == {"price": 12}


def test_null_never_clears_what_another_record_of_the_item_gave(braid):
    first = {"id": "a", "title": "Lamp", "tags": ["x"], "attributes": {"price": 5}}
    blanks = [{"title": None, "tags": []}, {"attributes": {"price": None}}, {"attributes": None}]
    braid.load("items", [first, *({"id": "a"} | blank for blank in blanks)])
    assert braid.stored("items")[0].items() >= first.items()


@pytest.mark.parametrize(
    "content",
    [
        "id,Published\nlive,1\nprivate,0\ndraft,-1\n",
        "id,Published\nlive,TRUE\nprivate,FALSE\ndraft,no\n",
        "id,published,hidden\nlive,yes,\nprivate,yes,true\ndraft,no,false\n",
        [{"id": "live", "published": True}, {"id": "draft", "published": 0}],
    ],
)
def test_a_published_flag_hides_drafts_and_is_no_time(braid, content):
    braid.load("items", content)
    assert listed(braid) == ["live"]
    assert not any(time.startswith("19") for time in by_id(braid, "published").values())


def test_a_draft_is_listed_once_a_later_file_publishes_it(braid):
    braid.load("items", "id,published\na,0\n")
    braid.load("items", "id,published\na,1\n")
    assert listed(braid) == ["a"]


@pytest.mark.parametrize("content", ["id,published\na,1\nb,2\n", "id,expires\na,\nb,0\n"])
def test_other_small_numbers_are_no_times_of_items(braid, content):
    message = braid.failure("import", "items", braid.file(content), "--skip-bad")
    assert "line 3" in message
    assert "--rename" in message


def test_paragraphs_are_the_text(braid):
    braid.load("items", [{"id": "a", "description": ["One.", "Two."]}, {"id": "b", "text": []}])
    assert by_id(braid, "text") == {"a": "One.\n\nTwo.", "b": None}


def test_a_nested_value_is_refused_with_a_way_to_skip_it(braid):
    content = [{"id": "a", "title": "Lamp", "details": {"watts": 5}, "cost": 3, "rank": 9}]
    assert "--rename 'details=-'" in braid.failure("import", "items", braid.file(content))

    braid.load("items", content, "--skip-rest", "--rename", "cost=price")
    assert by_id(braid, "attributes") == {"a": {"price": 3}}


@pytest.mark.parametrize(
    ("cells", "options", "tags"),
    [
        (["Drama, Film noir", "War"], [], [["Drama", "Film noir"], ["War"]]),
        (["Hats, caps", "Hats, caps|Wool"], [], [["Hats, caps"], ["Hats, caps", "Wool"]]),
        (['["Hats, caps"]', "a,b"], [], [["Hats, caps"], ["a", "b"]]),
        (["Hats, caps"], ["--tag-sep", "|"], [["Hats, caps"]]),
        (["a; b, c"], ["--tag-sep", ";"], [["a", "b, c"]]),
        (["Drama  War"], ["--tag-sep", " "], [["Drama", "War"]]),
        (["Drama War"], ["--tag-sep", "space"], [["Drama", "War"]]),
    ],
)
def test_tags_are_split_as_the_column_or_the_option_shows(braid, cells, options, tags):
    rows = "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
    braid.load("items", "id\tGenres\n" + rows, *options)
    assert list(by_id(braid, "tags").values()) == tags


@pytest.mark.parametrize(
    "content",
    [
        "id\ttags\n1\ta; b\n",
        "id\ttags\n1\ta, b\n2\ta, c\n3\ta, size|large\n",
        "id\ttags\n1\ta, b\n2\ta, c\n3\tx\n4\ta|b\n5\ta|c\n6\ta|d\n",
        "item_id:token\tgenre:token_seq\n1\tDrama War\n",
    ],
)
def test_tags_that_may_be_split_in_several_ways_stop_the_import(braid, monkeypatch, content):
    monkeypatch.setattr("braid_cli.files.table.FIRST_BATCH_SIZE", 3)
    options = ["--columns", "id,tags", "--skip-bad"]
    assert "--tag-sep" in braid.failure("import", "items", braid.file(content), *options)


@pytest.mark.parametrize(
    "content",
    [
        "Const,Your Rating\na,7\nb,3\n",
        "user,item,rating\n,a,7\nme,b,3\n",
        [{"item": "a", "rating": 7}, {"user": None, "item": "b", "rating": 3}],
    ],
)
def test_one_persons_events_take_their_user_from_an_option(braid, content):
    braid.load("events", content, "--user", "me")
    stored = [(event["user"], event["item"], event["rating"]) for event in braid.stored("events")]
    assert stored == [("me", "a", 7), ("me", "b", 3)]


def test_a_file_without_users_names_the_option(braid):
    assert "--user ID" in braid.failure("import", "events", braid.file("item,rating\na,7\n"))


def test_the_user_option_leaves_named_users_alone(braid):
    braid.load("events", "user,item\nyou,a\n", "--user", "me")
    assert [event["user"] for event in braid.stored("events")] == ["you"]


@pytest.mark.parametrize(
    ("cheap", "dear"),
    [
        ("9.50 USD", "19.00 USD"),
        ("$9", "$1,299.00"),
        ("9,50 €", "1.299 €"),
        ("1.799 EUR", "12.5 EUR"),
    ],
)
def test_conditions_read_prices_with_a_currency(braid, cheap, dear):
    braid.load("items", f"id\tprice\ncheap\t{cheap}\ndear\t{dear}\n")
    assert listed(braid, "--where", "price<10") == ["cheap"]
    assert listed(braid, "--where", "price>10") == ["dear"]
    assert listed(braid, "--where", f"price={dear}") == ["dear"]


def test_a_price_equals_its_number(braid):
    braid.load("items", [{"id": "free", "price": "0.00 USD"}, {"id": "paid", "price": "$2"}])
    assert listed(braid, "--where", "price!=0") == ["paid"]


def test_a_price_that_may_be_read_in_two_ways_stops_the_import(braid):
    assert "--decimal" in braid.failure("import", "items", braid.file("id,price\na,1.299 €\n"))


@pytest.mark.parametrize(
    "content",
    [
        "shop,user,note,item,note,,till\nx,u,y,i,z,0,1\n",
        [{"user": "u", "item": "i", "shop": "x"}, {"user": "u", "item": "i", "note": 1, "till": 1}],
    ],
)
def test_unknown_columns_are_named_at_once_and_can_all_be_skipped(braid, content):
    message = braid.failure("import", "events", braid.file(content))
    assert all(part in message for part in ("'shop'", "'note'", "'till'", "--skip-rest"))

    braid.load("events", content, "--skip-rest")
    assert [(event["user"], event["item"]) for event in braid.stored("events")] == [("u", "i")]


@pytest.mark.parametrize(
    ("kind", "columns", "first_field"), [("events", "user,item", "user"), ("items", "id", "id")]
)
def test_columns_past_the_named_ones_can_be_skipped(braid, kind, columns, first_field):
    braid.load(kind, "1;2;a b c d;x\n3;4;e f g h;y\n", "--columns", columns, "--skip-rest")
    assert [record[first_field] for record in braid.stored(kind)] == ["1", "3"]


def test_negative_quantities_can_be_stored_as_returns(braid):
    content = "CustomerID,StockCode,Quantity,InvoiceDate\n7,a,3,2024-05-01\n7,a,-2,2024-05-04\n"
    message = braid.failure("import", "events", braid.file(content))
    assert "line 3, column Quantity: a weight must be above 0, and this is -2; --returns" in message

    braid.load("events", content, "--type", "purchase", "--returns")
    stored = [(event["type"], event["weight"]) for event in braid.stored("events")]
    assert stored == [("purchase", 3), ("return", 2)]


@pytest.mark.parametrize(
    "content", ["<?xml version='1.0'?>\n<a/>\n", "<feed>\n <id>1</id>\n</feed>"]
)
def test_xml_is_refused_whatever_the_options(braid, content):
    options = ["--columns", "id", "--sep", ",", "--no-header"]
    assert "XML" in braid.failure("import", "items", braid.file(content), *options)
    assert braid.stored("items") == []
