"""How text and lists are written in a cell, in both directions."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress

import orjson

# A spreadsheet runs what starts so as a formula. Apostrophes before it count, so that text that
# happens to look guarded is guarded again and comes back whole.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_PYTHON_LIST = re.compile(r"\['[^\\\0]*['\"]\]")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def read_list(cell: str) -> list[str]:
    """From `a|b`, or from a list as JSON or Python writes it."""
    if (listed := bracketed_list(cell)) is not None:
        return listed
    return [part.strip() for part in cell.split("|") if part.strip()]


def bracketed_list(cell: str) -> list[str] | None:
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        if cell[:1] == "[":
            value = ast.literal_eval(cell) if _PYTHON_LIST.fullmatch(cell) else orjson.loads(cell)
            if isinstance(value, list) and all(type(one) in (str, int) for one in value):
                return [str(one) for one in value]
    return None


def write_list(values: Sequence[str]) -> str:
    joined = "|".join(values)
    return joined if read_list(joined) == list(values) else orjson.dumps(values).decode()


def write(value: object) -> object:
    """What `csv` should put in the cell."""
    match value:
        case str():
            return guard(value)
        case bool():
            return str(value).lower()
        case list():
            return guard(write_list(value))
        case dict():
            return orjson.dumps(value).decode() if value else None
    return value
