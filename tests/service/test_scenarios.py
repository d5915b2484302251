"""Several kinds of site, as their owners would run them. All the data is simulated."""

import time
from itertools import product

import pytest

from tests.command_line import CommandLine
from tests.servers import eventually, serve
from tests.service import planted
from tests.service.planted import ITEMS, WORDS, subject, text


@pytest.fixture
def site(sqlite_url):
    with serve(sqlite_url, "--no-trainer") as server:
        yield server


def train(site):
    planted.publish(site.database_url)
    site.get("/admin/snapshots")


def catalogue(*discontinued):
    rows = [
        f"{item['id']},{item['text']},{item['tags'][0]},{10 + n % 12},5\n"
        for n, item in enumerate(planted.items())
        if item["id"] not in discontinued
    ]
    return "id,text,tags,price,stock\n" + "".join(rows)


def test_a_shop_lists_what_is_in_stock_and_not_yet_bought(site, tmp_path):
    braid = CommandLine(site.database_url, tmp_path)
    braid.load("items", catalogue())
    site.post("/events", [event | {"type": "purchase"} for event in planted.events()])
    train(site)

    def recommended(**options):
        defaults = {"n": 100, "seen_type": "purchase", "seen_within": "30d"}
        return site.ids("/recommend/customer", **defaults | options)

    def send_event(type, item):
        site.post("/events", {"user": "customer", "item": item, "type": type})

    send_event("purchase", "bread-0")
    assert "bread-0" not in recommended()
    assert {subject(id) for id in recommended(n=5)} == {"bread"}

    assert "bread-1" in recommended()
    braid.load("items", catalogue("bread-1"), "--hide-missing")
    eventually(lambda: "bread-1" not in recommended())
    assert "bread-1" not in site.ids("/similar/bread-2", n=100)

    site.post("/items", {"id": "bread-2", "attributes": {"stock": 0}})
    assert site.get("/items/bread-2")["attributes"] == {"price": 12, "stock": 0}
    assert recommended(where=["price<14", "stock!=0"], tag="bread") == ["bread-3"]

    shown = site.ids("/recommend/customer")
    for item in shown:
        send_event("impression", item)
    assert site.ids("/recommend/customer") == shown

    send_event("view", "bread-4")
    assert "bread-4" in recommended(n=11)
    send_event("return", "bread-4")
    assert "bread-4" not in recommended() + recommended(include_seen=True)


def test_a_news_site_lists_an_article_from_its_posting_until_it_expires(site):
    site.post("/items", [item | {"published": "2023-11-01"} for item in planted.items()])
    read = [event for event in planted.events() if event.pop("rating") > 1]
    site.post("/events", [event | {"type": "read"} for event in read])
    train(site)

    def front_page(reader):
        return site.ids(f"/recommend/{reader}", n=8)

    site.post("/items", {"id": "comet", "title": "A comet is coming", "text": text("stars")})
    assert all("comet" in front_page(f"stars-fan-{n}") for n in planted.READERS)
    assert sum("comet" in site.ids(f"/recommend/boats-fan-{n}", n=5) for n in planted.READERS) == 0
    assert {subject(user["id"]) for user in site.get("/audience/comet")["users"]} == {"stars"}
    assert site.ids("/recommend/anyone", max_age="48h") == ["comet"]

    site.post("/items", {"id": "comet", "expires": time.time() + 1})
    eventually(lambda: "comet" not in front_page("stars-fan-0"))
    assert site.ids("/recommend/anyone", max_age="48h") == []
    assert "comet" not in site.ids("/similar/stars-1", n=100)


def test_a_library_without_feedback_lists_by_text_and_citations(site):
    papers = [
        {
            "id": f"{field}-{n}",
            "text": text(field, n),
            "links": [f"{field}-{(n + 1) % len(ITEMS)}", f"{field}-classic-{n % 2}"],
        }
        for field, n in product(WORDS, ITEMS)
    ]
    site.post("/items", papers)
    train(site)

    for paper in papers:
        similar = site.ids(f"/similar/{paper['id']}", n=100)
        assert {subject(id) for id in similar[:5]} == {subject(paper["id"])}
        assert set(similar) == {other["id"] for other in papers if other is not paper}

    site.post("/items", {"id": "no-abstract", "links": ["boats-classic-0", "boats-3"]})
    assert {subject(id) for id in site.ids("/similar/no-abstract", n=3)} == {"boats"}

    site.post("/events", {"user": "student", "item": "stars-1", "type": "save"})
    listed = site.ids("/recommend/student", n=100)
    assert {subject(id) for id in listed[:5]} == {"stars"}
    assert not [id for id in listed + site.ids("/recommend/anyone", n=100) if "classic" in id]


def test_a_gallery_lists_by_the_vectors_of_pictures_and_by_what_members_declare(site):
    def vector(topic, n):
        return [3.0 * (topic == other) for other in WORDS] + [n / 10]

    pictures = [
        {"id": f"{topic}-{n}", "vector": vector(topic, n)} for topic in WORDS for n in ITEMS
    ]
    likes = [event for event in planted.events() if event["rating"] > 1]
    members = {event["user"] for event in likes}
    site.post("/items", pictures)
    site.post("/events", likes)
    site.post("/users", [{"id": id, "attributes": {"club": subject(id)}} for id in members])
    train(site)

    for topic in ("stars", "boats"):
        site.post("/items", {"id": "upload", "vector": vector(topic, 5)})
        assert {subject(id) for id in site.ids("/similar/upload", n=5)} == {topic}
        site.post("/users", {"id": "newcomer", "attributes": {"club": topic}})
        assert {subject(id) for id in site.ids("/recommend/newcomer", n=3)} == {topic}

    site.delete("/users/newcomer")
    assert site.get("/recommend/newcomer")["strategy"] == "popular"
