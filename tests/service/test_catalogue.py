"""Which items are listed, and reading the catalogue back, over HTTP on both databases."""

import pytest

from braid import times
from tests.servers import eventually


def listed(site, *ids):
    """Return those of the items that a list may hold."""
    return {item["id"] for item in site.post("/recommend", {"candidates": ids})["items"]}


def test_an_item_that_only_events_name_is_listed_once_it_has_a_record(site):
    views = [{"user": f"lost-{n}", "item": "undefined", "type": "view"} for n in range(5)]
    site.post("/events", views)
    assert "undefined" not in site.ids("/recommend/nobody", n=1000)

    site.post("/items", {"id": "undefined"})
    assert "undefined" in site.ids("/recommend/nobody", n=1000)
    site.delete("/items/undefined")


def test_an_item_is_listed_from_when_it_is_published_without_another_write(site):
    soon = times.now() + times.SECOND
    site.post("/items", {"id": "next-year", "published": times.format_time(soon + 365 * times.DAY)})
    site.post("/items", {"id": "soon", "published": times.format_time(soon)})

    assert eventually(lambda: listed(site, "soon", "next-year")) == {"soon"}
    assert times.now() >= soon
    site.delete("/items/soon")


def test_a_malformed_condition_is_refused_and_an_unknown_attribute_gets_a_warning(site):
    refused = site.client.get("/recommend/nobody", params={"where": "price=<20"})
    assert refused.status_code == 422
    assert refused.json()["detail"].startswith("where.0: the operators are")

    answer = site.get("/recommend/nobody", where=["girth<20", "girth>1"])
    assert answer["items"] == []
    assert answer["warnings"] == ["where: no item has the attribute 'girth'"]

    site.post("/items", {"id": "barrel", "attributes": {"girth": 30}})
    assert "warnings" not in site.get("/recommend/nobody", where="girth<20")
    site.delete("/items/barrel")
    assert "warnings" in site.get("/recommend/nobody", where="girth<20")


def test_an_item_says_whether_its_date_was_given_also_when_it_is_posted_again(site):
    site.post("/items", {"id": "undated", "hidden": True})
    site.post("/items", {"id": "dated", "hidden": True, "published": "2020-02-02"})

    for item_id, is_given in [("undated", False), ("dated", True)]:
        record = site.get(f"/items/{item_id}")
        assert record["published_given"] == is_given
        site.post("/items", record)
        assert site.get(f"/items/{item_id}") == record


@pytest.mark.parametrize("kind", ["items", "users"])
def test_items_and_users_page_to_the_end(site, kind):
    page = site.get(f"/{kind}", n=7)
    found = page[kind]
    while page["next"]:
        page = site.get(f"/{kind}", n=7, cursor=page["next"])
        found += page[kind]

    stored_count = site.get("/admin/overview")["counts"][kind]
    assert len({record["id"] for record in found}) == len(found) == page["total"] == stored_count
    assert site.client.get(f"/{kind}", params={"cursor": "other"}).status_code == 422


def test_tags_are_suggested(server):
    assert server.get("/tags", q="BOA")["tags"][0]["tag"] == "boats"
