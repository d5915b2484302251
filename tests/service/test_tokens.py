"""What a token opens, and what it does not."""

import re
import time

import jwt
import pytest

from tests.servers import eventually, serve
from tests.service.conftest import ORIGIN
from tests.service.planted import text

ME = "bread-fan-2"
OTHER = "stars-fan-2"
OPEN_TO_TOKENS = {
    ("GET", "/recommend/{user}"): lambda user: (f"/recommend/{user}", None),
    ("POST", "/recommend"): lambda user: ("/recommend", {"user": user}),
    ("GET", "/similar/{item}"): lambda user: (f"/similar/bread-1?user={user}", None),
    ("GET", "/together"): lambda user: (f"/together?item=bread-1&user={user}", None),
    ("GET", "/trending"): lambda user: (f"/trending?user={user}", None),
    ("POST", "/page"): lambda user: ("/page", {"user": user, "rows": [{}]}),
    ("GET", "/predict"): lambda user: (f"/predict?user={user}&item=bread-1", None),
    ("POST", "/predict"): lambda user: (
        "/predict",
        {"pairs": [{"user": who, "item": "bread-1"} for who in (ME, user)]},
    ),
    ("POST", "/events"): lambda user: (
        "/events",
        [{"user": who, "item": "bread-1", "type": "impression"} for who in (ME, user)],
    ),
}


def call(server, credential, method, path, body=None):
    headers = {"Authorization": f"Bearer {credential}"}
    return server.client.request(method, path, json=body, headers=headers)


def token_for(server, user=None, issuer="the-new-api-key", **fields):
    return call(server, issuer, "POST", "/tokens", {"user": user, **fields}).json()["token"]


def refusal(response):
    """Return the status, and the field that the error names."""
    return response.status_code, response.json().get("detail", "").partition(":")[0]


def test_every_route_answers_each_kind_of_caller_as_it_should(server):
    own = token_for(server, ME)
    nobodys = token_for(server)
    forged = jwt.encode({"sub": ME, "exp": time.time() + 60}, None, "none")
    paths = server.get("/openapi.json")["paths"]
    routes = {(method.upper(), path) for path in paths for method in paths[path]}
    assert routes > OPEN_TO_TOKENS.keys()

    for method, pattern in sorted(routes):
        if request_for := OPEN_TO_TOKENS.get((method, pattern)):
            assert call(server, own, method, *request_for(ME)).status_code == 200, pattern
            assert refusal(call(server, own, method, *request_for(OTHER))) == (403, "user")
            assert refusal(call(server, nobodys, method, *request_for(ME))) == (403, "user")
            assert call(server, forged, method, *request_for(ME)).status_code == 401
            continue

        # The unknown option makes a route refuse whomever it admits, before it does anything.
        path = re.sub(r"\{.*?\}", "1", pattern) + "?unknown=1"
        callers = ["", own, nobodys, "the-new-api-key", server.key]
        expected = [401, 403, 403, 403 if path.startswith("/admin/") else 422, 422]
        if path.startswith("/health/"):
            expected = [422] * len(callers)
        statuses = [call(server, caller or "-", method, path).status_code for caller in callers]
        assert statuses == expected, (method, pattern)

    assert call(server, nobodys, "GET", "/similar/bread-1").status_code == 200


def test_a_token_reads_and_filters_by_public_attributes_only(server):
    item = {"id": "priced", "tags": ["priced"], "attributes": {"price": 5, "margin": 0.5}}
    server.post("/items", item)
    body = {"where": ["margin>0.3"], "where_not": ["cost>1"], "details": True}
    server.client.put("/admin/placements/profitable", json=body)
    token = token_for(server)

    listed = call(server, token, "GET", "/trending?placement=profitable&where=price<9").json()
    assert [item["attributes"] for item in listed["items"]] == [{"price": 5}]
    assert "warnings" not in listed

    rules = {"where": "margin>0", "where_not": "margin>0", "boost": "margin>0:2", "cap": "margin:1"}
    for option, rule in rules.items():
        assert refusal(call(server, token, "GET", f"/trending?{option}={rule}")) == (403, option)
        page = call(server, token, "POST", "/page", {"rows": [{option: [rule]}]})
        assert refusal(page) == (403, f"rows.0.{option}")
    server.delete("/items/priced")


def test_to_a_token_a_hidden_item_is_an_unknown_one(server):
    user = "insider"
    # It is the twin of a listed item, so that it is named as that item's reason.
    twin = {"text": text("bread", 1), "tags": ["bread"], "links": ["bread-1"]}
    secret = {"id": "unreleased", "title": "Unreleased: On bread 1", "hidden": True, **twin}
    token = token_for(server, user)

    def answers(item):
        requests = [
            ("GET", f"/similar/{item}", None),
            ("GET", f"/together?item={item}", None),
            ("GET", f"/predict?user={user}&item={item}", None),
            ("GET", f"/trending?pin={item}:1", None),
            ("POST", "/predict", {"pairs": [{"user": user, "item": item}]}),
            ("POST", "/recommend", {"history": [{"item": item}], "explain": True}),
            ("POST", "/recommend", {"candidates": [item], "details": True}),
            ("POST", "/page", {"history": [{"item": item}], "rows": [{}]}),
            ("POST", "/page", {"rows": [{"kind": "similar", "item": item}]}),
            ("POST", "/events", {"user": user, "item": item}),
        ]
        texts = [call(server, token, *request).text.replace(item, "ITEM") for request in requests]
        return [re.sub(r'"id":"[0-9a-f]{32}"', "", answer) for answer in texts]

    server.post("/items", secret)
    assert answers("unreleased") == answers("never-stored")
    assert server.client.get("/items/never-stored").status_code == 404

    server.post("/events", {"user": user, "item": "unreleased", "type": "purchase"})
    path = f"/recommend/{user}?explain=true&pin=bread-1:1"
    assert "Unreleased" in server.client.get(path).text
    assert "nreleased" not in call(server, token, "GET", path).text
    server.delete(f"/users/{user}")
    server.delete("/items/unreleased")


@pytest.mark.parametrize(
    ("field", "value"),
    [("value", 1e9), ("weight", 1e9), ("timestamp", "2090-01-01"), ("id", "7"), ("review", "Buy")],
)
def test_a_token_may_not_set_what_would_sway_others(server, field, value):
    event = {"user": "swayer", "item": "boats-1", field: value}
    response = call(server, token_for(server, "swayer"), "POST", "/events", event)
    assert refusal(response) == (403, field)
    assert server.client.get("/users/swayer").status_code == 404


def test_a_guests_token_neither_reads_nor_writes_the_customer_after_a_merge(server):
    token = token_for(server, "token-guest")
    event = {"user": "token-guest", "item": "boats-1"}
    assert call(server, token, "POST", "/events", event).json() == {"stored": 1}
    server.post("/users/token-customer/merge", {"from": "token-guest"})

    listed = call(server, token, "GET", "/recommend/token-guest?only_seen=true").json()
    assert listed["items"] == []
    assert refusal(call(server, token, "POST", "/events", event)) == (403, "user")
    assert server.get("/users/token-customer")["event_count"] == 1


@pytest.mark.parametrize("ttl", [0, -1, "2d", "soon", True, 1e30, None])
def test_a_bad_ttl_is_refused(server, ttl):
    assert refusal(server.client.post("/tokens", json={"ttl": ttl})) == (422, "ttl")


def test_a_token_expires(server):
    lasting = jwt.decode(token_for(server, ttl="2h"), options={"verify_signature": False})
    assert lasting["exp"] == pytest.approx(time.time() + 7_200, abs=60)

    brief = token_for(server, ttl=1)
    eventually(lambda: "expired" in call(server, brief, "GET", "/trending").text)


def test_a_tokens_requests_are_small(server):
    token = token_for(server, "bulky")
    events = [{"user": "bulky", "item": "boats-1"}] * 101
    assert refusal(call(server, token, "POST", "/events", events)) == (422, "records")
    assert refusal(call(server, token, "POST", "/events", events * 30)) == (413, "body")


def test_a_replica_takes_the_tokens_of_its_own_keys_at_a_limited_rate(server):
    settings = {"BRAID_API_KEY": "the-new-api-key", "BRAID_TOKEN_RATE": "0.1"}
    with serve(server.database_url, "--no-trainer", **settings) as replica:
        rotated = token_for(server, ME, issuer="the-old-api-key")
        assert call(server, rotated, "GET", "/trending").status_code == 200
        assert refusal(call(replica, rotated, "GET", "/trending")) == (401, "Authorization")

        # A new token for the same user brings no new allowance.
        tokens = [token_for(server, ME, ttl=600 + number) for number in range(6)]
        responses = [call(replica, token, "GET", "/trending") for token in tokens]
        assert [responses[0].status_code, responses[-1].status_code] == [200, 429]
        assert 1 <= int(responses[-1].headers["Retry-After"]) <= 11

        # Another user has their own, and long lists use it up sooner.
        other = token_for(server, OTHER)
        page = {"rows": [{"n": 100}]}
        assert call(replica, other, "POST", "/page", page).status_code == 200
        statuses = [call(replica, other, "GET", "/trending").status_code for _ in range(2)]
        assert statuses[-1] == 429


def test_only_a_listed_origin_may_call_and_it_can_read_errors(server):
    asked = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    for origin, granted in [(ORIGIN, ORIGIN), ("https://elsewhere.example", None)]:
        preflight = server.client.options("/page", headers={"Origin": origin, **asked})
        refused = server.client.get("/trending", headers={"Origin": origin, "Authorization": "no"})
        assert refused.status_code == 401
        for response in (preflight, refused):
            assert response.headers.get("Access-Control-Allow-Origin") == granted
