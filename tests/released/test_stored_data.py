import json
import lzma

import pytest
import sqlalchemy as sa

from braid.store import Store
from braid.store.database import Lock
from braid_migrations import VERSION_TABLE, run_migrations
from tests.command_line import CommandLine
from tests.released.record import FOLDER, MODELS, answers

VERSIONS = ["0.1.0", "0.2.0"]


def unpack(version, suffix):
    return lzma.decompress((FOLDER / f"{version}.{suffix}.xz").read_bytes())


def copy_to_postgres(sqlite_url, postgres_url):
    """Store the same rows in PostgreSQL, under the same schema, as that release would have."""
    with (
        Store(sqlite_url) as released,
        Store(postgres_url) as copy,
        released.database.reading() as source,
        copy.database.writing(Lock.SCHEMA) as target,
    ):
        revision = source.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
        run_migrations(target, int(revision))

        schema = sa.MetaData()
        schema.reflect(source)
        for table in schema.tables.values():
            target.execute(table.delete())
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), rows)
        for name in ("jobs", "snapshots"):
            target.exec_driver_sql(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}")


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def released(version, empty_database_url, tmp_path):
    """The command line, on a database as that version left it."""
    file = tmp_path / "braid.db"
    file.write_bytes(unpack(version, "db"))
    if empty_database_url.startswith("postgres"):
        copy_to_postgres(f"sqlite:///{file}", empty_database_url)
    return CommandLine(empty_database_url, tmp_path)


def check_is_whole(braid, version):
    found = answers(braid)
    expected = json.loads(unpack(version, "json"))
    assert {kind: found["records"][kind] for kind in expected["records"]} == expected["records"]
    assert found["placements"] == expected.get("placements", {})
    assert found["statistics"] == expected.get("statistics", {"stats": []})
    assert found["snapshots"]["snapshots"] == [
        {"rejected": False} | snapshot for snapshot in expected["snapshots"]["snapshots"]
    ]
    for model in MODELS:
        assert found["scores"][model] == pytest.approx(expected["scores"][model], abs=0.01), model
    assert braid.load("events", "user,item,timestamp\nu7,i1,2020-01-01\n")["ignored"] == 1


def test_what_a_release_stored_opens_whole_and_scores_as_it_did(released, version):
    released.text("migrate")
    check_is_whole(released, version)
    assert "snapshot" in released.text("train", "--set", "factors=8").lower()


def test_a_backup_from_before_an_upgrade_restores_after_it(released, version, tmp_path):
    backup = tmp_path / "backup"
    released.text("backup", backup)
    saved = backup.read_bytes()
    released.text("migrate")
    released.load("events", "user,item\nafter,the-upgrade\n")

    released.text("restore", backup)
    check_is_whole(released, version)
    assert backup.read_bytes() == saved
