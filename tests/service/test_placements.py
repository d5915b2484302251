"""Placements, their lists and their statistics, over HTTP."""

import json

import pytest

from tests.command_line import CommandLine
from tests.servers import eventually, serve
from tests.service.planted import subject

HALVES = {"a": {"share": 0.5}, "b": {"share": 0.5, "kind": "trending"}}


def put(server, name, **body):
    server.client.put(f"/admin/placements/{name}", json=body).raise_for_status()


def get_anew(server, path, **options):
    """Return an answer over a new connection, which any of the workers may take."""
    return server.client.get(path, params=options, headers={"Connection": "close"}).json()


def test_a_request_adds_to_a_placements_lists_and_replaces_its_single_values(server):
    put(server, "stars", n=3, tag=["stars"], pin=["stars-5:1"], exclude=["stars-0"])
    listed = server.get("/recommend/nobody", placement="stars")
    assert (listed["placement"], listed["variant"], len(listed["items"])) == ("stars", None, 3)
    assert listed["items"][0]["id"] == "stars-5"

    options = {"placement": "stars", "n": 50, "exclude": ["stars-1"]}
    expected = {f"stars-{number}" for number in range(2, 12)}
    answers = [
        server.get("/recommend/nobody", **options),
        server.post("/recommend", options),
        server.get("/trending", **options),
        server.get("/similar/bread-0", **options),
        server.get("/together", item="bread-0", **options),
        server.post("/page", {"rows": [options]})["rows"][0],
    ]
    for answer in answers:
        assert {item["id"] for item in answer["items"]} >= expected
        assert {item["id"] for item in answer["items"]}.isdisjoint(
            {"stars-0", "stars-1", "bread-1"}
        )
    assert len({answer["id"] for answer in answers}) == len(answers)
    assert len(server.post("/recommend", options | {"candidates": ["stars-3"]})["items"]) == 1


def test_a_placements_kind_and_item_hold_on_any_route(server):
    put(server, "boats", kind="similar", item="boats-1", n=3)
    assert set(map(subject, server.ids("/recommend/bread-fan-1", placement="boats"))) == {"boats"}
    assert set(map(subject, server.ids("/together", item="stars-1", placement="boats"))) == {
        "stars"
    }


def test_a_placement_reads_back_as_given_and_is_gone_once_deleted(server):
    body = {"max_age": "48h", "where": ["price<20"], "variants": HALVES}
    put(server, "brief", **body)
    stored = server.get("/admin/placements/brief")
    assert stored == {"name": "brief", **body}
    assert stored in server.get("/admin/placements")["placements"]
    put(server, "brief", **{key: stored[key] for key in body})

    assert server.delete("/admin/placements/brief") == {"deleted": 1}
    assert get_anew(server, "/trending", placement="brief")["detail"].startswith("placement:")
    assert server.client.delete("/admin/placements/brief").status_code == 404
    page = server.client.post("/page", json={"rows": [{}, {"placement": "brief"}]})
    assert (page.status_code, page.json()["detail"][:17]) == (404, "rows.1.placement:")


@pytest.mark.parametrize(
    ("name", "body", "field"),
    [
        ("a b", {}, "name"),
        ("bad", {"name": "other"}, "name"),
        ("bad", {"cap": ["brand"]}, "cap.0"),
        ("bad", {"user": "ann"}, "user"),
        ("bad", {"placement": "other"}, "placement"),
        ("bad", {"model": "unheard-of"}, "model"),
        ("bad", {"seen_type": ["unheard-of"]}, "seen_type"),
        ("bad", {"variants": {"a": {"share": 0.5}, "b": {"share": 0.7}}}, "variants"),
        ("bad", {"variants": {"a": {"share": 1, "kind": "best"}}}, "variants.a.kind"),
        ("bad", {"variants": {"a": {}}}, "variants.a.share"),
        ("bad", {"variants": {str(n): {"share": 0.05} for n in range(20)}}, "variants"),
        ("bad", {"exclude": ["x" * 1_000] * 100}, "body"),
    ],
)
def test_a_bad_placement_is_refused_by_its_field(server, name, body, field):
    response = server.client.put(f"/admin/placements/{name}", json=body)
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"{field}: ")


def test_statistics_hold_every_list_of_every_worker_and_the_events_that_carry_its_id(site):
    put(site, "counted", variants=HALVES)
    lists = [get_anew(site, f"/recommend/counted-{n % 10}", placement="counted") for n in range(30)]
    assert len({(one["user"], one["variant"]) for one in lists}) == 10

    first = lists[0]
    event = {"user": first["user"], "item": "boats-0", "recommendation": first["id"]}
    site.post("/events", [event, event | {"type": "purchase", "value": 12.5}])

    rows = {row["variant"]: row for row in site.get("/admin/stats", placement="counted")["stats"]}
    for variant, row in rows.items():
        served = sum(one["variant"] == variant for one in lists)
        earned = [1, 1, 12.5] if variant == first["variant"] else [0, 0, 0]
        assert (row["lists"], row["users"]) == (served, served / 3)
        assert [row["clicks"], row["purchases"], row["value"]] == earned
    assert rows["b"]["lift"]["verdict"] == "It is too early to tell b from a."


def test_a_guest_who_signs_in_at_once_keeps_their_variant_on_every_worker(server):
    put(server, "steady", variants=HALVES)

    def variant(user):
        return get_anew(server, f"/recommend/{user}", placement="steady")["variant"]

    for number in range(6):
        before = variant(f"steady-guest-{number}")
        server.post(f"/users/steady-customer-{number}/merge", {"from": f"steady-guest-{number}"})
        assert {variant(f"steady-customer-{number}") for _ in range(3)} == {before}


def test_a_replica_follows_an_imported_file_and_saves_its_counts_as_it_stops(server, tmp_path):
    braid = CommandLine(server.database_url, tmp_path)
    put(server, "exported", n=1, boost_tag=["stars:2"])
    braid.text("placements", "export", tmp_path / "placements.json")
    placements = json.loads((tmp_path / "placements.json").read_text())
    assert placements["exported"] == {"n": 1, "boost_tag": ["stars:2"]}

    with serve(server.database_url, "--no-trainer") as replica:
        placements["imported"] = {"variants": HALVES}
        (tmp_path / "placements.json").write_text(json.dumps(placements))
        assert "changed: 1;" in braid.text("placements", "import", tmp_path / "placements.json")

        def variants(at):
            answers = [get_anew(at, f"/recommend/{n}", placement="imported") for n in range(8)]
            return [answer.get("variant") for answer in answers]

        eventually(lambda: replica.client.get("/admin/placements/imported").is_success)
        eventually(lambda: server.client.get("/admin/placements/imported").is_success)
        server.post("/events", {"user": "every-worker-has-caught-up", "item": "boats-0"})
        assert variants(server) == variants(replica)

    rows = server.get("/admin/stats", placement="imported")["stats"]
    assert [sum(row[name] for row in rows) for name in ("lists", "users")] == [16, 8]


def test_a_bad_name_is_refused_in_words(server):
    response = server.client.put("/admin/placements/my row", json={})
    assert response.status_code == 422
    assert response.json()["detail"].startswith("name: a name has 1 to 100 letters, digits or")


def test_a_list_for_a_cart_without_a_known_item_says_so(server):
    [row] = server.post("/page", {"rows": [{"kind": "together"}]})["rows"]
    assert row["items"]
    assert "no known item" in row["warnings"][0]
