"""An import from start to end: read the file, check what was found, then store all or nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from braid.errors import InvalidError
from braid.store import Store, Tally, WeightMode
from braid_cli.files.events import read_events
from braid_cli.files.kinds import EVENTS, ITEMS, RecordKind
from braid_cli.files.records import read_records
from braid_cli.files.source import read_batches
from braid_cli.files.table import STANDARD_STREAM, Batch, Dialect, ReadReport
from braid_cli.terminal import Progress

_MAX_OTHER_BAD_LINES = 5


@dataclass(frozen=True, kw_only=True)
class ImportJob:
    kind: RecordKind
    path: Path
    dialect: Dialect
    weight_mode: WeightMode | None
    hide_missing: bool
    max_hidden: float | None
    skip_bad: bool
    dry_run: bool


def run_import(store: Store, job: ImportJob, progress: Progress) -> tuple[Tally, ReadReport]:
    report = ReadReport()
    batches = _batches_until_bad_row(job, report, progress)
    records: Any
    try:
        if job.kind is EVENTS:
            records = read_events(batches, store.event_types(), job.dialect, report)
        else:
            records = read_records(batches, job.kind, job.dialect, report)
        _check_bad_rows(job, len(records), report)
    except InvalidError as error:
        name = "standard input" if job.path == STANDARD_STREAM else job.path
        raise InvalidError(f"{name}: {error}") from None

    if not len(records):
        report.note("empty", "The file holds no records.")
    progress(None, "Checking" if job.dry_run else "Storing")
    return _save(store, job, records), report


def _save(store: Store, job: ImportJob, records: Any) -> Tally:
    if job.kind is EVENTS:
        return store.import_events(records, job.dry_run, job.weight_mode)
    if job.kind is ITEMS:
        return store.import_items(records, job.dry_run, job.hide_missing, job.max_hidden)
    return store.import_records(job.kind.name, records, job.dry_run)


def _batches_until_bad_row(
    job: ImportJob, report: ReadReport, progress: Progress
) -> Iterator[Batch]:
    for batch in read_batches(job.path, job.kind, job.dialect, report, progress):
        yield batch
        if report.bad_lines and not job.skip_bad:
            return


def _check_bad_rows(job: ImportJob, good_count: int, report: ReadReport) -> None:
    """Raise InvalidError if there are bad rows, unless they may be skipped."""
    if not report.bad_lines:
        return

    first_line, *other_lines = sorted(report.bad_lines)
    cause = report.describe(report.bad_rows[0])
    if other_lines:
        listed = ", ".join(map(str, other_lines[:_MAX_OTHER_BAD_LINES]))
        more = ", ..." if len(other_lines) > _MAX_OTHER_BAD_LINES else ""
        cause += f". Also bad: {report.unit} {listed}{more}"
    if first_line == 1 and job.dialect.columns and report.unit == "line":
        cause += ". If line 1 is a header, pass --header"

    if not good_count:
        raise InvalidError(f"{cause}. Nothing was stored")
    if job.hide_missing:
        raise InvalidError(f"{cause}. Nothing was stored: --hide-missing would hide bad rows")
    if not job.skip_bad:
        raise InvalidError(f"{cause}. Nothing was stored; --skip-bad stores the good rows")
