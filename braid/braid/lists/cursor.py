"""The cursor names the items already served, so any replica can give the next page.

It is their sorted keys as variable-length gaps, after a checksum, in URL-safe base64.
"""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode

from braid.errors import InvalidError

DEPTH = 2_000  # items; even in a catalogue of millions, that many fit a URL of 8 kB
LONGEST_CURSOR = 8_000


def encode(served: list[int]) -> str:
    gaps = bytearray()
    last = 0
    for key in sorted(served):
        gap, last = key - last, key
        while gap > 127:
            gaps.append(gap & 127 | 128)
            gap >>= 7
        gaps.append(gap)
    return urlsafe_b64encode(_checksum(gaps) + gaps).rstrip(b"=").decode()


def decode(cursor: str) -> list[int]:
    refusal = InvalidError("cursor: this is not the `next` of a former answer")
    try:
        content = urlsafe_b64decode(cursor + "==")
    except ValueError:
        raise refusal from None
    checksum, gaps = content[:4], content[4:]
    if checksum != _checksum(gaps):
        raise refusal
    served = []
    key = shift = 0
    for byte in gaps:
        key += (byte & 127) << shift
        shift = shift + 7 if byte > 127 else 0
        if not shift:
            served.append(key)
    return served


def _checksum(gaps: bytes | bytearray) -> bytes:
    return zlib.crc32(gaps, 1).to_bytes(4)
