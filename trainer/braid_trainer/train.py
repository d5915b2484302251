"""One training: read a cut, fit, report, pass the gate, publish."""

import tempfile
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import Any

from braid.errors import BraidError, UnavailableError
from braid.model import format as snapshot_format
from braid.model.snapshot import Snapshot
from braid.settings import Settings
from braid.store import Claim, Store
from braid_trainer import models
from braid_trainer.evaluation.report import judge
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import Executor, threads
from braid_trainer.memory import releasing
from braid_trainer.models.contract import Progress, Run
from braid_trainer.resume import Resume
from braid_trainer.training_set import TrainingSet

_PAUSES = (1, 2, 4, 8)  # seconds between tries to publish


def executor_for(config: Settings) -> AbstractContextManager[Executor]:
    if not config.ray_address:
        return threads(config.threads)
    if not find_spec("ray"):
        raise BraidError("BRAID_RAY_ADDRESS is set, but Ray is missing: install the `ray` extra")
    from braid_trainer.ray_executor import cluster

    return cluster(config.ray_address)


def train(
    store: Store,
    config: Settings,
    model: str,
    settings: Mapping[str, Any],
    progress: Progress = lambda fraction, stage: None,
    claim: Claim | None = None,
) -> tuple[int, dict[str, Any]]:
    """The new snapshot's id and report. Only a job, which nobody watches, must pass the gate."""
    start, progress = time.perf_counter(), releasing(progress)
    parsed = models.parse_settings(model, settings)
    given = parsed.model_dump(mode="json", exclude_unset=True)
    progress(0, "reading")
    active = store.snapshots.active(model)
    data = TrainingSet.of(store.training_data())
    if not data.content.present.any():
        raise BraidError("there is nothing to train on: import some items or events first")
    resume = Resume.after(active, given, store.poll().last_erasure, len(data.records.events))
    validation = hold_out(data, parsed.seed)
    with executor_for(config) as executor:
        run = Run(executor, validation, progress, resume.memory)
        fitted = models.fit(model, data, parsed, run.part(0.05, 0.9))
        if not all(map(snapshot_format.is_finite, filter(None, [fitted.snapshot, fitted.trial]))):
            raise BraidError("the model is not finite, so it was not published; check its settings")
        progress(0.9, "validating")
        report, objection = judge(data, validation, fitted)

    progress(0.97, "publishing")
    report |= {"given": given, "seconds": round(time.perf_counter() - start, 1)}
    rejection = None
    if objection and claim and not claim.job.force and store.snapshots.active(model):
        rejection = f"the active snapshot stays, since {objection}; retrain with force to override"
    published = _publish(
        store,
        fitted.snapshot,
        model=model,
        change_number=data.records.number,
        report=report,
        resume=resume.next(fitted.memory)._asdict(),
        claim=claim,
        active_at_start=active,
        rejection=rejection,
    )
    return published, report


def _publish(store: Store, snapshot: Snapshot, **details: Any) -> int:
    """A database that is away for a moment should not cost the whole training."""
    pauses = list(_PAUSES)
    with tempfile.TemporaryFile() as file:
        snapshot_format.write(snapshot, file)
        while True:
            file.seek(0)
            try:
                return store.snapshots.publish(file, **details).id
            except UnavailableError:
                if not pauses:
                    raise
                time.sleep(pauses.pop(0))
