"""uvicorn's fast HTTP connection, with the limit on a request's head that it lacks."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from braid_service.protocol.problems import problem

HEAD_BYTES = 2**20

# The limit on the address is the parser's own.
_REFUSAL = problem(
    400,
    "request: not valid HTTP, or an address over 65,535 bytes, "
    f"or headers over {HEAD_BYTES >> 20} MiB",
    {"Connection": "close"},
)


class Connection(HttpToolsProtocol):
    """The head arrives before any key is checked, so anyone could fill the memory with one."""

    _head: int | None = None  # bytes received while a head is unfinished

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head = 0

    def on_headers_complete(self) -> None:
        self._head = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head is not None:
            self._head += len(data)
            if self._head > HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("")

    def send_400_response(self, msg: str) -> None:
        headers = b"".join(b"%s: %s\r\n" % header for header in _REFUSAL.raw_headers)
        self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%s\r\n%s" % (headers, _REFUSAL.body))
        self.transport.close()
