"""The kinds of record that files hold: their fields, and how each kind is stored.

`braid --help` loads this module, so it imports nothing slow.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from pydantic import BaseModel

    from braid.store import Store, Tally, WeightMode

FieldType = Literal[
    "id", "text", "number", "time", "boolean", "tags", "ids", "vector", "attributes", "attribute"
]

# A column that is no field of an item or a user fills the field of this prefix and its own name.
ATTRIBUTE_PREFIX = "attributes."


@dataclass(frozen=True)
class StoreOptions:
    """What the user says about how a file's records meet the stored ones."""

    weight_mode: "WeightMode | None" = None
    hide_missing: bool = False
    max_hidden: float | None = None
    dry_run: bool = False


@dataclass(frozen=True)
class Field:
    type: FieldType
    synonyms: Sequence[str] = ()
    """Other names of its column. Where a header has several, the earliest here fills the field."""


@dataclass(frozen=True, eq=False)
class RecordKind:
    name: str
    model_path: str
    """Where to import the Pydantic model that validates a record."""
    fields: Mapping[str, Field]
    """By name, in the order in which exports and messages list them."""
    save: Callable[["Store", Any, StoreOptions], "Tally"]
    """Stores the records that were read from a file."""

    @cached_property
    def model(self) -> type["BaseModel"]:
        model: type[BaseModel] = resolve_name(self.model_path)
        return model

    @cached_property
    def required_fields(self) -> list[str]:
        return [name for name in self.fields if self.model.model_fields[name].is_required()]

    @property
    def has_attributes(self) -> bool:
        return "attributes" in self.fields

    def type_of(self, field: str) -> FieldType:
        return "attribute" if field.startswith(ATTRIBUTE_PREFIX) else self.fields[field].type


def _id_names(nouns: str) -> list[str]:
    """Return the names of a column of ids: first `userid` and its like, then the bare nouns."""
    return [noun + ending for ending in ("id", "") for noun in nouns.split()]


_USER_NAMES = _id_names("user customer visitor member reader reviewer")
_PRODUCT_CODES = ["sku", "isbn", "asin"]
_ITEM_NAMES = [
    *_id_names("item product movie film book article paper artist track song"),
    *_PRODUCT_CODES,
]
# In a catalogue, a bare "artist" or "book" describes an item and does not identify it.
_ITEM_ID_NAMES = [*(name for name in _ITEM_NAMES if name.endswith("id")), "item", *_PRODUCT_CODES]

EVENTS = RecordKind(
    name="events",
    model_path="braid.records:Event",
    fields={
        "user": Field("id", [*_USER_NAMES, "uid"]),
        "item": Field("id", [*_ITEM_NAMES, "iid", "stockcode", "const"]),
        "type": Field("text", ["eventtype", "event", "action", "feedbacktype"]),
        "rating": Field("number", ["ratings", "bookrating", "stars", "overall", "yourrating"]),
        "weight": Field("number", ["count", "plays", "playcount", "quantity"]),
        "timestamp": Field(
            "time",
            [
                *("time", "datetime", "date", "ts", "createdat", "eventtime"),
                *("unixreviewtime", "invoicedate", "daterated"),
            ],
        ),
        "review": Field("text", ["reviewtext"]),
        "id": Field("id"),
        "value": Field("number"),
        "recommendation": Field("text"),
    },
    save=lambda store, events, options: store.import_events(
        events, mode=options.weight_mode, dry_run=options.dry_run
    ),
)

ITEMS = RecordKind(
    name="items",
    model_path="braid.records:Item",
    fields={
        "id": Field("id", _ITEM_ID_NAMES),
        "title": Field("text", ["name", "booktitle", "movietitle", "productname", "headline"]),
        "text": Field("text", ["description", "abstract", "overview", "plot", "body"]),
        "tags": Field("tags", ["genres", "genre", "tag", "keywords"]),
        "attributes": Field("attributes"),
        "links": Field("ids"),
        "hidden": Field("boolean"),
        "published": Field("time", ["publishedat"]),
        "expires": Field("time", ["expiresat"]),
        "vector": Field("vector"),
    },
    save=lambda store, items, options: store.import_items(
        items,
        hide_missing=options.hide_missing,
        max_hidden=options.max_hidden,
        dry_run=options.dry_run,
    ),
)

USERS = RecordKind(
    name="users",
    model_path="braid.records:User",
    fields={"id": Field("id", [*_USER_NAMES, "uid"]), "attributes": Field("attributes")},
    save=lambda store, users, options: store.import_users(users, dry_run=options.dry_run),
)

LINKS = RecordKind(
    name="links",
    model_path="braid.records:Link",
    fields={
        "item": Field("id", [*_ITEM_NAMES, *_id_names("source from"), "citing"]),
        "related": Field("id", [*_id_names("related relateditem target to"), "cited"]),
    },
    save=lambda store, links, options: store.import_links(
        [(link.item, link.related) for link in links], dry_run=options.dry_run
    ),
)

TRUST = RecordKind(
    name="trust",
    model_path="braid.records:Trust",
    fields={
        "user": Field("id", [*_USER_NAMES, *_id_names("trustor truster follower source from")]),
        "trusts": Field("id", _id_names("trustee trusted friend followee target to")),
    },
    save=lambda store, pairs, options: store.import_trust(
        [(pair.user, pair.trusts) for pair in pairs], dry_run=options.dry_run
    ),
)


def _save_event_types(store: "Store", records: Any, options: StoreOptions) -> "Tally":
    from braid_cli.files.event_types import save_event_types

    return save_event_types(store, records, options.dry_run)


EVENT_TYPES = RecordKind(
    name="event-types",
    model_path="braid_cli.files.event_types:EventTypeRecord",
    fields={"name": Field("text", ["type"]), "strength": Field("number")},
    save=_save_event_types,
)

DELETED = RecordKind(
    name="deleted",
    model_path="braid.store:Deletion",
    fields={
        "kind": Field("text"),
        "id": Field("id"),
        "into": Field("id"),
        "key": Field("text"),
        "timestamp": Field("time"),
    },
    save=lambda store, deletions, options: store.import_deleted(deletions, dry_run=options.dry_run),
)

KINDS = {kind.name: kind for kind in (EVENTS, ITEMS, USERS, LINKS, TRUST, EVENT_TYPES, DELETED)}
