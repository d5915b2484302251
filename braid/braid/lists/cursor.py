"""A cursor names the items that were already served, so that any replica can give the next page.

It is a checksum followed by the gaps between their sorted keys as varints, in URL-safe base64.
"""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode

from braid.errors import InvalidError

MAX_SERVED = 2_000
"""Even in a catalogue of millions, a cursor of so many items fits in a URL of 8 kB."""
MAX_CURSOR_LENGTH = 8_000

_CHECKSUM_BYTES = 4
_VALUE_BITS = 0x7F
_CONTINUES = 0x80


def encode(served: list[int]) -> str:
    """Return the cursor of a list that has served these items."""
    gaps = bytearray()
    previous = 0
    for key in sorted(served):
        gap = key - previous
        previous = key
        while gap > _VALUE_BITS:
            gaps.append(gap & _VALUE_BITS | _CONTINUES)
            gap >>= 7
        gaps.append(gap)
    return urlsafe_b64encode(_checksum(gaps) + gaps).rstrip(b"=").decode()


def decode(cursor: str) -> list[int]:
    """Return the items that a cursor names. Raises InvalidError if it is no cursor."""
    refusal = InvalidError("cursor: this is not the `next` of a former answer")
    try:
        content = urlsafe_b64decode(cursor + "==")
    except ValueError:
        raise refusal from None

    gaps = content[_CHECKSUM_BYTES:]
    if content[:_CHECKSUM_BYTES] != _checksum(gaps):
        raise refusal

    served = []
    key = 0
    shift = 0
    for byte in gaps:
        key += (byte & _VALUE_BITS) << shift
        if byte & _CONTINUES:
            shift += 7
        else:
            shift = 0
            served.append(key)
    return served


def _checksum(gaps: bytes | bytearray) -> bytes:
    return zlib.crc32(gaps, 1).to_bytes(_CHECKSUM_BYTES)
