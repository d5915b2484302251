"""Users and events' details over HTTP, and the trainer's purge of old events."""

from tests.servers import eventually, serve


def test_a_user_is_stored_read_back_and_erased(site):
    assert site.post("/users", {"id": "profiled", "attributes": {"plan": "paid"}}) == {"stored": 1}
    details = {"id": "order-1", "value": 19.5, "recommendation": {"not": "a list's id"}}
    site.post("/events", {"user": "profiled", "item": "ordered"} | details)

    user = site.get("/users/profiled")
    [event] = user["events"]
    assert user["attributes"] == {"plan": "paid"}
    assert {name: event[name] for name in details} == details | {"recommendation": None}

    assert site.delete("/users/profiled") == {"deleted": 1}
    assert site.delete("/users/profiled") == {"deleted": 0}


def test_a_user_s_events_can_be_read_in_pages(site):
    site.post(
        "/events", [{"user": "paged", "item": f"bread-{n}", "timestamp": n} for n in range(5)]
    )
    pages = [site.get("/users/paged", n=3, offset=offset)["events"] for offset in (0, 3)]
    assert [event["item"][-1] for page in pages for event in page] == list("43210")
    site.delete("/users/paged")


def test_the_trainer_purges_old_events_and_their_users_leave_memory(sqlite_url):
    with serve(sqlite_url, "--workers", "1", BRAID_KEEP_EVENTS="view:2s,wiew:1d") as server:
        server.post(
            "/events", [{"user": type, "item": "a", "type": type} for type in ("view", "like")]
        )
        eventually(lambda: server.get("/users")["users"] == [{"id": "like"}])
        assert "'wiew', which is not declared" in server.log()
