"""A file gives the same records however it was saved, or a message that says what to do."""

import gzip
import io
import json
import sys

import duckdb
import pytest

CLEAN = (
    "user,item,rating,timestamp,review\n"
    '007,a b,4.5,2024-01-25T09:30:00Z,"Très bien, ""yes""\nand more"\n'
    "NA,書,0,2024-02-03T00:00:00Z,\n"
)
RECORDS = [
    {
        "user": "007",
        "item": "a b",
        "rating": 4.5,
        "timestamp": "2024-01-25T09:30:00Z",
        "review": 'Très bien, "yes"\nand more',
    },
    {"user": "NA", "item": "書", "rating": 0, "timestamp": "2024-02-03T00:00:00Z"},
]
EXPECTED = [record | {"type": "rating", "weight": 1} for record in RECORDS]
HEADER, BODY = CLEAN.split("\n", 1)
COLUMNS = ("--columns", HEADER)


def separated(separator):
    return CLEAN.replace(", ", "\0").replace(",", separator).replace("\0", ", ")


def dated(first, second):
    return CLEAN.replace("2024-01-25T09:30:00Z", first).replace("2024-02-03T00:00:00Z", second)


EQUIVALENT_FILES = {
    "clean": (CLEAN,),
    "byte-order mark": ("\ufeff" + CLEAN,),
    "mixed line ends": (HEADER + "\r\n" + BODY[:-1] + "\r",),
    "semicolons and decimal commas": (separated(";").replace("4.5", "4,5"),),
    "quoted decimal commas": (CLEAN.replace("4.5", '"4,5"'),),
    "tabs": (separated("\t"),),
    "bars": (separated("|"),),
    "spaces after commas": (separated(", "),),
    "other spellings": (" User-ID ,movieId, STARS,Date,Review Text\n" + BODY,),
    "blank rows": ("\n" + HEADER + "\n\n,,,,\n" + BODY + "  \n,,,,\n",),
    "title": ('sep=,\nRatings,,,,\n"Made on Monday, by the shop"\n\n' + CLEAN,),
    "trailing separators": (HEADER + ",\n" + BODY.replace('more"', 'more",'),),
    "day first": (dated("25.01.2024 09:30", "03.02.2024"),),
    "month first": (dated("1/25/2024 9:30:00 AM", "2/3/2024 12:00 AM"),),
    "short years": (dated("25/01/24 09:30", "03/02/24"), "--dates", "dmy"),
    "year first": (dated("2024/01/25 10:30:00 +0100", "2024/2/3"),),
    "named months": (dated('"Thu, 25 Jan 2024 09:30:00 GMT"', '"February 3rd, 2024"'),),
    "seconds": (dated("1706175000", "1706918400"),),
    "milliseconds": (dated("1706175000000", "1706918400000"),),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding", "utf-16"),
    "gzip": (gzip.compress(CLEAN.encode()),),
    "no header": (BODY, *COLUMNS),
    "unknown header": ("Report\nwer,was,Note,wann,Text\n" + BODY, *COLUMNS),
    "renamed": (CLEAN.replace("rating", "Note"), "--rename", "Note=rating"),
    "json lines": (RECORDS,),
    "json array": ("\ufeff" + json.dumps(RECORDS, indent=2),),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_a_file_gives_the_same_events_however_it_was_saved(braid, name):
    braid.load("events", *EQUIVALENT_FILES[name])
    assert braid.stored("events") == EXPECTED


UNCLEAR_FILES = {
    "day or month": ("user,item,date\nu,i,01/02/2024\n", "line 2", "'01/02/2024'", "--dates dmy"),
    "both orders": (
        "user,item,date\nu,i,25/01/2024\nu,i,01/25/2024\nu,i,01/02/2024\n",
        "line 4",
        "--dates",
    ),
    "point": ("user;item;weight\nu;i;2\nu;j;1.234\n", "line 3", "'1.234'", "--decimal"),
    "comma": ('user,item,weight\nu,i,"1,234"\n', "line 2", "'1,234'", "--decimal"),
    "cp1252": (("user,item\n" + "u,i\n" * 5000 + "é,i\n").encode("cp1252"), "line 5002", "--enc"),
    "utf-16": (CLEAN.encode("utf-16"), "line 1", "--encoding"),
    "utf-16, unmarked": ("user,item\nu,i\n".encode("utf-16-le"), "line 1", "--encoding"),
    "no header": ("1,2,5\n1,3,4\n", "line 1", "1,2,5", "--columns"),
    "unknown column": ("user,item,device\nu,i,tv\n", "'device'", "--rename 'device=-'"),
    "unknown key": ('{"user":1,"item":2}\n{"user":1,"item":2,"x":3}\n', "line 2", "'x'"),
    "unnamed column": (",user,item\n0,u,i\n", "line 2", "column 1", "--columns"),
    "column twice": ("user,item,User\nu,i,v\n", "two columns", "'User'"),
    "open quote": ('user,item\nu,"i\nv,j\nw,k\n', "line 2", "--no-quotes"),
    "day numbers": ("user,item,date\nu,i,45316.4\nu,j,45317\n", "line 2", "45316.4", "2024-01-15"),
    "workbook": (b"PK\x03\x04....", "workbook", "CSV"),
    "xml": ('<?xml version="1.0"?>\n<rss>\n<item>a</item>\n</rss>\n', "XML", "not read"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    "cut array": ('[{"user":1,"item":2},\n{"user"', "line 2", "not JSON"),
}


@pytest.mark.parametrize("name", UNCLEAR_FILES)
def test_an_unclear_file_is_refused_with_the_way_out_even_with_skip_bad(braid, name):
    content, *parts = UNCLEAR_FILES[name]
    message = braid.failure("import", "events", braid.file(content), "--skip-bad")
    assert [part for part in parts if part not in message] == []
    assert braid.stored("events") == []


@pytest.mark.parametrize(
    ("cells", "options", "weights"),
    [
        (["1.234"], ["--decimal", ","], [1234]),
        (["1.234"], ["--decimal", "."], [1.234]),
        (["1.234", "2,5"], [], [1234, 2.5]),
        (["1,234", "1,000,000"], [], [1234, 1e6]),
        (["1 234,5", "0,125", "1e3"], [], [1234.5, 0.125, 1000]),
    ],
)
def test_the_decimal_mark_comes_from_the_option_or_the_column(braid, cells, options, weights):
    rows = "".join(f"u;{position};{cell}\n" for position, cell in enumerate(cells))
    braid.load("events", "user;item;weight\n" + rows, *options)
    assert [event["weight"] for event in braid.stored("events")] == weights


def test_a_later_batch_cannot_overturn_the_order_of_dates(braid, monkeypatch):
    monkeypatch.setattr("braid_cli.files.table.FIRST_BATCH_SIZE", 2)
    file = braid.file("user,item,date\nu,i,25/01/2024\nu,i,01/02/2024\nu,i,01/25/2024\n")
    assert "line 4" in braid.failure("import", "events", file)


@pytest.mark.parametrize(
    ("content", "options", "users"),
    [
        ("1 2\n3  4\n", [], ["1", "3"]),
        ("u1::u2\n", [], ["u1"]),
        ("who,whom\n1,2\n", [], ["1"]),
        ("userID\tfriendID\nann\tbo\n", [], ["ann"]),
        ("ann,bo\nbo,cy\n", [], ["ann", "bo"]),
        ("ann,bo\ncy,di\n", ["--no-header"], ["ann", "cy"]),
        ("ann,bo\ncy,di\n", ["--header"], ["cy"]),
    ],
)
def test_a_header_over_ids_is_told_from_a_record(braid, content, options, users):
    braid.load("trust", content, "--columns", "user,trusts", *options)
    assert [trust["user"] for trust in braid.stored("trust")] == users


@pytest.mark.parametrize(
    "content", ["1\ta, b\n2\tc, d\n", "1;a, b\n2;c, d\n", "1::a, b\n2::c, d\n"]
)
def test_commas_in_every_row_are_not_taken_for_the_separator(braid, content):
    braid.load("items", content, "--columns", "id,title")
    assert [item["title"] for item in braid.stored("items")] == ["a, b", "c, d"]


def test_a_first_row_that_may_be_either_is_not_guessed(braid):
    file = braid.file("ann,bo\ncy,di\n")
    assert "--no-header" in braid.failure("import", "trust", file, "--columns", "user,trusts")


def test_records_above_the_header_are_not_taken_for_a_title(braid):
    message = braid.failure("import", "events", braid.file("1,2\n3,4\nuser,item\n5,6\n"))
    assert "line 1: this looks like a record" in message


def test_renaming_a_column_that_is_not_there_is_refused(braid):
    file = braid.file("id,Preis\na,1\n")
    assert "'preis'" in braid.failure("import", "items", file, "--rename", "preis=price")


def test_too_few_columns_are_refused(braid):
    file = braid.file("1 2 1\n3 4 1\n")
    assert "line 1 has 3" in braid.failure("import", "trust", file, "--columns", "user,trusts")


def test_quotes_can_be_plain_text(braid):
    braid.load("items", 'id\ttitle\n1\t"Big" Al\n', "--no-quotes")
    assert braid.stored("items")[0]["title"] == '"Big" Al'


def test_standard_input_may_be_gzipped(braid, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    braid.text("import", "events", "-")
    assert braid.stored("events") == EXPECTED


def test_parquet_keeps_its_types(braid, tmp_path):
    duckdb.sql(
        "SELECT 7 AS userId, 12::DECIMAL(38, 0) AS item, 4.1::FLOAT AS rating, "
        "2.5::DECIMAL(4, 1) AS weight, TIMESTAMPTZ '2024-01-25 10:30:00+01' AS time"
    ).write_parquet(str(tmp_path / "events"))
    path = (tmp_path / "events").rename(tmp_path / "[a]*.parquet")
    braid.text("import", "events", path)

    event = {"user": "7", "item": "12", "type": "rating", "rating": 4.1, "weight": 2.5}
    assert braid.stored("events") == [event | {"timestamp": "2024-01-25T09:30:00Z"}]


def test_parquet_lists_stay_lists(braid, tmp_path):
    duckdb.sql(
        "SELECT 'a' AS id, ['One.', 'Two.'] AS description, "
        "[DATE '2024-01-25', DATE '2024-02-03'] AS shows, "
        "[TIMESTAMPTZ '2024-01-25 10:30:00+01'] AS starts, [0.1, 2]::FLOAT[2] AS vector"
    ).write_parquet(str(tmp_path / "items"))
    braid.text("import", "items", tmp_path / "items")

    [item] = braid.stored("items")
    assert item["text"] == "One.\n\nTwo."
    assert item["vector"] == [0.1, 2]
    assert item["attributes"] == {
        "shows": ["2024-01-25", "2024-02-03"],
        "starts": ["2024-01-25 09:30:00"],
    }


@pytest.mark.parametrize(
    ("kind", "name", "columns"),
    [
        ("events", "filmtrust-ratings.txt", "user,item,rating"),
        ("trust", "filmtrust-trust.txt", "user,trusts,-"),
        ("events", "lastfm-user_artists.dat", None),
        ("items", "movielens-movies.csv", None),
        ("events", "movielens-ratings.csv", None),
        ("items", "movietweetings-movies.dat", "id,title,tags"),
        ("events", "movietweetings-ratings.dat", "user,item,rating,timestamp"),
    ],
)
def test_public_files_import_as_published(braid, public_data, kind, name, columns):
    path = public_data / "as-published" / name
    tally = braid.json("import", kind, path, *(["--columns", columns] if columns else []))
    rows = len(path.read_bytes().splitlines()) - (columns is None)
    assert tally["added"] + tally["combined"] + tally["present"] == rows
