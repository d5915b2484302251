import json
import lzma

import pytest

from tests.command_line import CommandLine
from tests.released.record import FOLDER, MODELS, answers

VERSIONS = ["0.1.0"]


@pytest.mark.parametrize("version", VERSIONS)
def test_what_a_release_stored_opens_whole_and_scores_as_it_did(version, tmp_path):
    database, kept = (
        lzma.decompress((FOLDER / f"{version}.{suffix}.xz").read_bytes())
        for suffix in ("db", "json")
    )
    (tmp_path / "braid.db").write_bytes(database)
    braid = CommandLine(f"sqlite:///{tmp_path / 'braid.db'}", tmp_path)
    braid.text("migrate")
    found, expected = answers(braid), json.loads(kept)
    assert found["records"] == expected["records"]
    assert found["snapshots"] == expected["snapshots"]
    for model in MODELS:
        assert found["scores"][model] == pytest.approx(expected["scores"][model], abs=0.01), model
    assert braid.load("events", "user,item,timestamp\nu7,i1,2020-01-01\n")["ignored"] == 1
    assert "snapshot" in braid.text("train", "--set", "factors=8").lower()
