import os

import pytest

from braid.errors import InvalidError
from braid.settings import Settings


@pytest.fixture
def settings_from(monkeypatch):
    def read(**variables):
        for name in [name for name in os.environ if name.startswith("BRAID_")]:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(f"BRAID_{name}", value)
        return Settings.from_environment()

    return read


def test_an_empty_variable_leaves_the_service_closed(settings_from):
    settings = settings_from(AUTH="", ADMIN_KEY="", API_KEY=" , ")
    assert (settings.auth, settings.admin_key, settings.api_key) == (True, None, ())


def test_variables_are_read_as_documented(settings_from):
    settings = settings_from(AUTH="off", API_KEY="old, new", RETRAIN_EVERY="30m", THREADS="3")
    assert [key.get_secret_value() for key in settings.api_key] == ["old", "new"]
    assert (settings.auth, settings.retrain_every, settings.threads) == (False, 1_800, 3)
    assert settings_from(RETRAIN_EVERY="off").retrain_every is None
    periods = settings_from(KEEP_EVENTS="view:2s, video:start:1m").keep_events
    assert periods == {"view": 2_000_000, "video:start": 60_000_000}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AUTH", "perhaps"),
        ("RETRAIN_EVERY", "60"),
        ("RETRAIN_EVERY", "0s"),
        ("KEEP_EVENTS", "90d"),
        ("KEEP_EVENTS", "view:90"),
        ("KEEP_EVENTS", "view:0d"),
        ("KEEP_EVENTS", "view:90d,view:1d"),
        ("THREADS", "0"),
        ("ROOT_PATH", "braid"),
        ("ROOT_PATH", "//elsewhere.example"),
        ("ROOT_PATH", '/"><b>'),
    ],
)
def test_a_bad_variable_is_named(settings_from, name, value):
    with pytest.raises(InvalidError, match=f"^BRAID_{name}: "):
        settings_from(**{name: value})


def test_printed_settings_hold_no_secret(settings_from):
    url = "postgresql://braid:hunter2@db/braid"
    assert "hunter2" not in repr(
        settings_from(DATABASE_URL=url, ADMIN_KEY="hunter2", API_KEY="hunter2")
    )
