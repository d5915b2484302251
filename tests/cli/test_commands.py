"""What every command promises, and the commands that look after the database."""

import io
import os
import pty
import subprocess
import sys

import pytest

from braid.store import Store
from braid.store.database import Lock
from braid.store.schema import chunks
from tests.command_line import CommandLine


def loaded_modules(braid, *arguments):
    script = "import sys; from braid_cli.main import main; main(); print(*sys.modules)"
    environment = os.environ | {"BRAID_DATABASE_URL": braid.database_url}
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], env=environment)
    return set(output.decode().splitlines()[-1].split())


def test_help_loads_nothing_slow(braid):
    assert not loaded_modules(braid, "--help") & {"numpy", "pydantic", "sqlalchemy", "rich"}


def test_import_loads_no_compiler(braid):
    modules = loaded_modules(braid, "import", "events", braid.file("user,item\nu,i\n"))
    assert not modules & {"numba", "scipy", "duckdb", "fastapi"}
    assert len(braid.stored("events")) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("import", "Missing argument"),
        ("import events /no/such.csv", "/no/such.csv: No such file"),
        ("import items - --type view", "only for events"),
        ("import events - --hide-missing", "only for items"),
        ("train --set factors", "KEY=VALUE"),
        ("event-types wish=much", "wish"),
        ("snapshots activate 99", "99"),
        ("export recommendations - --where price", "price<20"),
        ("export recommendations - --cap brand", "brand:2"),
        ("export recommendations - --boost-tag sale", "sale:2"),
        ("serve --port 70000", "--port"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(braid, arguments, cause):
    assert cause in braid.failure(*arguments.split())


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@/db?host={}", "mystery://me:hunter2@x/db"]
)
def test_a_failure_never_shows_the_password(url, tmp_path):
    assert "hunter2" not in CommandLine(url.format(tmp_path), tmp_path).failure("snapshots")


def test_any_command_sets_up_an_empty_database(empty_database_url, tmp_path):
    braid = CommandLine(empty_database_url, tmp_path)
    assert braid.json("event-types")["impression"] == 0
    assert "up to date" in braid.text("migrate")


def test_each_key_is_new(braid):
    assert braid.text("key").strip() != braid.json("key")["key"]


def test_users_text_is_neither_markup_nor_an_escape(braid):
    name = "[bold]:smile:\x1b[2J"
    assert "[bold]:smile:\\x1b[2J" in braid.text("event-types", f"{name}=1")
    assert "\x1b" not in braid.text("import", "items", braid.file(f"id,{name}\na,b\n"))
    assert "\x1b" not in braid.failure("import", "items", braid.folder / name)


def test_progress_shows_only_on_a_terminal(braid):
    file = braid.file("user,item\nu,i\n")
    assert braid.run("import", "events", file).err == ""
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-m", "braid_cli", "import", "events", file],
        env=os.environ | {"BRAID_DATABASE_URL": braid.database_url, "TERM": "xterm"},
        stderr=terminal,
        check=True,
    )
    assert b"Storing" in os.read(screen, 65_536)
    os.close(screen)
    os.close(terminal)


def test_a_corrupt_snapshot_is_not_activated(braid):
    with Store(braid.database_url) as store:
        older, newer = (
            store.snapshots.publish(io.BytesIO(content), model="m", change_number=0, report={})
            for content in (b"older", b"newer")
        )
        with store.database.writing(Lock.TRAINING) as connection:
            connection.execute(chunks.update().filter_by(snapshot=older.id).values(content=b"rot"))
        assert "corrupt" in braid.failure("snapshots", "activate", older.id)
        assert store.snapshots.active("m").id == newer.id


def test_a_rejected_snapshot_is_listed_as_such(braid):
    with Store(braid.database_url) as store:
        content = io.BytesIO(b"poor")
        store.snapshots.publish(content, model="m", change_number=0, report={}, rejection="poor")

    assert "rejected" in braid.text("snapshots")
    assert [snapshot["rejected"] for snapshot in braid.json("snapshots")["snapshots"]] == [True]
