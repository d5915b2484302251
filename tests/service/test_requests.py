"""How requests are read, and how they are refused."""

from urllib.parse import quote

import pytest

IDS = ["a/b/", "007", "NA", "a b+c&d=e%2F?#", "書/📚", "line\n", "x/merge", "\ufffd"]


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


@pytest.mark.parametrize("id", IDS)
def test_an_id_is_kept_exactly_in_paths_queries_and_bodies(site, id):
    path = quote(id, safe="")
    site.post("/events", {"user": id, "item": id})
    assert site.get(f"/items/{path}")["id"] == id
    assert site.get(f"/users/{path}")["events"][0]["item"] == id
    assert site.get(f"/recommend/{path}")["user"] == id
    assert site.get(f"/similar/{path}")["item"] == id
    assert site.get("/predict", user=id, item=id)["item"] == id
    assert site.delete(f"/users/{path}") == site.delete(f"/items/{path}") == {"deleted": 1}


@pytest.mark.parametrize(
    ("address", "status", "field"),
    [
        ("/recommend/u?limit=3", 422, "limit"),
        ("/recommend/u?n=0", 422, "n"),
        ("/recommend/u?n=1001", 422, "n"),
        ("/recommend/u?n=1&n=2", 422, "n"),
        ("/recommend/u?where=price", 422, "where"),
        ("/recommend/u?diversity=nan", 422, "diversity"),
        ("/recommend/u?cursor=nonsense", 422, "cursor"),
        ("/recommend/u?model=rctr", 404, "model"),
        ("/recommend/%00", 422, "user"),
        ("/recommend/%ff", 422, "address"),
        ("/predict?user=%ff&item=bread-1", 422, "address"),
        ("/predict?user=&item=bread-1", 422, "user"),
        ("/predict?user=u", 422, "item"),
        ("/predict?user=u&item=nothing", 404, "item"),
        ("/similar/bread-1?window=7d", 422, "window"),
        ("/items/bread-1?full=true", 422, "full"),
        ("/admin/jobs/first", 422, "id"),
        ("/nowhere", 404, "path"),
    ],
)
def test_a_bad_address_is_refused_by_field(server, address, status, field):
    assert refusal(server.client.get(address), status).startswith(field)


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/events", b"", "body: not valid JSON"),
        ("/events", b'{"user": "\\ud800", "item": "i"}', "body: not valid JSON"),
        ("/events", b'{"user": "u", "item": "i", "rating": NaN}', "rating"),
        ("/events", b'[{"user": "u", "item": "i"}, {"user": "u"}]', "records.1.item"),
        ("/events", b'{"user": "u", "item": "i", "type": "wish"}', "event-types"),
        ("/events?dry_run=true", b'{"user": "u", "item": "i"}', "dry_run"),
        ("/items", b'{"id": "i", "colour": "red"}', "colour"),
        ("/items", b"[" * 100, "nested"),
        ("/predict", b'{"pairs": [' + b'{"user":1,"item":1},' * 10_000 + b"{}]}", "pairs"),
        ("/admin/retrain", b'{"model": "magic"}', "model"),
        ("/admin/retrain", b'{"settings": {"factors": -1}}', "settings.factors"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_by_field(server, path, body, words):
    assert words in refusal(server.client.post(path, content=body), 422)


def test_a_wrong_method_is_told_all_the_right_ones(server):
    response = server.client.put("/items/bread-1")
    refusal(response, 405)
    assert response.headers["allow"] == "GET, DELETE"


def test_metrics_count_all_workers_under_labels_that_requests_cannot_choose(server):
    series = 'braid_request_seconds_count{method="GET",route="/audience/{item}",status="404"}'
    before = server.metric(series) or 0
    for n in range(20):
        server.client.get(f"/audience/odd-{n}", headers={"Connection": "close"})
        server.client.get(f"/odd-{n}")
    assert server.metric(series) == before + 20
    assert "odd-" not in server.client.get("/metrics").text
