"""The trainer as a real process."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from braid.errors import UnavailableError
from braid.store.database import Lock
from braid.store.schema import jobs
from braid_trainer.jobs import loop
from tests.servers import Command, eventually

ENDLESS = {"factors": 512, "iterations": 2000}


@pytest.fixture
def trainer(filled, sqlite_url):
    with Command(sqlite_url, "trainer", BRAID_THREADS="1") as trainer:
        yield trainer


def wait_for_status(store, job, status):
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
    valid = filled.jobs.enqueue("wmf", {"factors": 4, "iterations": 2})
    process = job_process(trainer, endless)
    eventually(lambda: filled.jobs.get(endless.id).progress > 0)
    assert os.getpriority(os.PRIO_PROCESS, process) >= 10
    filled.jobs.cancel(endless.id)

    assert "settings.factors" in wait_for_status(filled, wrong, "failed").error
    assert has_ended(process)
    done = wait_for_status(filled, valid, "succeeded")
    assert [(one.id, one.active) for one in filled.snapshots.all()] == [(done.snapshot, True)]
    eventually(lambda: has_ended(job_process(trainer, valid)))


def test_the_trainer_goes_on_when_a_restore_takes_its_job_away(filled, trainer):
    process = job_process(trainer, filled.jobs.enqueue("wmf", ENDLESS))
    with filled.database.writing(Lock.TRAINING) as connection:
        connection.execute(jobs.delete())
    eventually(lambda: "restored" in trainer.log())
    assert has_ended(process)
    assert trainer.process.poll() is None


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_puts_the_job_back(filled, trainer, number):
    job = filled.jobs.enqueue("wmf", ENDLESS)
    process = job_process(trainer, job)
    eventually(lambda: filled.jobs.get(job.id).progress > 0)

    trainer.process.send_signal(number)
    with suppress(ProcessLookupError):
        os.kill(process, number)  # a terminal and systemd signal the whole group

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
    assert filled.jobs.claim(timeout=0).job.attempts == 2


def test_the_trainer_outlasts_an_outage_and_says_so_once(empty, config, monkeypatch, caplog):
    stop = threading.Event()
    outages = [UnavailableError("the database is away")] * 3

    def claim():
        if outages:
            raise outages.pop()
        stop.set()

    monkeypatch.setattr(empty.jobs, "claim", claim)
    loop.run_until(stop, empty, config)
    assert not outages
    assert caplog.text.count("the database is away") == 1


def test_a_job_imports_nothing_from_the_working_directory(filled, sqlite_url, tmp_path):
    (tmp_path / "numba.py").write_text("raise SystemError")
    job = filled.jobs.enqueue("wmf", {"factors": 2, "iterations": 1})
    command = [Path(sys.executable).with_name("braid"), "trainer"]
    environment = os.environ | {"BRAID_DATABASE_URL": sqlite_url, "BRAID_RETRAIN_EVERY": "off"}

    with subprocess.Popen(command, cwd=tmp_path, env=environment) as trainer:
        try:
            eventually(lambda: filled.jobs.get(job.id).finished)
        finally:
            trainer.terminate()

    assert filled.jobs.get(job.id).status == "succeeded"
