import socket
import threading
import time
from contextlib import closing
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.breaker import Breaker
from rembric_hooks.errors import UsageError
from rembric_hooks.limits import REPLY_BYTES
from rembric_hooks.network import Network
from rembric_hooks.responses import (
    CancelledError,
    ConnectError,
    DeadlineError,
    NetworkError,
    Response,
    ServerEvent,
    TooLargeError,
    server_events,
)
from rembric_hooks.urls import check_url, proxy_for
from tests.support.raw_server import make_authority, raw_server, whole

TOKEN = "marker-7f3a9c1e"


@pytest.fixture
def network():
    with closing(Network(private_http=True)) as pool:
        yield pool


def post(network, url, environ=None, seconds=30, token=TOKEN):
    return network.request("POST", url, environ=environ or {}, seconds=seconds, token=token, json={"é": 1})


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


def test_requests_share_one_connection(network):
    with raw_server(whole(b'{"ok": true}')) as server:
        assert [post(network, server.url).json() for _ in range(3)] == [{"ok": True}] * 3
    assert len(server.peers) == 1
    assert server.requests[0][1]["authorization"] == f"Bearer {TOKEN}"
    assert server.requests[0][2] == '{"é": 1}'.encode()


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nx-drip: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_cut_off_at_the_deadline(network, start):
    cut = threading.Event()

    def drip(handler):
        try:
            handler.wfile.write(start)
            while handler.wfile.write(b"x"):
                time.sleep(0.01)
        finally:
            cut.set()

    with raw_server(drip) as server:
        with pytest.raises(DeadlineError):
            post(network, server.url, seconds=0.5)
        assert not server.requests or cut.wait(30)


def test_cancelling_closes_a_reused_connection_that_has_no_answer_yet(network):
    closed = threading.Event()

    def answer(handler):
        if len(server.requests) == 1:
            return whole()(handler)
        exchange.cancel()
        handler.rfile.read()
        return closed.set()

    with raw_server(answer) as server:
        post(network, server.url)
        exchange = network.exchange("GET", server.url, environ={}, seconds=None)
        with pytest.raises(CancelledError), exchange:
            pass
        assert closed.wait(30)
    assert len(server.peers) == 1


def test_events_arrive_while_the_stream_is_open(network):
    def answer(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\ndata: first\n\n")
        handler.rfile.read()

    with raw_server(answer) as server, network.exchange("GET", server.url, environ={}, seconds=None) as reply:
        events = reply.events()
        assert next(events).data == "first"
        reply.cancel()
        with pytest.raises(CancelledError):
            next(events)


@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 90)))
def test_events_read_the_same_however_they_are_split(line_end, cuts):
    stream = "\ufeffid: 7\nretry: 500\n\n: ping\n\nevent: note\ndata: é\u2028\ndata:two\n\ndata: cut".encode()
    stream = stream.replace(b"\n", line_end)
    edges = [0, *sorted(cuts), len(stream)]
    assert list(server_events(stream[a:b] for a, b in zip(edges, edges[1:], strict=False))) == [  # noqa: RUF007
        ServerEvent("", "message", "7", 0.5),
        ServerEvent("é\u2028\ntwo", "note", "7", 0.5),
    ]


@pytest.mark.parametrize("piece", [b"x" * 4096, b"data: " + b"x" * 4096 + b"\n"])
def test_an_endless_event_is_refused(piece):
    with pytest.raises(TooLargeError):
        next(server_events(iter(lambda: piece, None)))


@pytest.mark.parametrize("length", [b"", b"content-length: %d\r\n" % (REPLY_BYTES + 1)])
def test_a_reply_past_the_limit_is_refused(network, length):
    reply = b"HTTP/1.1 200 OK\r\n" + length + b"\r\n" + bytes(REPLY_BYTES + 1)
    with raw_server(lambda handler: handler.wfile.write(reply)) as server, pytest.raises(TooLargeError):
        post(network, server.url)


def test_a_redirect_is_not_followed(network):
    with (
        raw_server(whole()) as other,
        raw_server(whole(b"", "307 Moved", f"location: {other.url}\r\n")) as server,
    ):
        assert post(network, server.url).status == 307
    assert not other.requests


def test_errors_never_quote_the_token(network):
    with raw_server(lambda handler: handler.wfile.write(f"{TOKEN}\r\n\r\n".encode())) as server:
        for token in (TOKEN, f"{TOKEN}\nx", f"{TOKEN}é"):
            with pytest.raises(NetworkError) as caught:
                post(network, server.url, token=token)
            assert TOKEN not in str(caught.value)


def test_a_closed_port_means_that_nothing_was_sent(network):
    with pytest.raises(ConnectError, match="refused"):
        post(network, closed_port())


def test_loopback_passes_by_a_dead_proxy(network):
    with raw_server(whole()) as server:
        assert (
            post(network, server.url, dict.fromkeys(("http_proxy", "ALL_PROXY"), closed_port())).status == 200
        )


def test_other_hosts_go_through_the_proxy_of_the_request(network):
    with raw_server(whole()) as proxy:
        post(network, "http://memory.internal:8787/healthz", {"HTTP_PROXY": proxy.url})
        with pytest.raises(ConnectError, match="needs https"):
            post(network, "http://memory.example/healthz", {"HTTP_PROXY": proxy.url})
    assert [line for line, _, _ in proxy.requests] == ["POST http://memory.internal:8787/healthz HTTP/1.1"]


@pytest.mark.parametrize(
    ("exempt", "host", "proxied"),
    [
        ("a.test, .corp.test", "m.corp.test", False),
        ("corp.test", "notcorp.test", True),
        ("10.0.0.0/8", "10.1.2.3", False),
        ("m.test:8787", "m.test:8787", False),
        ("*", "m.test", False),
    ],
)
def test_no_proxy(exempt, host, proxied):
    proxy = proxy_for(f"https://{host}/x", {"https_proxy": "proxy.test:3128", "NO_PROXY": exempt})
    assert proxy == ("http://proxy.test:3128" if proxied else "")


def test_a_private_authority_is_explained_and_then_trusted(network, tmp_path):
    tls, authority = make_authority(tmp_path)
    with raw_server(whole(), tls) as server:
        with pytest.raises(ConnectError, match=r"certificate verify failed.*SSL_CERT_FILE"):
            post(network, server.url)
        assert not server.requests
        assert post(network, server.url, {"SSL_CERT_FILE": str(authority)}).status == 200


@pytest.mark.parametrize(
    "url",
    ["", "ftp://h", "https://", "https://h:x", "https://me:hunter2@h", "https://h/a b", "http://10.0.0.5"],
)
def test_urls_that_are_refused(url):
    with pytest.raises(UsageError) as caught:
        check_url(url)
    assert "hunter2" not in str(caught.value)


def test_plain_http_reaches_private_networks_only_where_allowed():
    assert check_url(" HTTP://10.0.0.5:80/ ", private_http=True) == "http://10.0.0.5"
    assert check_url("http://[::1]:8787/") == "http://[::1]:8787"
    with pytest.raises(UsageError, match="https"):
        check_url("http://1.2.3.4", private_http=True)


def test_retry_after_in_both_forms():
    def wait(value):
        return Response(429, {"retry-after": value}, b"").retry_after

    assert (wait("7"), wait("soon"), wait("-1")) == (7, 0, 0)
    assert wait(formatdate(time.time() + 3600, usegmt=True)) > 3000


def test_being_down_is_shared_and_is_per_service(sandbox):
    Breaker(sandbox.folders, "one").failed()
    assert Breaker(sandbox.folders, "one").is_down
    assert not Breaker(sandbox.folders, "two").is_down
    Breaker(sandbox.folders, "one").succeeded()
    assert not Breaker(sandbox.folders, "one").is_down
