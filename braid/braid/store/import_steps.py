"""The short transactions in which a large import is checked, accepted and stored."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from braid.errors import ConflictError, InvalidError
from braid.store.blocks import Block
from braid.store.compiled import Compiled, CompiledQuery
from braid.store.database import Database, Lock
from braid.store.dialects import Clock
from braid.store.pacing import Pace
from braid.store.schema import import_blocks, imports, state
from braid.store.transaction import ImportStep, Tally, Transaction

_FOLLOWER_HEAD_START_SECONDS = 0.2  # One that has yet to see the acceptance would read the steps.


class Progress(NamedTuple):
    """How far the accepted import has come."""

    id: int
    block: int
    position: int
    """Of the first record in that block that is not stored yet."""
    tally: str


_PROGRESS = CompiledQuery(
    sa.select(*imports.c[Progress._fields]).where(imports.c.status == "accepted")
)
_SAVE_PROGRESS = Compiled(
    imports.update().where(imports.c.status == "accepted"), ["block", "position", "tally"]
)


class Importer:
    """Takes the steps of one large import. They are short while others write, and else long."""

    def __init__(self, database: Database, is_busy: bool) -> None:
        self._database = database
        self._is_busy = is_busy
        self._pace = Pace()
        self._saved_progress: Progress | None = None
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
                progress = read_progress(connection)
                if progress is None or progress.id != id:
                    return
                blocks = sa.select(import_blocks.c.content).filter_by(import_id=id)
                content = connection.scalar(blocks.filter_by(block=progress.block))

            if content is None:
                self._announce(progress)
            else:
                self._store_block(Block.from_bytes(content), progress)

    def _store_block(self, block: Block, progress: Progress) -> None:
        """Store the rest of a block, unless another process overtakes this one."""
        if progress != self._saved_progress:  # A restore may have taken the items' keys back.
            self._named_items = {}

        tally = Tally(**orjson.loads(progress.tally))
        while progress.position < len(block):
            part = self._next_part(block, progress.position)
            with self._database.writing_step(Lock.RECORDS) as connection:
                if read_progress(connection) != progress:
                    return
                step = ImportStep(connection, self._named_items)
                with self._pace.timing():
                    tally += _put_what_still_fits(step, part)
                step.finish()

                position = progress.position + len(part)
                progress = progress._replace(position=position, tally=orjson.dumps(tally).decode())
                self._saved_progress = _save_progress(connection, progress, len(block))
            self._is_busy |= step.previous != step.number

    def _announce(self, progress: Progress) -> None:
        """End the import, and have followers load it."""
        with self._database.writing(Lock.RECORDS) as connection:
            if read_progress(connection) == progress:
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


def read_progress(connection: sa.Connection) -> Progress | None:
    """Return the progress of the import that is partly stored, or None if there is none."""
    return next(map(Progress._make, _PROGRESS.all(connection)), None)


def _save_progress(connection: sa.Connection, progress: Progress, block_size: int) -> Progress:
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
