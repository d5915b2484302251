"""The trainer as a real process."""

import os
import re
import signal
import threading
from pathlib import Path

import pytest

from braid.errors import UnavailableError
from braid.store.database import Lock
from braid.store.schema import jobs
from braid_trainer.jobs import loop
from braid_trainer.jobs.runner import Runner
from tests.servers import Command, eventually

ENDLESS = {"factors": 512, "iterations": 2000}


@pytest.fixture
def trainer(filled, sqlite_url):
    with Command(sqlite_url, "trainer", BRAID_THREADS="1") as trainer:
        yield trainer


def once(store, job, status):
    eventually(lambda: store.jobs.get(job.id).status == status)
    return store.jobs.get(job.id)


def job_process(trainer, job):
    return int(eventually(lambda: re.search(rf"job {job.id}: .* process (\d+)", trainer.log()))[1])


def has_ended(process):
    try:
        return "State:\tZ" in Path(f"/proc/{process}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_jobs_are_cancelled_fail_and_succeed_in_turn(filled, trainer):
    endless = filled.jobs.enqueue("wmf", ENDLESS)
    wrong = filled.jobs.enqueue("wmf", {"factors": 0})
    sound = filled.jobs.enqueue("wmf", {"factors": 4, "iterations": 2})
    process = job_process(trainer, endless)
    eventually(lambda: filled.jobs.get(endless.id).progress > 0)
    assert os.getpriority(os.PRIO_PROCESS, process) >= 10
    filled.jobs.cancel(endless.id)

    assert "settings.factors" in once(filled, wrong, "failed").error
    assert has_ended(process)
    done = once(filled, sound, "succeeded")
    assert [(one.id, one.active) for one in filled.snapshots.all()] == [(done.snapshot, True)]
    eventually(lambda: has_ended(job_process(trainer, sound)))


def test_the_trainer_goes_on_when_a_restore_takes_its_job_away(filled, trainer):
    process = job_process(trainer, filled.jobs.enqueue("wmf", ENDLESS))
    with filled.database.writing(Lock.TRAINING) as connection:
        connection.execute(jobs.delete())
    eventually(lambda: "restored" in trainer.log())
    assert has_ended(process)
    assert trainer.process.poll() is None


def test_sigterm_puts_the_job_back(filled, trainer):
    job = filled.jobs.enqueue("wmf", ENDLESS)
    process = job_process(trainer, job)
    trainer.process.terminate()
    assert trainer.wait() == 0
    assert has_ended(process)
    assert (filled.jobs.get(job.id).status, filled.jobs.get(job.id).attempts) == ("queued", 0)


@pytest.mark.parametrize("victim", ["the trainer", "the job's process"])
def test_after_kill_9_nothing_runs_on_and_the_job_can_be_taken_again(filled, trainer, victim):
    job = filled.jobs.enqueue("wmf", ENDLESS)
    process = job_process(trainer, job)
    if victim == "the trainer":
        trainer.kill()
    else:
        os.kill(process, signal.SIGKILL)
        eventually(lambda: "lack of memory" in trainer.log())
    eventually(lambda: has_ended(process))
    assert filled.jobs.claim(patience=0).job.attempts == 2


def test_the_trainer_outlasts_an_outage_and_says_so_once(empty, config, monkeypatch, caplog):
    stop, outages = threading.Event(), [UnavailableError("the database is away")] * 3

    def claim():
        if outages:
            raise outages.pop()
        stop.set()

    monkeypatch.setattr(empty.jobs, "claim", claim)
    loop.work(empty, config, Runner(), stop)
    assert not outages
    assert caplog.text.count("the database is away") == 1
