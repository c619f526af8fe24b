"""Limits, overload and cancellation."""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import nearwise as nw
from nearwise.v1 import collection_service_pb2 as pb
from nearwise.v1 import search_service_pb2 as search_pb
from nearwise_server.api.handlers import collections
from nearwise_server.core.memory import budget
from tests.support.servers import (
    in_process,
    method_of,
    open_channel,
    outcome,
    start_call,
    unloaded,
    wait_until,
)

LIST = pb.ListCollectionsRequest()


def call(channel, request, **options):
    return start_call(channel, method_of(request), [request], **options)


def is_serving(channel):
    reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30)
    return reply.status == reply.SERVING


def test_health_waits_for_the_data(tmp_path):
    with unloaded(tmp_path) as server, open_channel(server.address) as channel:
        assert not is_serving(channel)
        assert outcome(call(channel, LIST)) == "UNAVAILABLE/UNAVAILABLE"
        server.load()
        assert is_serving(channel)


def test_overload_is_told_from_too_large_and_spares_health_checks(tmp_path):
    with in_process(tmp_path, max_calls=2) as server, open_channel(server.address) as channel:
        parts = queue.SimpleQueue()
        bulk_write = method_of(pb.BulkWriteRequest())
        slow = [start_call(channel, bulk_write, iter(parts.get, None)) for _ in range(2)]
        wait_until(lambda: server._admission.running == 2)
        assert outcome(call(channel, LIST)) == "UNAVAILABLE/OVERLOADED"
        assert is_serving(channel)
        for each in slow:
            each.cancel()
        for _ in slow:
            parts.put(None)
        wait_until(lambda: server._admission.running == 0)
        assert outcome(call(channel, LIST)) == "OK"
        too_large = start_call(channel, method_of(LIST), [bytes(65 << 20)])
        assert outcome(too_large).startswith("RESOURCE_EXHAUSTED")


def test_a_huge_join_lets_others_in_and_stops_when_its_caller_goes(tmp_path):
    vectors = np.random.default_rng(0).random((100_000, 16))
    request = search_pb.JoinRequest(collection="big", k=2000)
    with in_process(tmp_path) as server, nw.connect(server.address, timeout=None) as client:
        big = client.create_collection("big", kind="dense", ids=range(100_000), items=vectors)
        with ThreadPoolExecutor() as pool, open_channel(server.address) as channel:
            join = call(channel, request)
            next(join)
            ended = pool.submit(outcome, join)
            assert is_serving(channel)
            assert big.search(vectors[7], k=1).ids == [7]
            join.cancel()
            assert ended.result().startswith("CANCELLED")
            assert outcome(call(channel, request, timeout=0.1)).startswith("DEADLINE_EXCEEDED")
            wait_until(lambda: server._admission.running == 0, seconds=10)


def test_a_full_server_refuses_to_grow_but_can_be_searched_and_emptied(tmp_path):
    with in_process(tmp_path) as server, nw.connect(server.address, timeout=None) as client:
        items = client.create_collection("c", ids=[1, 2], items=[{"a"}, {"b"}])
        budget.set_limit(1 << 20)
        with pytest.raises(nw.LimitExceeded, match="limit of 1 MiB"):
            items.upsert([3], [{"c"}])
        with pytest.raises(nw.LimitExceeded, match="this call would not fit"):
            client.matrix(np.ones((1000, 100)), measure="cosine")
        assert items.search({"b"}, k=1).ids == [2]
        assert (items.delete([1]), len(items)) == (1, 1)
        client.drop_collection("c")


def test_names_are_only_names(client):
    for name in ("../../up", "'; DROP TABLE nearwise_things; --", "ü" * 255):
        client.create_collection(name)
        assert name in client.collections()
        client.drop_collection(name)
    for name, error in (
        ("", nw.InvalidInput),
        ("a\0", nw.InvalidInput),
        ("a" * 256, nw.LimitExceeded),
    ):
        with pytest.raises(error, match="name"):
            client.create_collection(name)


def test_a_panic_in_a_library_ends_its_call(tmp_path, monkeypatch):
    def panic(*_):
        raise pl.exceptions.PanicException

    for method in ("list_collections", "get_items"):
        monkeypatch.setattr(collections.Handler, method, panic)
    with in_process(tmp_path) as server, open_channel(server.address) as channel:
        for request in (LIST, pb.GetItemsRequest(collection="c")):
            assert outcome(call(channel, request)) == "INTERNAL/INTERNAL"


def test_a_bug_is_logged_and_not_shown(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(collections.Handler, "list_collections", lambda *_: {}["inner"])
    with in_process(tmp_path) as server, open_channel(server.address) as channel:
        failed = call(channel, LIST)
        assert outcome(failed) == "INTERNAL/INTERNAL"
        assert "inner" not in failed.details()
    assert "KeyError: 'inner'" in caplog.text
