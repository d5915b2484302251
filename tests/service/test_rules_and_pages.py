import asyncio
import time

import pytest

from braid_service.protocol.turns import in_turns
from tests.service.planted import subject, text


def ids(answer):
    return [item["id"] for item in answer["items"]]


def test_rules_apply_on_every_list_route(server):
    rules = {"user": "bread-fan-1", "pin": "boats-11:2", "boost_tag": "stars:1000000", "n": 3}
    rules["include_seen"] = True

    for listed in [
        server.ids("/similar/bread-1", **rules),
        server.ids("/together", item=["bread-1", "bread-2", "unknown"], **rules),
        server.ids("/trending", window="5200w", **rules),
    ]:
        assert listed[1] == "boats-11"
        assert subject(listed[0]) == subject(listed[2]) == "stars"


def test_a_page_holds_no_item_twice_and_none_that_the_user_has_seen(server):
    rows = [{"kind": "similar", "item": "bread-1"}, {"n": 5}, {"kind": "trending"}]
    unseen = server.ids("/recommend/bread-fan-1", n=1000)

    page = server.post("/page", {"user": "bread-fan-1", "rows": rows})

    listed = [item for row in page["rows"] for item in ids(row)]
    assert len(set(listed)) == len(listed) == 25
    assert set(listed) <= set(unseen)


def test_a_draft_finds_its_subject_and_its_readers_and_is_not_stored(server):
    draft = {"id": "unpublished", "text": text("boats", "draft"), "tags": ["boats"]}

    similar = server.post("/similar", {"item": draft, "n": 5})
    audience = server.post("/audience", {"item": draft, "n": 5})

    assert {subject(item) for item in ids(similar)} == {"boats"}
    assert {subject(user["id"]) for user in audience["users"]} == {"boats"}
    assert server.client.get("/items/unpublished").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/page", {"rows": []}, "rows"),
        ("/page", {"rows": [{}] * 21}, "rows"),
        ("/page", {"rows": [{}, {"kind": "best"}]}, "rows.1.kind"),
        ("/page", {"rows": [{"cap": ["brand"]}]}, "rows.0.cap.0"),
        ("/page", {"rows": [{"kind": "together", "item": ["a"] * 501}]}, "rows.0.item"),
        ("/similar", {"item": "bread-1"}, "item"),
        ("/audience", {"item": {"titel": "Rye"}}, "item.titel"),
    ],
)
def test_a_bad_page_or_draft_is_refused_by_name(server, path, body, field):
    response = server.client.post(path, json=body)

    assert response.status_code == 422
    assert f'"{field}: ' in response.text


@pytest.mark.parametrize(
    ("later", "is_forgiven"), [("purchase", True), ("like", True), ("view", False)]
)
def test_a_later_purchase_or_like_outweighs_a_return(site, later, is_forgiven):
    user = f"returner-{later}"

    def send(event_type, day):
        event = {"user": user, "item": "bread-3", "type": event_type}
        site.post("/events", event | {"timestamp": f"2023-11-{day}"})

    def lists_it():
        return {
            "bread-3" in site.ids(f"/recommend/{user}", only_seen=True),
            "bread-3" in site.ids(f"/recommend/{user}", include_seen=True, n=1000),
            "bread-3" in site.ids("/trending", user=user, include_seen=True, n=1000),
        }

    send("purchase", 10)
    assert lists_it() == {True}
    send("return", 11)
    assert lists_it() == {False}
    send(later, 12)
    assert lists_it() == {is_forgiven}
    send("return", 13)
    assert lists_it() == {False}
    site.delete(f"/users/{user}")


def test_long_work_takes_turns_with_other_requests():
    order = []

    def steps():
        for _ in range(3):
            order.append("long")
            time.sleep(0.002)
            yield
        return "done"

    async def other_request():
        order.append("other")

    async def both():
        return await asyncio.gather(in_turns(steps()), other_request())

    assert asyncio.run(both())[0] == "done"
    assert order == ["long", "other", "long", "long"]
