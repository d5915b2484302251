"""Storing an import whole or not at all, without making other writers wait for it.

A small import is one transaction. A large one takes three stages, each in short transactions:

1. It is checked, and its blocks are written to a journal. If it stops here, no record has changed.
2. One transaction accepts it.
3. Its blocks are stored a step at a time. If it stops here, another process goes on from the
   journal. Followers see nothing of these steps until the last; see `ImportStep`.

Only one import is at the third stage at a time.
"""

import hashlib
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from braid.errors import BraidError, ConflictError, InvalidError, UnavailableError
from braid.store.blocks import Block, Plan
from braid.store.compiled import Compiled, CompiledQuery
from braid.store.database import Database, Lock
from braid.store.dialects import Clock
from braid.store.jobs import age
from braid.store.pacing import Pace
from braid.store.schema import import_blocks, imports, state
from braid.store.transaction import ImportStep, Tally, Transaction
from braid.times import MINUTE

MAX_RECORDS_AT_ONCE = 5_000
STALL_SECONDS = 2.0  # An accepted import that makes no progress for so long is taken over.
JOURNAL_TIMEOUT = 10 * MINUTE  # since its last block, after which an unaccepted import is dropped

_POLL_SECONDS = 0.1
_FOLLOWER_HEAD_START_SECONDS = 0.2  # One that has yet to see the acceptance would read the steps.
_UNFINISHED = (
    "The file was accepted and is partly stored; "
    "the trainer, or the same import run again, will store the rest"
)


class _Progress(NamedTuple):
    """How far the accepted import has come."""

    id: int
    block: int
    position: int
    """Of the first record in that block that is not stored yet."""
    tally: str


_PROGRESS = CompiledQuery(
    sa.select(*imports.c[_Progress._fields]).where(imports.c.status == "accepted")
)
_SAVE_PROGRESS = Compiled(
    imports.update().where(imports.c.status == "accepted"), ["block", "position", "tally"]
)


class Imports:
    def __init__(self, database: Database) -> None:
        self._database = database

    def run(
        self,
        make_plan: Callable[[Transaction], Plan],
        size: int,
        dry_run: bool,
        fingerprint: str | None = None,
    ) -> Tally:
        """Store the `size` records of a plan, or on a dry run only count them.

        Give a `fingerprint` if storing them twice would count twice. Then a second run after an
        interrupted one only finishes that.
        """
        self.finish()
        if size > MAX_RECORDS_AT_ONCE:
            with self._database.reading() as connection:
                same = sa.select(imports.c.id).filter_by(status="finished", fingerprint=fingerprint)
                interrupted = connection.scalar(same) if fingerprint and not dry_run else None
                transaction = Transaction(connection, is_import=True)
                plan = make_plan(transaction)
            if interrupted:
                return self._collect(interrupted)
            if plan.is_divisible:
                importer = _Importer(self._database, transaction.was_recently_written)
                return plan.tally + self._run_in_steps(importer, plan, dry_run, fingerprint)
        return self._run_at_once(make_plan, dry_run)

    def finish(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Wait until no import is partly stored. If one has stalled, store the rest of it."""
        last_seen = None
        deadline = 0.0
        while not should_stop():
            with self._database.reading() as connection:
                progress = _read_progress(connection)
            if progress is None:
                return

            if progress != last_seen:
                last_seen = progress
                deadline = time.monotonic() + STALL_SECONDS
            if time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            else:
                _Importer(self._database, is_busy=True).store(progress.id, should_stop)

    @contextmanager
    def reading_whole(self) -> Iterator[sa.Connection]:
        """Return a reading transaction that sees no import in part."""
        while True:
            with self._database.reading() as connection:
                if _read_progress(connection) is None:
                    yield connection
                    return
            self.finish()

    def remove_abandoned(self) -> None:
        """Remove what is left of the imports whose processes have gone, except their records."""
        may_be_retried = imports.c.fingerprint.is_not(None) & (imports.c.status == "finished")
        is_abandoned = sa.and_(
            imports.c.status != "accepted",
            ~may_be_retried,
            age(imports.c.heartbeat) > JOURNAL_TIMEOUT,
        )
        is_orphan = import_blocks.c.import_id.not_in(sa.select(imports.c.id).where(~is_abandoned))
        with self._database.reading() as connection:
            has_abandoned = connection.scalar(sa.select(sa.exists().where(is_abandoned)))
            orphans = connection.execute(
                sa.select(*import_blocks.primary_key).where(is_orphan)
            ).all()

        if has_abandoned:
            with self._database.writing(Lock.RECORDS) as connection:
                connection.execute(imports.delete().where(is_abandoned))
        for orphan in orphans:
            with self._database.writing_step(Lock.RECORDS) as connection:
                delete = import_blocks.delete().filter_by(**orphan._asdict()).where(is_orphan)
                connection.execute(delete)

    def _run_at_once(self, make_plan: Callable[[Transaction], Plan], dry_run: bool) -> Tally:
        with self._database.writing(Lock.RECORDS) as connection:
            transaction = Transaction(connection, is_import=True)
            plan = make_plan(transaction)
            tally = sum((block.put(transaction) for block in plan.blocks), plan.tally)
            if dry_run:
                connection.rollback()
                return tally
            transaction.finish()

        if transaction.has_erased:
            self._database.truncate_log()
        return tally

    def _run_in_steps(
        self, importer: "_Importer", plan: Plan, dry_run: bool, fingerprint: str | None
    ) -> Tally:
        if dry_run:
            blocks = (block for whole in plan.blocks for block in whole.split())
            return sum((importer.rehearse(block)[0] for block in blocks), Tally())

        self.remove_abandoned()
        id = secrets.randbits(62) + 1  # A restored database would give a serial number again.
        try:
            unchanged, block_count = importer.journal(id, plan.blocks, fingerprint)
            while block_count and not importer.accept(id):
                self.finish()
        except BaseException:
            with suppress(UnavailableError):  # A later import, or the trainer, will do it instead.
                self._discard(id)
            raise
        if not block_count:
            self._discard(id)
            return unchanged

        try:
            importer.store(id)
        except UnavailableError as error:
            raise UnavailableError(f"{error}. {_UNFINISHED}") from None
        except KeyboardInterrupt:
            raise BraidError(f"interrupted. {_UNFINISHED}") from None
        return unchanged + self._collect(id)

    def _discard(self, id: int) -> None:
        with self._database.writing(Lock.RECORDS) as connection:
            connection.execute(imports.delete().filter_by(id=id, status="checking"))
        self.remove_abandoned()

    def _collect(self, id: int) -> Tally:
        """Return the tally of an import that has finished, and forget the import."""
        with self._database.writing(Lock.RECORDS) as connection:
            finished = {"id": id, "status": "finished"}
            tally = connection.scalar(sa.select(imports.c.tally).filter_by(**finished))
            connection.execute(imports.delete().filter_by(**finished))
        if tally is None:
            raise ConflictError(
                "the database was restored during the import; import the file again"
            )
        return Tally(**orjson.loads(tally))


class _Importer:
    """Takes the steps of one large import. They are short while others write, and else long."""

    def __init__(self, database: Database, is_busy: bool) -> None:
        self._database = database
        self._is_busy = is_busy
        self._pace = Pace()
        self._saved_progress: _Progress | None = None
        self._named_items: dict[str, int] = {}

    def rehearse(self, block: Block, whole: bool = True) -> tuple[Tally, bool]:
        """Store a block and take it back. Returns its tally, and whether it changed anything.

        Unless it is to try the `whole` block, it stops at the first change.
        """
        tally = Tally()
        changes = False
        position = 0
        while position < len(block) and (whole or not changes):
            part = self._next_part(block, position)
            with self._database.writing_step(Lock.RECORDS) as connection:
                transaction = Transaction(connection, is_import=True)
                with self._pace.timing():
                    tally += part.put(transaction)
                connection.rollback()

            self._is_busy |= transaction.was_recently_written
            changes |= transaction.changed
            position += len(part)
        return tally, changes

    def journal(
        self, id: int, wholes: Iterable[Block], fingerprint: str | None
    ) -> tuple[Tally, int]:
        """Check the records, and write them to the journal unless they are known to be stored.

        Returns the tally of those that were left out, and the number of blocks written.
        """
        new = {"status": "checking", "block": 0, "position": 0, "tally": "{}", "heartbeat": Clock()}
        with self._database.writing(Lock.RECORDS) as connection:
            connection.execute(imports.insert().values(id=id, fingerprint=fingerprint, **new))
            has_events = Transaction(connection).event_count > 0

        unchanged = Tally()
        block_count = 0
        for whole in wholes:
            changes = False  # Once a block does, those after it probably do too.
            for block in whole.split():
                may_fail = has_events and block.may_lower_weights()
                if may_fail or not changes:
                    tally, changes = self.rehearse(block, whole=may_fail)
                    if not changes:
                        unchanged += tally
                        continue

                row = {"import_id": id, "block": block_count, "content": block.to_bytes()}
                with self._database.writing_step(Lock.RECORDS) as connection:
                    _update_unaccepted(connection, id)
                    connection.execute(import_blocks.insert(), row)
                block_count += 1
        return unchanged, block_count

    def accept(self, id: int) -> bool:
        """Make the import certain to be stored. Returns False if another must finish first."""
        with self._database.writing(Lock.RECORDS) as connection:
            transaction = Transaction(connection)
            if transaction.pending_import:
                _update_unaccepted(connection, id)
                return False
            _update_unaccepted(connection, id, status="accepted")
            connection.execute(state.update().values(pending_import=transaction.number))
            transaction.changed = True
            transaction.finish()

        self._is_busy |= transaction.was_recently_written
        return True

    def store(self, id: int, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Store what is left of an accepted import. Several processes may do so at once."""
        if self._is_busy:
            time.sleep(_FOLLOWER_HEAD_START_SECONDS)

        while not should_stop():
            with self._database.reading() as connection:
                progress = _read_progress(connection)
                if progress is None or progress.id != id:
                    return
                blocks = sa.select(import_blocks.c.content).filter_by(import_id=id)
                content = connection.scalar(blocks.filter_by(block=progress.block))

            if content is None:
                self._announce(progress)
            else:
                self._store_block(Block.from_bytes(content), progress)

    def _store_block(self, block: Block, progress: _Progress) -> None:
        """Store the rest of a block, unless another process overtakes this one."""
        if progress != self._saved_progress:  # A restore may have taken the items' keys back.
            self._named_items = {}

        tally = Tally(**orjson.loads(progress.tally))
        while progress.position < len(block):
            part = self._next_part(block, progress.position)
            with self._database.writing_step(Lock.RECORDS) as connection:
                if _read_progress(connection) != progress:
                    return
                step = ImportStep(connection, self._named_items)
                with self._pace.timing():
                    tally += _put_what_still_fits(step, part)
                step.finish()

                position = progress.position + len(part)
                progress = progress._replace(position=position, tally=orjson.dumps(tally).decode())
                self._saved_progress = _save_progress(connection, progress, len(block))
            self._is_busy |= step.previous != step.number

    def _announce(self, progress: _Progress) -> None:
        """End the import, and have followers load it."""
        with self._database.writing(Lock.RECORDS) as connection:
            if _read_progress(connection) == progress:
                transaction = Transaction(connection)
                finished = imports.update().values(status="finished", heartbeat=Clock())
                connection.execute(finished.filter_by(id=progress.id))
                connection.execute(
                    state.update().values(pending_import=0, last_import=transaction.number)
                )
                transaction.changed = True
                transaction.finish()

    def _next_part(self, block: Block, position: int) -> Block:
        if position == 0 and not self._is_busy:
            return block
        return block.part(position, self._pace.size)


def fingerprint_of(block: Block) -> str:
    digest = hashlib.sha256()
    for part in block.split():
        digest.update(part.to_bytes())
    return digest.hexdigest()


def _put_what_still_fits(step: ImportStep, block: Block) -> Tally:
    """Store a block, but for records that a write since the check has made unacceptable."""
    try:
        return block.put(step)
    except (InvalidError, ConflictError):
        first_half = block.part(0, max(len(block) // 2, 1))
        if len(first_half) == len(block):
            first_half = block.part(0, 1)
    if len(first_half) == len(block):
        return Tally(ignored=len(block))

    halves = (first_half, block.part(len(first_half), len(block)))
    return sum((_put_what_still_fits(step, half) for half in halves), Tally())


def _read_progress(connection: sa.Connection) -> _Progress | None:
    return next(map(_Progress._make, _PROGRESS.all(connection)), None)


def _save_progress(connection: sa.Connection, progress: _Progress, block_size: int) -> _Progress:
    """Store and return the progress. At the end of a block, that is the start of the next."""
    if progress.position == block_size:
        done = import_blocks.delete().filter_by(import_id=progress.id, block=progress.block)
        connection.execute(done)
        progress = progress._replace(block=progress.block + 1, position=0)
    _SAVE_PROGRESS.run(connection, **progress._asdict())
    return progress


def _update_unaccepted(connection: sa.Connection, id: int, **values: object) -> None:
    update = imports.update().filter_by(id=id).values(heartbeat=Clock(), **values)
    if not connection.execute(update).rowcount:
        raise ConflictError(
            "the database was restored, or the import paused for too long. Nothing was stored"
        )
