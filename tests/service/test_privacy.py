"""An erased user is gone, and nothing brings them back."""

import pytest

from braid.store import Store
from tests.command_line import CommandLine
from tests.service.planted import publish

USER = "someone-private"
WORD = "zzyzx"


def test_an_erased_user_is_in_no_answer_export_or_file_after_rollback_and_reimport(site, tmp_path):
    braid = CommandLine(site.database_url, tmp_path)
    events = [
        {"user": USER, "item": f"stars-{n}", "rating": 5, "review": f"{WORD} comet", "timestamp": n}
        for n in range(6)
    ]
    site.post("/events", events)
    site.post("/trust", [{"user": USER, "trusts": "stars-fan-1"}])
    site.post("/trust", [{"user": "stars-fan-2", "trusts": USER}])
    knew_them = publish(site.database_url)
    assert site.get(f"/recommend/{USER}")["strategy"] == "personal"

    site.delete(f"/users/{USER}")
    latest = publish(site.database_url)
    site.post(f"/admin/snapshots/{knew_them}/activate")
    assert braid.load("events", events)["ignored"] == len(events)

    assert site.client.get(f"/users/{USER}").status_code == 404
    assert site.get(f"/recommend/{USER}")["strategy"] == "popular"
    theirs, anyone_s = (site.get("/predict", user=user, item="stars-9") for user in (USER, "x"))
    assert theirs == pytest.approx(anyone_s | {"user": USER})

    braid.text("backup", tmp_path / "backup")
    with Store(site.database_url, tmp_path) as store:
        remains = [store.snapshots.download(one).read_bytes() for one in store.snapshots.all()]
    remains += [(tmp_path / "backup").read_bytes(), site.log().encode()]
    remains += [site.client.get(path).content for path in ("/audience/stars-9?n=1000", "/users")]
    remains += [braid.text("export", kind, "-").encode() for kind in ("events", "trust")]
    assert [one[:80] for one in remains if USER.encode() in one or WORD.encode() in one] == []
    site.post(f"/admin/snapshots/{latest}/activate")
