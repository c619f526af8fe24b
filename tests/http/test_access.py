"""Keys, other origins, TLS, limits, cancelling, workers and draining."""

import json
import shutil
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from nearwise_server.api.handlers import compare
from nearwise_server.core.errors import CannotStart
from nearwise_server.core.parallel import check_cancelled
from tests.api.test_access import self_signed
from tests.support.http import Http
from tests.support.servers import in_process, unloaded, wait_until

ANY_PORT = "127.0.0.1:0"
KEYS = """
keys = [
    {key = "writer", access = "write", prefix = "a/", max_calls = 1},
    {key = "reader", access = "read"},
]
"""
MATRIX = {"rows": ["a"]}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1", "origin": "http://[::1]:1"}, 200),
        ({"sec_fetch_site": "same-origin"}, 200),
        ({"content_type": "application/JSON; charset=utf-8"}, 200),
        ({"host": "page.example", "origin": "http://page.example"}, 403),
        ({"host": "localhost.page.example", "sec_fetch_site": "same-origin"}, 403),
        ({"origin": "http://page.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"sec_fetch_site": "same-site"}, 403),
        ({"content_type": "text/plain"}, 415),
        ({"content_type": "application/x-www-form-urlencoded"}, 415),
    ],
    ids=str,
)
def test_a_page_from_elsewhere_cannot_call(web, headers, status):
    reply = web.post("collections", {}, **headers)
    assert reply.status == status
    assert "access-control-allow-origin" not in reply.headers


def test_a_write_is_never_a_get(web):
    reply = web.send("GET", "/v1/recommenders/any/configure")
    assert (reply.status, reply.headers["allow"]) == (405, "POST")


@pytest.mark.parametrize("path", ["/../app.py", "/%2e%2e/app.py", "/%00", "/absent.js"])
def test_only_the_consoles_files_are_served(web, path):
    assert web.send("GET", path).status == 404


def announce_body(web, size):
    """Sends the head of a request alone, and returns the status of the answer."""
    with closing(web.connect()) as connection:
        headers = {"Content-Type": "application/json", "Content-Length": str(size)}
        connection.request("POST", "/v1/compare", b"{", headers)
        return connection.getresponse().status


def test_a_body_past_the_limit_is_refused_unread(web):
    assert announce_body(web, (64 << 20) + 1) == 413


def test_headers_past_the_limit_are_refused(web):
    with closing(web.connect()) as connection:
        connection.send(b"GET /health HTTP/1.1\r\nHost: localhost\r\nLong: " + b"x" * 66_000)
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 400")


def test_keys_scopes_quotas_and_allowed_origins(tmp_path):
    (tmp_path / "keys").write_text(KEYS)
    origin = "https://app.example"
    settings = {"http": ANY_PORT, "http_origins": origin, "keys_file": tmp_path / "keys"}
    with in_process(tmp_path / "store", **settings) as server:
        nobody, writer, reader = (
            Http(server.http_address, key) for key in (None, "writer", "reader")
        )
        assert announce_body(nobody, 1000) == nobody.send("GET", "/v1/backup").status == 401
        assert nobody.send("GET", "/health").status == 200
        writer("create_collection", name="a/docs")
        row = {"id": "1" * 17, "item": "x"}
        assert writer.load("collections/a/docs/upsert", [row]).json == {"value": 1}
        assert writer.post("create_collection", {"name": "b"}).status == 403
        assert reader.load("collections/a/docs/upsert", [row]).status == 403
        assert reader.post("drop_collection", {"name": "a/docs"}).status == 403
        asked = nobody.send("OPTIONS", "/v1/collections", origin=origin)
        assert "authorization" in asked.headers["access-control-allow-headers"]
        reply = reader.post("collections", {}, origin=origin, host="nearwise.example")
        assert reply.json == {"value": ["a/docs"]}
        assert reply.headers["access-control-allow-origin"] == origin
        assert reader.post("collections", {}, origin="https://other.example").status == 403


def test_http_beyond_loopback_needs_a_key(tmp_path):
    with pytest.raises(CannotStart, match="other machines"):
        unloaded(tmp_path, http="0.0.0.0:0")


def test_a_taken_port_is_reported(tmp_path, web):
    with pytest.raises(CannotStart, match="cannot serve HTTP"):
        unloaded(tmp_path, http=web.address)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_tls_and_client_certificates(tmp_path):
    own, known, stranger = (self_signed(tmp_path, name) for name in ("own", "known", "stranger"))

    def caller(*certificate):
        context = ssl.create_default_context(cafile=own[0])
        context.check_hostname = False
        if certificate:
            context.load_cert_chain(*certificate)
        return Http(server.http_address, tls=context)

    files = {"tls_cert": own[0], "tls_key": own[1], "tls_client_ca": known[0]}
    with in_process(tmp_path / "store", http=ANY_PORT, **files) as server:
        assert caller(*known)("collections") == {"value": []}
        for refused in Http(server.http_address), caller(), caller(*stranger):
            with pytest.raises((ssl.SSLError, ConnectionError)):
                refused("collections")


@pytest.fixture
def held_matrix(monkeypatch):
    """Makes `matrix` wait to be released or cancelled. Gives the events of its life."""
    started, released, ended = (threading.Event() for _ in range(3))
    matrix = compare.Handler.matrix

    def held(self, request):
        started.set()
        try:
            while not released.wait(0.01):
                check_cancelled()
        finally:
            ended.set()
        return matrix(self, request)

    monkeypatch.setattr(compare.Handler, "matrix", held)
    yield started, released, ended
    released.set()


def test_a_disconnect_cancels(web, held_matrix):
    started, _, ended = held_matrix
    with closing(web.connect()) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/v1/matrix", json.dumps(MATRIX), headers)
        assert started.wait(30)
    assert ended.wait(30)


def test_a_load_that_is_cut_off_writes_nothing(web, web_server, python, name):
    stored = python.create_collection(name)
    with closing(web.connect()) as connection:
        headers = {"Content-Type": "application/x-ndjson", "Content-Length": str(1 << 30)}
        lines = "".join(json.dumps({"id": n, "item": "x" * 999}) + "\n" for n in range(3000))
        connection.request("POST", f"/v1/collections/{name}/upsert", lines, headers)
        wait_until(lambda: web_server._admission.running)
    wait_until(lambda: not web_server._admission.running)
    assert len(stored) == 0


def test_health_follows_loading_and_a_drain_finishes_calls(tmp_path, held_matrix):
    started, released, _ = held_matrix
    with ThreadPoolExecutor() as threads:
        with unloaded(tmp_path, http=ANY_PORT, drain_seconds=30) as server:
            web = Http(server.http_address)
            assert web.send("GET", "/health").status == web.post("collections", {}).status == 503
            server.load()
            assert web.send("GET", "/health").status == 200
            running = threads.submit(web, "matrix", **MATRIX)
            assert started.wait(30)
            threading.Timer(0.3, released.set).start()
        assert running.result()["value"] == [[1]]
