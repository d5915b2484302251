"""How text and lists are written in a cell of a CSV file, and read back from one."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress

import orjson

LIST_SEPARATOR = "|"
TAG_SEPARATORS = (LIST_SEPARATOR, ";", ",")

# A spreadsheet runs what starts so as a formula. Apostrophes before it count, so that text that
# happens to look escaped is escaped again and comes back whole.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_PYTHON_LIST = re.compile(r"\['[^\\\0]*['\"]\]")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def parse_list(cell: str, separator: str = LIST_SEPARATOR) -> list[str]:
    """Return the values of `a|b`, or of a list as JSON or Python writes it."""
    if (values := parse_bracketed_list(cell)) is not None:
        return values
    return [part.strip() for part in cell.split(separator) if part.strip()]


def parse_bracketed_list(cell: str) -> list[str] | None:
    """Return the values of a JSON or Python list of text and integers, or None for other text."""
    if not cell.startswith("["):
        return None

    with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        values = ast.literal_eval(cell) if _PYTHON_LIST.fullmatch(cell) else orjson.loads(cell)
        if isinstance(values, list) and all(type(value) in (str, int) for value in values):
            return [str(value) for value in values]
    return None


def format_cell(value: object) -> object:
    """Return what the `csv` module should write for a value."""
    match value:
        case str():
            return escape_formula(value)
        case bool():
            return str(value).lower()
        case float() if _THREE_DECIMALS.fullmatch(str(value)):
            return f"{value}0"  # 1.234 might be read as more than a thousand
        case list() if value and isinstance(value[0], str):
            return escape_formula(_format_list(value))
        case list() | dict():
            return orjson.dumps(value).decode() if value else None
    return value


def _format_list(values: Sequence[str]) -> str:
    """Return `a|b` where that can be read in only one way, and otherwise a JSON list."""
    joined = LIST_SEPARATOR.join(values)
    may_be_split = len(values) == 1 and any(separator in joined for separator in TAG_SEPARATORS)
    if may_be_split or parse_list(joined) != list(values):
        return orjson.dumps(values).decode()
    return joined
