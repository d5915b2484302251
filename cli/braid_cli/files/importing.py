"""An import from start to end: read the file, judge what was found, then store all or nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from braid.errors import InvalidError
from braid.store import Store, Tally, writes
from braid_cli.files.events import read_events
from braid_cli.files.records import read_records
from braid_cli.files.source import read_batches
from braid_cli.files.table import STANDARD_STREAM, Batch, Dialect, Findings, Kind
from braid_cli.terminal import Progress


@dataclass(frozen=True)
class Import:
    kind: Kind
    path: Path
    dialect: Dialect
    untyped: str | None = None
    """The type of events that name none."""
    hide_missing: bool = False
    skip_bad: bool = False
    dry_run: bool = False


def run_import(store: Store, job: Import, progress: Progress) -> tuple[Tally, Findings]:
    findings = Findings()
    try:
        merge = _read(store, job, findings, progress)
    except InvalidError as error:
        name = "standard input" if job.path == STANDARD_STREAM else job.path
        raise InvalidError(f"{name}: {error}") from None
    progress(None, "Checking" if job.dry_run else "Storing")
    return merge(dry_run=job.dry_run), findings


def _read(store: Store, job: Import, findings: Findings, progress: Progress) -> partial[Tally]:
    """Gives the call that stores what was read."""
    batches = _until_bad(job, findings, progress)
    if job.kind == "events":
        events = read_events(batches, store.event_types(), job.untyped, job.dialect, findings)
        _judge(job, len(events), findings)
        return partial(store.import_events, events)
    records = read_records(batches, job.kind, job.dialect, findings)
    match job.kind:
        case "items":
            merge = partial(store.import_items, list(records), hide_missing=job.hide_missing)
        case "links":
            merge = partial(store.import_links, [(link.item, link.related) for link in records])
        case "trust":
            merge = partial(store.import_trust, [(trust.user, trust.trusts) for trust in records])
        case "deleted":
            merge = partial(store.import_deleted, list(records))
        case "event-types":
            merge = partial(_declare, [(one.name, one.strength) for one in records], store)
    _judge(job, len(merge.args[0]), findings)
    return merge


def _until_bad(job: Import, findings: Findings, progress: Progress) -> Iterator[Batch]:
    for batch in read_batches(job.path, job.kind, job.dialect, findings, progress):
        yield batch
        if findings.bad_lines and not job.skip_bad:
            return


def _judge(job: Import, good: int, findings: Findings) -> None:
    if not good:
        findings.note("empty", "The file holds no records.")
    if findings.bad_lines:
        first, *others = sorted(findings.bad_lines)[:6]
        cause = findings.describe(findings.bad_rows[0])
        if others:
            more = ", ..." if len(findings.bad_lines) > 6 else ""
            cause += f". Also bad: {findings.unit} {', '.join(map(str, others))}{more}"
        if first == 1 and job.dialect.columns and findings.unit == "line":
            cause += ". If line 1 is a header, pass --header"
        if not good:
            raise InvalidError(f"{cause}. Nothing was stored")
        if job.hide_missing:
            raise InvalidError(f"{cause}. Nothing was stored: --hide-missing would hide bad rows")
        if not job.skip_bad:
            raise InvalidError(f"{cause}. Nothing was stored; --skip-bad stores the good rows")


def _declare(declared: list[tuple[str, float]], store: Store, dry_run: bool) -> Tally:
    strengths, known = dict(declared), store.event_types()
    if not dry_run:
        store.write(writes.DeclareTypes(strengths))
    added, present = len(strengths.keys() - known), len(strengths.items() & known.items())
    return Tally(
        added=added,
        changed=len(strengths) - added - present,
        combined=len(declared) - len(strengths),
        present=present,
    )
