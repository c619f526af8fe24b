"""Deadlines, retries, balancing, restarts and TLS."""

import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest

import nearwise as nw
from nearwise._inputs import split
from nearwise.v1 import search_service_pb2
from tools.with_server import serving


class Relay(grpc.GenericRpcHandler):
    """Stands between a client and the server. `behave` may change what becomes of each call."""

    def __init__(self, channel):
        self.channel, self.calls = channel, []
        self.behave = lambda forward, context: forward()

    def service(self, details):
        def handle(requests, context):
            self.calls.append(details.method.rpartition("/")[2])
            send = self.channel.stream_stream(details.method)
            yield from self.behave(lambda: list(send(iter(list(requests)))), context)

        return grpc.stream_stream_rpc_method_handler(handle)

    def fail(self, times, status=grpc.StatusCode.UNAVAILABLE, *, after_forwarding=False):
        failures = iter(range(times))

        def behave(forward, context):
            if next(failures, None) is None:
                return forward()
            if after_forwarding:
                forward()
            return context.abort(status, "made to fail")

        self.calls.clear()
        self.behave = behave


@pytest.fixture
def start_relay(address):
    with ExitStack() as stack:

        def start(credentials=None):
            relay = Relay(stack.enter_context(grpc.insecure_channel(address)))
            relay.server = grpc.server(ThreadPoolExecutor(4), [relay])
            if credentials is None:
                port = relay.server.add_insecure_port("127.0.0.1:0")
            else:
                port = relay.server.add_secure_port("127.0.0.1:0", credentials)
            relay.address = f"127.0.0.1:{port}"
            relay.server.start()
            stack.callback(relay.server.stop, 0)
            return relay

        yield start


@pytest.fixture
def relay(start_relay):
    return start_relay()


def empty_join_part():
    return search_service_pb2.JoinResponse(total=1).SerializeToString()


def until_cancelled(context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        ended.wait(20)


@pytest.mark.parametrize("part_bytes", [split.PART_BYTES, 100_000], ids=["one call", "a stream"])
def test_a_write_whose_reply_is_lost_is_applied_once(connect, relay, name, monkeypatch, part_bytes):
    monkeypatch.setattr(split, "PART_BYTES", part_bytes)
    docs = connect(relay.address, timeout=120).create_collection(name)
    relay.fail(2, after_forwarding=True)
    count = 20_000  # Above the 256 KiB that gRPC's own retries would buffer.
    assert docs.update(range(count), [{0: 1}] * count, "add") == count
    assert len(relay.calls) == 3
    assert docs.get([0, count - 1]).items == [{0: 1}, {0: 1}]


def test_a_creation_whose_reply_is_lost_does_not_clash_with_itself(connect, relay, name):
    client = connect(relay.address, timeout=120)
    client.collections()
    relay.fail(1, after_forwarding=True)
    assert client.create_collection(name).count() == 0


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (grpc.StatusCode.RESOURCE_EXHAUSTED, nw.LimitExceeded),
        (grpc.StatusCode.UNAUTHENTICATED, nw.Unauthenticated),
        (grpc.StatusCode.PERMISSION_DENIED, nw.PermissionDenied),
        (grpc.StatusCode.INTERNAL, nw.Error),
    ],
)
def test_other_failures_are_not_repeated(connect, relay, status, error):
    relay.fail(1, status)
    with pytest.raises(error, match="made to fail") as failure:
        connect(relay.address).collections()
    assert (type(failure.value), len(relay.calls)) == (error, 1)


@pytest.mark.parametrize("limit", [{"retry_for": 0.4}, {"timeout": 0.4}])
def test_retries_end(connect, relay, limit):
    client = connect(relay.address, **limit)
    client.with_timeout(60).collections()
    relay.fail(1000)
    with pytest.raises((nw.Unavailable, nw.DeadlineExceeded)):
        client.collections()
    assert len(relay.calls) <= 5


def test_a_wrong_address_is_not_waited_for(connect):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
    with pytest.raises(nw.Unavailable, match=address):
        connect(address, timeout=None, retry_for=3600).collections()


def test_silence_ends_a_call_and_progress_does_not(connect, relay, name):
    docs = connect(relay.address, timeout=120).create_collection(name).with_timeout(0.5)

    def trickle(forward, context):
        for _ in range(14):
            time.sleep(0.05)
            yield empty_join_part()

    def fall_silent(forward, context):
        yield empty_join_part()
        until_cancelled(context)

    relay.behave = trickle
    assert len(docs.join(k=1)) == 0
    relay.behave = fall_silent
    with pytest.raises(nw.DeadlineExceeded):
        docs.with_timeout(0.1).join(k=1)
    with pytest.raises(nw.DeadlineExceeded):
        docs.with_timeout(0.1).count()


def test_a_stream_starts_again_only_if_the_caller_has_seen_nothing(connect, relay, name):
    docs = connect(relay.address, timeout=120).create_collection(name, ids=[1, 2], items=["a", "a"])

    def break_off_once(forward, context):
        relay.fail(0)
        yield from forward()
        context.abort(grpc.StatusCode.UNAVAILABLE, "made to fail")

    relay.fail(1)
    assert len(list(docs.scan())) == 2
    relay.behave = break_off_once
    assert list(docs.join(0.5)) == [(1, 2, 1)]
    relay.behave = break_off_once
    with pytest.raises(nw.Unavailable):
        list(docs.scan())


def test_leaving_a_stream_cancels_it_and_a_slow_reader_is_no_timeout(connect, relay, name):
    docs = connect(relay.address, timeout=120).create_collection(name, ids=[1, 2], items=["a", "a"])
    replies, cancelled = [], threading.Event()

    def remember(forward, context):
        replies.extend(forward())
        return replies

    def never_end(forward, context):
        yield from replies * 2
        until_cancelled(context)
        cancelled.set()

    relay.behave = remember
    docs.join(0.5)
    relay.behave = never_end
    chunks = docs.with_timeout(0.3).iter_join(0.5)
    assert len(next(chunks)) == 1
    time.sleep(0.4)
    assert len(next(chunks)) == 1
    chunks.close()
    assert cancelled.wait(10)


def test_calls_are_spread_over_addresses_and_outlive_one(connect, start_relay):
    first, second = start_relay(), start_relay()
    client = connect([first.address, second.address])
    for _ in range(200):
        client.graphs()
        if first.calls and second.calls:
            break
    assert first.calls
    assert second.calls
    first.server.stop(0).wait()
    second.calls.clear()
    for _ in range(6):
        client.graphs()
    assert len(second.calls) == 6


def test_reads_ask_for_the_latest_write_until_the_store_has_lost_it(address, name):
    with nw.connect(address, timeout=120) as client:
        docs = client.create_collection(name, ids=[1], items=["a"])
        assert client.min_revision == docs.info().revision
        client.min_revision += 10**9
        assert len(docs) == 1
        assert client.min_revision == 0


def test_threads_share_a_client_across_a_restart(tmp_path):
    stop = threading.Event()

    def count_up(writer):
        acknowledged = 0
        while not stop.is_set() and acknowledged < 100_000:
            acknowledged += counters.update([writer], [{0: 1}], "add")
            time.sleep(0.002)
        return acknowledged

    with ExitStack() as stack:
        with serving(tmp_path) as address:
            client = stack.enter_context(nw.connect(address, timeout=120, retry_for=120))
            counters = client.create_collection("counters")
            counters.update(["first"], [{0: 1}], "add")
            pool = stack.enter_context(ThreadPoolExecutor(4))
            stack.callback(stop.set)
            writers = {writer: pool.submit(count_up, writer) for writer in "abcd"}
            time.sleep(0.2)
        with serving(tmp_path, address):
            assert counters.update(["second"], [{0: 1}], "add") == 1
            stop.set()
            totals = [{0: writing.result()} for writing in writers.values()]
            assert counters.get(list(writers)).items == totals


def test_a_closed_client_says_so(connect, address):
    client = connect(address)
    client.close()
    with pytest.raises(nw.Error, match="closed"):
        client.collections()


def make_identity(folder, name, kind="DNS"):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    options = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={kind}:{name}"]
    command = ["openssl", *options.split(), *names, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_mutual_tls(connect, start_relay, tmp_path):
    ca, server_key = make_identity(tmp_path, "server.test")
    certificate, key = make_identity(tmp_path, "client.test")
    pair = (server_key.read_bytes(), ca.read_bytes())
    relay = start_relay(grpc.ssl_server_credentials([pair], certificate.read_bytes(), True))
    good = nw.Tls(ca, certificate, key.read_bytes(), server_name="server.test")
    assert isinstance(connect(relay.address, tls=good).graphs(), list)
    for bad in (False, True, nw.Tls(ca, server_name="server.test"), nw.Tls(ca, certificate, key)):
        with pytest.raises(nw.Unavailable):
            connect(relay.address, tls=bad, retry_for=0).graphs()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_each_address_is_checked_against_its_own_name(connect, start_relay, tmp_path):
    relays, addresses, authorities = [], [], b""
    for host, kind in (("localhost", "DNS"), ("127.0.0.1", "IP")):
        certificate, key = make_identity(tmp_path, host, kind)
        pair = (key.read_bytes(), certificate.read_bytes())
        relays.append(start_relay(grpc.ssl_server_credentials([pair])))
        addresses.append(relays[-1].address.replace("127.0.0.1", host))
        authorities += pair[1]
    client = connect(addresses, tls=nw.Tls(authorities))
    for _ in range(4):
        client.graphs()
    assert [len(relay.calls) for relay in relays] == [2, 2]
