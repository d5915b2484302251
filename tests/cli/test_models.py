"""Training, comparing and listing from the command line, beside a running server."""

import csv
import json
from datetime import UTC, datetime

import duckdb
import pytest

from braid_cli.demo.simulation import simulate
from tests.command_line import CommandLine
from tests.servers import eventually, serve

QUICK = ("--model", "wmf", "--set", "factors=8", "--set", "iterations=3")
USERS = ["reader-7", "reader-8", "a stranger"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    braid = CommandLine(f"sqlite:///{folder}/braid.db", folder)
    data = simulate(datetime(2024, 6, 1, tzinfo=UTC))
    with serve(braid.database_url, "--no-trainer") as server:
        braid.load("items", data.items)
        braid.load("events", data.events)
        snapshot = braid.json("train", "--set", "factors=8")["snapshot"]
        eventually(lambda: server.client.get("/recommend/reader-7").json()["snapshot"] == snapshot)
        yield braid, server


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n": 4, "where": "price<25", "seen_type": "rating", "diversity": 0.5},
        {"n": 3, "explain": True, "details": True, "include_seen": True},
    ],
)
def test_exported_lists_equal_those_over_http(site, options):
    braid, server = site
    arguments = ["--users", braid.file("\n".join(USERS))]
    for name, value in options.items():
        arguments += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    exported = braid.text("export", "recommendations", "-", *arguments).splitlines()
    served = [server.listed(f"/recommend/{user}", **options) for user in USERS]
    ignored = dict.fromkeys(["next", "placement", "variant"])
    assert [json.loads(line) | ignored for line in exported] == [
        answer | ignored for answer in served
    ]
    assert [answer["strategy"] for answer in served] == ["personal", "personal", "popular"]


def test_a_table_has_a_row_for_each_listed_item(site):
    braid, server = site
    users = braid.file("Email;User ID\nx;reader-7\n")
    served = server.client.get("/recommend/reader-7?n=3").json()["items"]
    expected = [
        ("reader-7", rank, item["id"], item["score"]) for rank, item in enumerate(served, 1)
    ]
    for suffix in ("csv", "parquet"):
        path = braid.folder / f"lists.{suffix}"
        braid.text(
            "export", "recommendations", path, "--users", users, "-n", 3, "--explain", "--details"
        )
        assert (
            duckdb.sql(f"SELECT \"user\", rank, item, score FROM '{path}'").fetchall() == expected
        )


def test_every_user_gets_a_list_by_default(site):
    braid, _ = site
    printed = braid.text("export", "recommendations", "-", "-n", 1, "--format", "csv")
    listed = {row["user"] for row in csv.DictReader(printed.splitlines())}
    assert listed == {event["user"] for event in braid.stored("events")}


def test_training_prints_a_report_and_can_be_rolled_back(site):
    braid, _ = site
    first = braid.json("train", *QUICK)
    assert first["report"]["settings"]["factors"] == 8
    printed = braid.text("train", *QUICK)
    assert f"{first['report']['validation']['baseline']['ndcg@20']:.4f}" in printed
    assert "will not replace" in braid.text("snapshots", "activate", first["snapshot"])
    listed = [
        snapshot for snapshot in braid.json("snapshots")["snapshots"] if snapshot["model"] == "wmf"
    ]
    assert [snapshot["id"] for snapshot in listed if snapshot["active"]] == [first["snapshot"]]
    assert "held" in braid.text("snapshots")


def test_a_wrong_model_or_setting_is_named(site):
    braid, _ = site
    assert "wmf" in braid.failure("train", "--model", "magic")
    assert "factor_count" in braid.failure("train", "--set", "factor_count=8")


def test_evaluation_prints_a_table_and_publishes_nothing(site):
    braid, _ = site
    before = braid.json("snapshots")
    lines = braid.text("evaluate", "--model", "wmf", "--split", "time").splitlines()
    assert "nDCG@20" in lines[1]
    assert [line.split()[0] for line in lines[3:7]] == ["wmf", "popularity", "trending", "biases"]
    assert braid.json("snapshots") == before
