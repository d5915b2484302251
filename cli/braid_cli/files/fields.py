"""Matches the names of a file's columns with the fields of a record."""

import re
from collections.abc import Collection, Mapping, Sequence

from braid.errors import InvalidError
from braid_cli.files.kinds import ATTRIBUTE_PREFIX, EVENTS, RecordKind
from braid_cli.files.table import Dialect, ReadReport, quoted

SKIPPED = "-"


def recognise(kind: RecordKind, names: Sequence[str], rename: Mapping[str, str]) -> dict[int, str]:
    """Return the field that each name stands for, by the name's position. Others are left out."""
    normalised = [_normalised(_renamed(name, rename)) for name in names]
    recognised = {}
    for field, declaration in kind.fields.items():
        present = [name for name in (field, *declaration.synonyms) if name in normalised]
        if present:
            recognised[normalised.index(present[0])] = field
    return recognised


def missing(kind: RecordKind, fields: Collection[str], dialect: Dialect) -> list[str]:
    """Return the required fields that neither these fields nor the user's options give."""
    return [
        field
        for field in kind.required_fields
        if field not in fields and field not in dialect.defaults
    ]


def assign(kind: RecordKind, names: Sequence[str], dialect: Dialect) -> list[str]:
    """Return the field that each column fills, or SKIPPED. No column is ignored unasked."""
    recognised = recognise(kind, names, dialect.rename)
    taken = {_normalised(_renamed(names[position], dialect.rename)) for position in recognised}

    fields: list[str] = []
    unknown = []
    for position, written in enumerate(names):
        name = _renamed(written, dialect.rename)
        named_by_user = bool(dialect.columns) or written.strip() in dialect.rename

        if position in recognised:
            fields.append(recognised[position])
        elif name == SKIPPED:
            fields.append(SKIPPED)
        elif _normalised(name) in taken or ATTRIBUTE_PREFIX + name in fields:
            raise InvalidError(
                f"two columns are called {quoted(name)}; skip one with --rename OLD=-, "
                "or name them all with --columns, where - skips one"
            )
        elif dialect.skip_rest and not named_by_user:
            fields.append(SKIPPED)
        elif kind.has_attributes:
            fields.append(ATTRIBUTE_PREFIX + name)
        else:
            unknown.append(written.strip())

    if unknown:
        raise InvalidError(_describe_unknown(kind, unknown, dialect.rename))
    return fields


def assign_header(
    kind: RecordKind, names: Sequence[str], dialect: Dialect, report: ReadReport
) -> list[str]:
    """Do as `assign` does for names that hold for a whole file, which must lack no column."""
    if unused := sorted(dialect.rename.keys() - set(names)):
        raise InvalidError(f"--rename names {quoted(unused[0])}, but no column is called so")

    fields = assign(kind, names, dialect)
    if lacking := missing(kind, fields, dialect):
        raise InvalidError(
            f"no column is called {' or '.join(lacking)}; {naming_advice(kind, lacking)}"
        )

    report.fields.update(zip(names, fields, strict=True))
    report.fields.pop(SKIPPED, None)
    return fields


def naming_advice(kind: RecordKind, lacking: Sequence[str]) -> str:
    """Return the ways to give required fields that the header does not name."""
    advice = (
        f"pass --rename OLD={lacking[0]}, or name all columns in order with --columns, "
        "where - skips one"
    )
    if kind is EVENTS and "user" in lacking:
        advice += "; if all events are one person's, pass --user ID"
    return advice


def _describe_unknown(kind: RecordKind, columns: Sequence[str], rename: Mapping[str, str]) -> str:
    names = ", ".join(quoted(_renamed(column, rename)) for column in columns)
    return (
        f"{names} {'is no field' if len(columns) == 1 else 'are no fields'} of {kind.name} "
        f"({', '.join(kind.fields)}); pass --rename {quoted(columns[0] + '=FIELD')} to use a "
        f"column, --rename {quoted(columns[0] + '=-')} to skip one, or --skip-rest to skip them all"
    )


def _renamed(name: str, rename: Mapping[str, str]) -> str:
    return rename.get(name.strip(), name.strip())


def _normalised(name: str) -> str:
    return re.sub(r"[\s_.#-]", "", name.casefold())
