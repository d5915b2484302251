"""Reading a JSON body, and refusing one that is too large before it has all arrived."""

from itertools import accumulate

from starlette.requests import ClientDisconnect, Request

from braid import limits
from braid.errors import BraidError, InvalidError

NESTING = 16
VALUES = 2_000_000  # parsed, a value takes far more memory than the two bytes it can be sent in

_STEPS = dict.fromkeys(b"[{", 1) | dict.fromkeys(b"]}", -1)
_NOT_BRACKETS = bytes(set(range(256)) - set(_STEPS))


class TooLargeError(BraidError):
    status = 413

    def __init__(self, most: str) -> None:
        super().__init__(f"body: at most {most} in one request; send it in parts")


class Outline:
    """Measures JSON piece by piece, without parsing it."""

    def __init__(self) -> None:
        self._size = self._values = self._depth = 0
        self._in_string = False
        self._open_escape = b""

    def add(self, piece: bytes) -> None:
        """Raises once the text so far is past a limit."""
        self._size += len(piece)
        _check_size(self._size)
        structure = self._outside_strings(piece)
        brackets = structure.translate(None, _NOT_BRACKETS)
        self._values += structure.count(b",") + len(brackets) // 2
        if self._values > VALUES:
            raise TooLargeError(f"{VALUES:,} values")
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=self._depth))
        if max(depths) > NESTING:
            raise InvalidError(f"body: nested more than {NESTING} deep")
        self._depth = depths[-1]

    def _outside_strings(self, piece: bytes) -> bytes:
        plain = (self._open_escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if plain.endswith(b"\\") else b""
        parts = plain.split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string ^= len(parts) % 2 == 0
        return outside


async def read_body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    outline, pieces = Outline(), []
    try:
        async for piece in request.stream():
            outline.add(piece)
            pieces.append(piece)
    except ClientDisconnect:
        raise InvalidError("body: the connection closed before its end") from None
    return b"".join(pieces)


def _check_size(size: int) -> None:
    if size > limits.MAX_BODY_BYTES:
        raise TooLargeError(f"{limits.MAX_BODY_BYTES >> 20} MiB")
