"""One training: read the records, fit a model, judge it, and publish its snapshot."""

import tempfile
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import Any, NamedTuple

from braid.errors import BraidError, UnavailableError
from braid.model import format as snapshot_format
from braid.model.snapshot import Snapshot
from braid.settings import Settings
from braid.store import Claim, SnapshotInfo, Store
from braid_trainer import models
from braid_trainer.evaluation.newest import hold_out_newest
from braid_trainer.evaluation.report import Rival, judge, judge_trial
from braid_trainer.evaluation.validation import Validation, hold_out
from braid_trainer.executor import Executor, threads
from braid_trainer.memory import releasing
from braid_trainer.models.contract import Fitted, Progress, Run
from braid_trainer.models.settings import ModelSettings
from braid_trainer.resume import Resume
from braid_trainer.training_set import TrainingSet

_PUBLISH_RETRY_SECONDS = (1, 2, 4, 8)
_MAX_UNFITTED_SHARE = 0.01
"""So many of the events may be left to count as live updates, like those after the training."""


class _Predecessor(NamedTuple):
    """What a training takes from the snapshot that was active when it began."""

    rival: Rival | None = None
    start: Snapshot | None = None
    predates_erasure: bool = False
    was_poor: bool = False


def executor_for(config: Settings) -> AbstractContextManager[Executor]:
    """Return the executor that the settings ask for: a Ray cluster's, or else local threads."""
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
    """Train and publish a model, and return its snapshot's id and its report.

    A job passes its `claim`. Only a job, which nobody watches, must pass the quality gate.
    """
    start_time = time.perf_counter()
    progress = releasing(progress)
    parsed = models.parse_settings(model, settings)
    given = parsed.model_dump(mode="json", exclude_unset=True)

    progress(0, "reading")
    active = store.snapshots.active(model)
    data = TrainingSet.of(store.training_data())
    if not data.content.present.any():
        raise BraidError("there is nothing to train on: import some items or events first")
    resume = Resume.after(active, given, data.event_count)
    predecessor = _read_predecessor(store, active, data, parsed.seed) if active else _Predecessor()

    # The newest events are kept from the model, so that the gate can judge that very model.
    rival = predecessor.rival
    earlier_data = rival.newest.train if rival else data
    trial = None

    def on_trial(snapshot: Snapshot, validation: Validation) -> None:
        nonlocal trial
        trial = judge_trial(_checked(snapshot), validation)

    with executor_for(config) as executor:
        start = predecessor.start if resume.memory else None
        validation = hold_out(earlier_data, parsed.seed)
        run = Run(executor, validation, progress, resume.memory, start, on_trial)
        fitted = _fit(model, earlier_data, parsed, run.part(0.05, 0.85))

        progress(0.85, "validating")
        report, verdict = judge(data, trial, fitted, rival)

        snapshot = fitted.snapshot
        if earlier_data.event_count < (1 - _MAX_UNFITTED_SHARE) * data.event_count:
            run = Run(executor, hold_out(data, parsed.seed), progress, fitted.memory, snapshot)
            snapshot = _fit(model, data, parsed, run.part(0.9, 0.97)).snapshot

    progress(0.97, "publishing")
    is_poor = bool(verdict.below_baseline)
    if not report["validation"]:
        _stand_in_for_validation(report, active if start else None)
        is_poor = resume.is_poor
    report |= {"given": given, "seconds": round(time.perf_counter() - start_time, 1)}

    rejection = None
    refusals = _refusals_since(store, active, given) if active else 0
    objection = verdict.objection(predecessor.predates_erasure, predecessor.was_poor, refusals)
    if objection and claim and not claim.job.force and store.snapshots.active(model):
        rejection = f"{objection}, so the active snapshot stays; retrain with force to override"

    published = _publish(
        store,
        snapshot,
        model=model,
        change_number=data.stored.number,
        report=report,
        resume=resume.next(fitted.memory, is_poor)._asdict(),
        claim=claim,
        active_at_start=active,
        rejection=rejection,
    )
    return published, report


def _read_predecessor(
    store: Store, active: SnapshotInfo, data: TrainingSet, seed: int
) -> _Predecessor:
    """Call this after `data` was read, so that it knows of every erasure that `data` reflects."""
    predates_erasure = store.poll().last_erasure > active.change_number
    try:
        snapshot = snapshot_format.read(store.snapshots.download(active))
    except UnavailableError:
        raise
    except BraidError:  # Training is the way to replace a snapshot that cannot be read.
        return _Predecessor(predates_erasure=predates_erasure, was_poor=True)

    newest = hold_out_newest(data, store.events_since(active.change_number), seed)
    return _Predecessor(
        rival=Rival(active.id, snapshot, newest) if newest else None,
        start=None if predates_erasure else snapshot,
        predates_erasure=predates_erasure,
        was_poor=active.resume.get("is_poor", False),
    )


def _refusals_since(store: Store, active: SnapshotInfo, given: Mapping[str, Any]) -> int:
    """Return how many retrainings of the active snapshot were refused, if this is another."""
    if active.report["given"] != given:
        return 0
    later = (each for each in store.snapshots.all() if each.id > active.id)
    refused = (each for each in later if each.rejected and each.model == active.model)
    return sum(each.report["given"] == given for each in refused)


def _fit(model: str, data: TrainingSet, settings: ModelSettings, run: Run) -> Fitted:
    fitted = models.fit(model, data, settings, run)
    _checked(fitted.snapshot)
    return fitted


def _checked(snapshot: Snapshot) -> Snapshot:
    if not snapshot_format.is_finite(snapshot):
        raise BraidError("the model is not finite, so it was not published; check its settings")
    return snapshot


def _stand_in_for_validation(report: dict[str, Any], continued: SnapshotInfo | None) -> None:
    """Give a report without figures those of the snapshot that was continued, or else a note."""
    if continued and continued.report["validation"]:
        report["validation"] = continued.report["validation"]
        note = "Too few events are new to measure quality again, so the last figures are repeated."
    else:
        note = "There is too little feedback to hold some out, so quality was not measured."
    report["notes"].append(note)


def _publish(store: Store, snapshot: Snapshot, **details: Any) -> int:
    """Store a snapshot and return its id. It waits for a database that is away for a moment."""
    pauses = list(_PUBLISH_RETRY_SECONDS)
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
