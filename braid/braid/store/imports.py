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
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import orjson
import sqlalchemy as sa

from braid.errors import BraidError, ConflictError, UnavailableError
from braid.store.blocks import Block, Plan
from braid.store.database import Database, Lock
from braid.store.import_steps import Importer, read_progress
from braid.store.jobs import age
from braid.store.schema import import_blocks, imports
from braid.store.transaction import Tally, Transaction
from braid.times import MINUTE

MAX_RECORDS_AT_ONCE = 5_000
STALL_SECONDS = 2.0  # An accepted import that makes no progress for so long is taken over.
JOURNAL_TIMEOUT = 10 * MINUTE  # since its last block, after which an unaccepted import is dropped

_POLL_SECONDS = 0.1
_UNFINISHED = (
    "The file was accepted and is partly stored; "
    "the trainer, or the same import run again, will store the rest"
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
                importer = Importer(self._database, transaction.was_recently_written)
                return plan.tally + self._run_in_steps(importer, plan, dry_run, fingerprint)
        return self._run_at_once(make_plan, dry_run)

    def finish(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Wait until no import is partly stored. If one has stalled, store the rest of it."""
        last_seen = None
        deadline = 0.0
        while not should_stop():
            with self._database.reading() as connection:
                progress = read_progress(connection)
            if progress is None:
                return

            if progress != last_seen:
                last_seen = progress
                deadline = time.monotonic() + STALL_SECONDS
            if time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            else:
                Importer(self._database, is_busy=True).store(progress.id, should_stop)

    @contextmanager
    def reading_whole(self) -> Iterator[sa.Connection]:
        """Return a reading transaction that sees no import in part."""
        while True:
            with self._database.reading() as connection:
                if read_progress(connection) is None:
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
        self, importer: Importer, plan: Plan, dry_run: bool, fingerprint: str | None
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


def fingerprint_of(block: Block) -> str:
    """Return a hash by which the same records are known again."""
    digest = hashlib.sha256()
    for part in block.split():
        digest.update(part.to_bytes())
    return digest.hexdigest()
