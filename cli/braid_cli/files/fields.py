"""Which field of a record a column's name stands for."""

import re
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, ConfigDict

from braid.errors import InvalidError
from braid.records import Event, Item, Link, Strength, Trust, TypeName
from braid.store import Deletion
from braid_cli.files.table import Findings, Kind, quoted


class EventTypeRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: TypeName
    strength: Strength


RECORDS: Mapping[Kind, type[BaseModel]] = {
    "events": Event,
    "items": Item,
    "links": Link,
    "trust": Trust,
    "event-types": EventTypeRecord,
    "deleted": Deletion,
}
SKIPPED = "-"
ATTRIBUTE = "attributes."

IDS = {"id", "user", "item", "related", "trusts"}
NUMBERS = {"rating", "weight", "strength"}
TIMES = {"timestamp", "published", "expires"}


def _ids(nouns: str) -> list[str]:
    return [noun + ending for ending in ("id", "") for noun in nouns.split()]


_USER = _ids("user customer visitor member reader reviewer")
_ITEM = [
    *_ids("item product movie film book article paper artist track song"),
    "sku",
    "isbn",
    "asin",
]

# Where a header has several spellings of one field, the earliest here fills it.
_SPELLINGS: Mapping[Kind, Mapping[str, Sequence[str]]] = {
    "events": {
        "user": [*_USER, "uid"],
        "item": [*_ITEM, "iid"],
        "type": ["eventtype", "event", "action", "feedbacktype"],
        "rating": ["ratings", "bookrating", "stars", "overall"],
        "weight": ["count", "plays", "playcount", "quantity"],
        "timestamp": ["time", "datetime", "date", "ts", "createdat", "eventtime", "unixreviewtime"],
        "review": ["reviewtext"],
    },
    "items": {
        # A bare "artist" or "book" beside other columns describes an item; it does not name it.
        "id": [*(name for name in _ITEM if name.endswith("id")), "item", "sku", "isbn", "asin"],
        "title": ["name", "booktitle", "movietitle", "productname", "headline"],
        "text": ["description", "abstract", "overview", "plot", "body"],
        "tags": ["genres", "genre", "tag", "keywords"],
        "published": ["publishedat"],
        "expires": ["expiresat"],
    },
    "links": {
        "item": [*_ITEM, *_ids("source from"), "citing"],
        "related": [*_ids("related relateditem target to"), "cited"],
    },
    "trust": {
        "user": [*_USER, *_ids("trustor truster follower source from")],
        "trusts": _ids("trustee trusted friend followee target to"),
    },
    "event-types": {"name": ["type"]},
}


def names_of(kind: Kind) -> list[str]:
    """The kind's fields, in the order in which people list them."""
    return sorted(RECORDS[kind].model_fields, key=lambda name: name != "user")


def recognise(kind: Kind, names: Sequence[str], rename: Mapping[str, str]) -> dict[int, str]:
    """The fields that these names spell, by the names' places."""
    plain = [_plain(_renamed(name, rename)) for name in names]
    found = {}
    for field in names_of(kind):
        spellings = [_plain(field), *_SPELLINGS.get(kind, {}).get(field, ())]
        if spelling := next((one for one in spellings if one in plain), None):
            found[plain.index(spelling)] = field
    return found


def missing(kind: Kind, fields: Sequence[str]) -> list[str]:
    declared = RECORDS[kind].model_fields
    return [name for name in names_of(kind) if declared[name].is_required() and name not in fields]


def assign(kind: Kind, names: Sequence[str], rename: Mapping[str, str]) -> list[str]:
    """The field for each column, or SKIPPED. Raises ValueError rather than ignore a column."""
    found = recognise(kind, names, rename)
    taken = {_plain(_renamed(names[place], rename)) for place in found}
    fields: list[str] = []
    for place, written in enumerate(names):
        name = _renamed(written, rename)
        if place in found:
            fields.append(found[place])
        elif name == SKIPPED:
            fields.append(SKIPPED)
        elif _plain(name) in taken or ATTRIBUTE + name in fields:
            raise ValueError(
                f"two columns are called {quoted(name)}; name them all with --columns, "
                "where - skips one"
            )
        elif kind == "items":
            fields.append(ATTRIBUTE + name)
        else:
            raise ValueError(
                f"{quoted(name)} is no field of {kind} ({', '.join(names_of(kind))}); "
                f"pass --rename {quoted(written.strip() + '=FIELD')}, or "
                f"--rename {quoted(written.strip() + '=-')} to skip the column"
            )
    return fields


def of_header(
    kind: Kind, names: Sequence[str], rename: Mapping[str, str], findings: Findings
) -> list[str]:
    """As `assign`, for names that hold for a whole file."""
    if unused := sorted(rename.keys() - set(names)):
        raise InvalidError(f"--rename names {quoted(unused[0])}, but no column is called so")
    try:
        fields = assign(kind, names, rename)
    except ValueError as error:
        raise InvalidError(str(error)) from None
    if lacking := missing(kind, fields):
        raise InvalidError(f"no column is called {' or '.join(lacking)}; name it with --columns")
    findings.fields.update(pair for pair in zip(names, fields, strict=True) if pair[0] != SKIPPED)
    return fields


def _renamed(name: str, rename: Mapping[str, str]) -> str:
    return rename.get(name.strip(), name.strip())


def _plain(name: str) -> str:
    return re.sub(r"[\s_.#-]", "", name.casefold())
