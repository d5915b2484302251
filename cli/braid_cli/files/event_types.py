"""Event types as records, so that a file can move them like any other kind."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from braid.records import Strength, TypeName
from braid.store import Store, Tally, writes


class EventTypeRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: TypeName
    strength: Strength


def save_event_types(store: Store, records: Sequence[EventTypeRecord], dry_run: bool) -> Tally:
    """Declare the types, and return how they compare with those that were declared before."""
    strengths = {record.name: record.strength for record in records}
    stored = store.event_types()
    if not dry_run:
        store.write(writes.DeclareTypes(strengths))

    added = len(strengths.keys() - stored.keys())
    present = len(strengths.items() & stored.items())
    return Tally(
        added=added,
        changed=len(strengths) - added - present,
        combined=len(records) - len(strengths),
        present=present,
    )


def export_event_types(store: Store) -> list[dict[str, Any]]:
    return [{"name": name, "strength": strength} for name, strength in store.event_types().items()]
