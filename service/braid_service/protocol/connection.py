"""uvicorn's httptools connection, with three parts of HTTP/1.1 that it lacks.

- Headers and trailers have a size limit. They are read before any API key is checked, so anyone
  could otherwise fill the memory with them.
- An offer to upgrade the protocol is ignored, and the request keeps its body (RFC 9110, 7.8).
- A response that is sent before its request has ended closes the connection (RFC 9112, 9.6).

It also sends a response's head together with its body, which saves a system call and a packet.

This rests on uvicorn's internals, which is why pyproject.toml allows only one minor version of it.
"""

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from braid_service.protocol.problems import problem

MAX_HEADER_BYTES = 2**20

_LINGER_SECONDS = 30
_BAD_REQUEST = problem(
    400,
    "request: not valid HTTP, or an address over 65,535 bytes, "  # that limit is the parser's own
    f"or headers over {MAX_HEADER_BYTES >> 20} MiB",
    {"Connection": "close"},
)


class _LingeringTransport:
    """A transport whose `close` ends only the sending side at first.

    Closing a socket on which data still arrives resets the connection. A client that sends its
    whole body before it reads would then never see the response.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.write = transport.write
        self.is_closing = transport.is_closing
        self.is_lingering = False

    def close(self) -> None:
        if not self.is_closing():
            self.is_lingering = True
            self._transport.write_eof()
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._transport.close)


class _JoiningTransport:
    """A transport that keeps a response's head until it can be sent with what follows."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.is_closing = transport.is_closing
        self._head = b""
        self._awaits_head = True

    def write(self, data: bytes) -> None:
        if self._awaits_head:
            self._head = data
            self._awaits_head = False
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def end_response(self) -> None:
        if self._head:
            self.write(b"")
        self._awaits_head = True

    def close(self) -> None:
        self.end_response()
        self._transport.close()


class Connection(HttpToolsProtocol):
    _header_bytes = 0  # received since the last complete head, piece of body or request
    _keep_alive = False  # whether the connection stays open once the request has been read

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._lingering_transport = _LingeringTransport(transport)
        self._joining_transport = _JoiningTransport(transport)

    def data_received(self, data: bytes) -> None:
        if self._lingering_transport.is_lingering:
            return

        self._unset_keepalive_if_required()
        self._header_bytes += len(data)
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self._refuse()
            return

        if self._header_bytes > MAX_HEADER_BYTES:
            self._refuse()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        if self.parser.should_upgrade():
            return  # `_parse` reads this request again, without its offer
        super().on_headers_complete()

        # The parser reports trailers as headers, and they must not join those of the request.
        self.headers = []

        # Until the request has ended, a response to it closes the connection.
        self._keep_alive = self.cycle.keep_alive
        self.cycle.keep_alive = False
        self.cycle.transport = cast(asyncio.Transport, self._lingering_transport)

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        if self.parser.should_upgrade():
            return
        super().on_message_complete()

        if not self.cycle.response_started:
            self.cycle.keep_alive = self._keep_alive
            self.cycle.transport = cast(asyncio.Transport, self._joining_transport)

    def on_response_complete(self) -> None:
        self._joining_transport.end_response()
        super().on_response_complete()

    def shutdown(self) -> None:
        self._keep_alive = False
        super().shutdown()

    def _parse(self, data: bytes) -> None:
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                # The parser stopped after the head, taking the rest for another protocol.
                [end_of_head] = upgrade.args
                data = self._head_without_upgrade() + data[end_of_head:]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn

    def _head_without_upgrade(self) -> bytes:
        """Return the request's head as the client would have sent it without `Upgrade`."""
        method = self.parser.get_method()
        if method == b"CONNECT":  # the parser takes it for an upgrade, whatever its headers
            raise httptools.HttpParserError("this server is not a proxy")

        version = self.parser.get_http_version().encode()
        headers = [(name, value) for name, value in self.headers if name != b"upgrade"]
        return _format_head(b"%s %s HTTP/%s" % (method, self.url, version), headers)

    def _refuse(self) -> None:
        head = _format_head(b"HTTP/1.1 400 Bad Request", _BAD_REQUEST.raw_headers)
        self.transport.write(head + _BAD_REQUEST.body)
        self.transport.close()


def _format_head(first_line: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    lines = [first_line, *(b"%s: %s" % header for header in headers)]
    return b"\r\n".join(lines) + b"\r\n\r\n"
