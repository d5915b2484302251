"""HTTP/1.1 on the wire: upgrades, trailers, limits and early answers."""

import http.client
import json
import socket
from contextlib import closing, contextmanager

import pytest

from braid import limits

MIB = 2**20
# What Java's standard client adds to every request over plain HTTP.
H2C = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAAAAIAAAAB"]
CHUNKED = "Transfer-Encoding: chunked"


@contextmanager
def connect(server):
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), 20) as connection:
        yield connection


def head(server, request_line, *headers, with_key=True):
    lines = [f"{request_line} HTTP/1.1", "Host: braid", *headers]
    if with_key:
        lines.append(f"Authorization: Bearer {server.key}")
    return "\r\n".join([*lines, "", ""]).encode()


def chunk(content):
    return b"%x\r\n%s\r\n" % (len(content), content)


def read_response(connection):
    """Return the next response's status, its Connection header and its JSON."""
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.getheader("Connection"), json.load(response)


@pytest.mark.parametrize("framing", ["length", "chunks", "closing"])
def test_a_request_that_offers_an_upgrade_keeps_its_body(server, framing):
    body = json.dumps({"user": "java", "item": "bread-1"}).encode()
    length = f"Content-Length: {len(body)}"
    request = {
        "length": head(server, "POST /events", *H2C, length) + body,
        "chunks": head(server, "POST /events", *H2C, CHUNKED) + chunk(body) + chunk(b""),
        "closing": head(server, "POST /events", *H2C, "Connection: close", length) + body,
    }[framing]

    with connect(server) as connection:
        connection.sendall(request)
        status, _, answer = read_response(connection)

    assert (status, answer) == (200, {"stored": 1})
    assert server.delete("/events", user="java") == {"deleted": 1}


def test_the_body_of_an_upgrade_request_may_come_later_and_the_connection_goes_on(server):
    body = b'{"model": "magic"}'
    headers = [*H2C, f"Content-Length: {len(body)}", "Expect: 100-continue"]

    with connect(server) as connection:
        connection.sendall(head(server, "POST /admin/retrain", *headers))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        status, _, answer = read_response(connection)
        assert status == 422
        assert "magic" in answer["detail"]

        connection.sendall(head(server, "GET /health/live", *H2C))
        assert read_response(connection) == (200, None, {"status": "ok"})


def test_a_request_for_a_tunnel_is_refused(server):
    with connect(server) as connection:
        connection.sendall(head(server, "CONNECT /events"))
        assert read_response(connection)[:2] == (400, "close")


def test_endless_headers_are_refused_without_a_key(server):
    with connect(server) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nLong: ".ljust(MIB + 1, b"x"))
        assert b"headers over 1 MiB" in connection.makefile("rb").read()


@pytest.mark.parametrize("start", [b"0\r\nLong: ", b"1;long="], ids=["trailer", "chunk extension"])
def test_the_header_limit_also_holds_after_the_head(server, start):
    with connect(server) as connection:
        connection.sendall(head(server, "POST /events", CHUNKED, "Expect: 100-continue"))
        assert b"100" in connection.recv(100)
        connection.sendall(start.ljust(MIB + 1, b"x"))
        assert b"headers over 1 MiB" in connection.makefile("rb").read()


def test_a_trailer_does_not_count_as_a_header(server):
    request = head(server, "POST /events", CHUNKED, with_key=False) + chunk(b"[]")
    trailer = f"0\r\nAuthorization: Bearer {server.key}\r\n\r\n".encode()

    with connect(server) as connection:
        connection.sendall(request + trailer)
        assert read_response(connection)[0] == 401


@pytest.mark.parametrize(
    ("header", "start", "status"),
    [
        (f"Content-Length: {limits.MAX_BODY_BYTES + 1}", b"", 413),
        ("Content-Length: 1000000", b"[" * 17, 422),
        ("Content-Length: 30000000", b"[" + b"0," * 2_000_001, 413),
        (CHUNKED, b"fffffff\r\n" + b" " * (limits.MAX_BODY_BYTES + 1), 413),
    ],
    ids=["declared size", "nesting", "values", "streamed size"],
)
def test_a_body_past_a_limit_is_refused_before_its_end_and_the_connection_closed(
    server, header, start, status
):
    with connect(server) as connection:
        connection.sendall(head(server, "POST /events", header) + start)
        assert read_response(connection)[:2] == (status, "close")
        assert connection.recv(1) == b""


def test_what_follows_an_early_answer_is_not_read_as_a_request(server):
    body = b'{"user": "too-late", "item": "bread-1"}'
    following = head(server, "POST /events", f"Content-Length: {len(body)}") + body

    with connect(server) as connection:
        connection.sendall(head(server, "POST /events", CHUNKED, with_key=False))
        assert read_response(connection)[:2] == (401, "close")
        connection.sendall(chunk(b"") + following)
        assert connection.recv(1) == b""

    assert server.get("/users", q="too-late")["users"] == []


def test_a_client_that_sends_all_before_it_reads_still_gets_the_413(server):
    headers = {"Authorization": f"Bearer {server.key}"}
    client = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=60)

    with closing(client):
        client.request("POST", "/events", b" " * (limits.MAX_BODY_BYTES + 1), headers)
        with client.getresponse() as response:
            assert response.status == 413
