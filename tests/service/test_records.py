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


def test_the_trainer_purges_old_events_and_their_users_leave_memory(sqlite_url):
    with serve(sqlite_url, "--workers", "1", BRAID_KEEP_EVENTS="view:2s,wiew:1d") as server:
        server.post(
            "/events", [{"user": type, "item": "a", "type": type} for type in ("view", "like")]
        )
        eventually(lambda: server.get("/users")["users"] == [{"id": "like"}])
        assert "'wiew', which is not declared" in server.log()
