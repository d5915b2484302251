"""Splits text in any script into words, and turns words or tags into sparse rows."""

import html
import re
import unicodedata
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import regex

from braid.arrays import CSRMatrix, Vector, packed
from braid.changes import StoredItem

_MARKUP = regex.compile(
    r"<(script|style)\b[^<>]*+>.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|</?[a-z][^<>]*+>"
    r"|(?<=\])\([^()\s]*+\)|https?://[!-~]++",
    regex.DOTALL | regex.IGNORECASE,
)
_MARKUP_SIGNS = ("<", "](", "://")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hangul}]"
_UNSPACED_RUN = regex.compile(rf"(?V1)[{_UNSPACED}&&[\p{{L}}\p{{M}}]]+")
_LETTER = regex.compile(r"\P{M}\p{M}*")
_IDEOGRAPH = regex.compile(r"\p{Han}")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]{1,39}")
_ASCII_WORD = re.compile(r"[a-z0-9]{2,40}")  # It finds the same, several times as fast.


def tokenize(text: str) -> list[str]:
    """Return a text's words in lower case, without its markup.

    Scripts that do not put spaces between words give overlapping pairs of letters, and single
    ideographs. Korean is among them because it joins particles to its words.
    """
    plain = html.unescape(text)
    if any(map(plain.__contains__, _MARKUP_SIGNS)):
        plain = _MARKUP.sub(" ", plain)
    plain = unicodedata.normalize("NFKC", plain).casefold()
    if plain.isascii():
        return _ASCII_WORD.findall(plain)

    words = _WORD.findall(_UNSPACED_RUN.sub(" ", plain))
    for run in _UNSPACED_RUN.findall(plain):
        letters = _LETTER.findall(run)
        words += map(str.__add__, letters, letters[1:])
        words += _IDEOGRAPH.findall(run)
    return words


def words_of(item: StoredItem) -> list[str]:
    """Return the words of an item's title and text."""
    return tokenize(f"{item.title or ''}\n{item.text or ''}")


def title_of(item: StoredItem) -> list[str]:
    """Return the words of an item's title."""
    return tokenize(item.title or "")


def tags_of(item: StoredItem) -> list[str]:
    """Return an item's distinct tags in lower case."""
    return sorted({tag.casefold() for tag in item.tags})


def count_columns(documents: Iterable[Iterable[int]]) -> CSRMatrix:
    """Return how often each document holds each column. The column -1 is ignored."""
    indptr = [0]
    all_columns = array("i")
    for document in documents:
        all_columns.extend(document)
        indptr.append(len(all_columns))

    height = len(indptr) - 1
    columns = np.asarray(all_columns)
    codes = packed(np.arange(height).repeat(np.diff(indptr)), columns)
    codes, counts = np.unique(codes[columns >= 0], return_counts=True)
    return CSRMatrix.unpacked(codes, counts, height)


def unit_length(rows: CSRMatrix, values: Vector) -> CSRMatrix:
    """Return the matrix with these values in place of its own, each row scaled to length 1."""
    owners = rows.owners
    norms = np.sqrt(np.bincount(owners, values * values, rows.height))
    return rows._replace(values=(values / norms[owners]).astype(np.float32))


def tf_idf(counts: CSRMatrix, idf: Vector) -> CSRMatrix:
    """Return rows of length 1, given each entry's idf, with diminishing returns on repeats."""
    return unit_length(counts, (1 + np.log(counts.values)) * idf)


def inverse_frequency(frequencies: Vector, document_count: int) -> Vector:
    """Return the terms' idf. It is always positive, so that a small catalogue keeps its words."""
    return np.log((document_count + 2) / (frequencies + 1)).astype(np.float32)


@dataclass(frozen=True)
class Vocabulary:
    """The words or the tags that a model knows, those that most documents hold first."""

    terms: tuple[str, ...]
    idf: Vector

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def count(self, documents: Iterable[Iterable[str]]) -> CSRMatrix:
        """Return how often each document holds each known term."""
        return count_columns(map(self.columns.get, document, repeat(-1)) for document in documents)

    def weigh(self, counts: CSRMatrix) -> CSRMatrix:
        """Return counts as tf-idf rows of length 1."""
        return tf_idf(counts, self.idf[counts.indices])
