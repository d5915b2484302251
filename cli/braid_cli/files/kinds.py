"""The kinds of record that files hold: the names and the types of their columns.

`braid --help` loads this module, so it imports nothing slow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pydantic import BaseModel

FieldType = Literal[
    "id", "text", "number", "time", "boolean", "tags", "ids", "vector", "attributes", "attribute"
]

# A column that is no field of an item or a user fills the field of this prefix and its own name.
ATTRIBUTE_PREFIX = "attributes."


@dataclass(frozen=True)
class Field:
    type: FieldType
    synonyms: Sequence[str] = ()
    """Other names of its column. Where a header has several, the earliest here fills the field."""


@dataclass(frozen=True, eq=False)
class RecordKind:
    name: str
    fields: Mapping[str, Field]
    """By name, in the order in which exports and messages list them."""

    @cached_property
    def model(self) -> type["BaseModel"]:
        """The Pydantic model that validates a record."""
        from braid.store import kinds

        return kinds.KINDS[self.name].model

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
)

ITEMS = RecordKind(
    name="items",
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
)

USERS = RecordKind(
    name="users",
    fields={"id": Field("id", [*_USER_NAMES, "uid"]), "attributes": Field("attributes")},
)

LINKS = RecordKind(
    name="links",
    fields={
        "item": Field("id", [*_ITEM_NAMES, *_id_names("source from"), "citing"]),
        "related": Field("id", [*_id_names("related relateditem target to"), "cited"]),
    },
)

TRUST = RecordKind(
    name="trust",
    fields={
        "user": Field("id", [*_USER_NAMES, *_id_names("trustor truster follower source from")]),
        "trusts": Field("id", _id_names("trustee trusted friend followee target to")),
    },
)


EVENT_TYPES = RecordKind(
    name="event-types",
    fields={"name": Field("text", ["type"]), "strength": Field("number")},
)

DELETED = RecordKind(
    name="deleted",
    fields={
        "kind": Field("text"),
        "id": Field("id"),
        "into": Field("id"),
        "key": Field("text"),
        "timestamp": Field("time"),
    },
)

KINDS = {kind.name: kind for kind in (EVENTS, ITEMS, USERS, LINKS, TRUST, EVENT_TYPES, DELETED)}
