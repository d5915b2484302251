"""Reading a JSON body, and refusing one that is too large before it has all arrived."""

from itertools import accumulate

from starlette.requests import ClientDisconnect, Request

from braid import limits
from braid.errors import BraidError, InvalidError

MAX_DEPTH = 16
MAX_VALUES = 2_000_000  # once parsed, a value takes far more memory than its two bytes of text

_DEPTH_CHANGE = dict.fromkeys(b"[{", 1) | dict.fromkeys(b"]}", -1)
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(_DEPTH_CHANGE))


class TooLargeError(BraidError):
    status = 413

    def __init__(self, limit: str) -> None:
        super().__init__(f"body: at most {limit} in one request; send it in parts")


class JsonLimits:
    """Measures the size, values and depth of JSON chunk by chunk, without parsing it."""

    def __init__(self, max_bytes: int = limits.MAX_BODY_BYTES) -> None:
        self._max_bytes = max_bytes
        self._size = 0
        self._values = 0
        self._depth = 0
        self._in_string = False
        self._pending_backslash = b""

    def check(self, chunk: bytes) -> None:
        """Take the next chunk, and raise if the text so far is past a limit."""
        self._size += len(chunk)
        _check_size(self._size, self._max_bytes)

        structure = self._without_strings(chunk)
        brackets = structure.translate(None, _ALL_BUT_BRACKETS)
        self._values += structure.count(b",") + len(brackets) // 2
        if self._values > MAX_VALUES:
            raise TooLargeError(f"{MAX_VALUES:,} values")

        depths = list(accumulate(map(_DEPTH_CHANGE.__getitem__, brackets), initial=self._depth))
        if max(depths) > MAX_DEPTH:
            raise InvalidError(f"body: nested more than {MAX_DEPTH} deep")
        self._depth = depths[-1]

    def _without_strings(self, chunk: bytes) -> bytes:
        """Return the bytes of the chunk that lie outside JSON strings."""
        unescaped = (self._pending_backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._pending_backslash = b"\\" if unescaped.endswith(b"\\") else b""

        # Between the quotes that remain, the parts lie inside and outside strings by turns.
        parts = unescaped.split(b'"')
        first_outside = 1 if self._in_string else 0
        quote_count = len(parts) - 1
        if quote_count % 2:
            self._in_string = not self._in_string
        return b"".join(parts[first_outside::2])


async def read_body(request: Request, max_bytes: int) -> bytes:
    """Return the request's body, or raise as soon as it passes a limit."""
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)

    json_limits = JsonLimits(max_bytes)
    chunks = []
    try:
        async for chunk in request.stream():
            json_limits.check(chunk)
            chunks.append(chunk)
    except ClientDisconnect:
        raise InvalidError("body: the connection closed before its end") from None
    return b"".join(chunks)


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLargeError(
            f"{max_bytes >> 20} MiB" if max_bytes >> 20 else f"{max_bytes >> 10} KiB"
        )
