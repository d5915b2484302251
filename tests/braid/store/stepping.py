"""Getting between the steps of long work, such as a large import or a scrub."""

from contextlib import contextmanager
from itertools import count
from unittest import mock

from braid.store import blocks, import_steps, imports, pacing
from braid.store.transaction import Transaction


class KilledError(Exception):
    pass


def scale_down(monkeypatch):
    """Have every import stored in steps of two records, as if others were writing."""
    monkeypatch.setattr(imports, "MAX_RECORDS_AT_ONCE", 0)
    monkeypatch.setattr(imports, "STALL_SECONDS", 0)
    monkeypatch.setattr(import_steps, "_FOLLOWER_HEAD_START_SECONDS", 0)
    monkeypatch.setattr(Transaction, "was_recently_written", True)
    monkeypatch.setattr(blocks, "EVENTS_PER_BLOCK", 7)
    monkeypatch.setattr(blocks, "RECORDS_PER_BLOCK", 7)
    fix_step_size(monkeypatch, 2)


def fix_step_size(monkeypatch, size):
    monkeypatch.setattr(pacing, "MIN_STEP_SIZE", size)
    monkeypatch.setattr(pacing, "MAX_STEP_SIZE", size)


@contextmanager
def before_steps(store, action):
    """Call `action` before each step that the store takes."""
    begin = store.database.writing_step

    def act_and_begin(*locks):
        action()
        return begin(*locks)

    with mock.patch.object(store.database, "writing_step", act_and_begin):
        yield


def kill_at(store, step=None, when=lambda: False):
    """Raise KilledError before the step with this number, or the first at which `when` holds."""
    steps = count()

    def die():
        if next(steps) == step or when():
            raise KilledError

    return before_steps(store, die)
