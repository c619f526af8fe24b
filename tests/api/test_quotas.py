"""A key's quotas of stored bytes and of calls at once."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import nearwise as nw
from nearwise.v1 import collection_service_pb2 as pb
from tests.support.servers import (
    in_process,
    method_of,
    open_channel,
    outcome,
    start_call,
    wait_until,
)

KEYS = """
[[keys]]
key = "small"
access = "write"
prefix = "a/"
max_stored_bytes = 100_000

[[keys]]
key = "slow"
access = "write"
max_calls = 2
"""
# A little over 30,000 bytes, so three fit the quota and four do not.
THIRD = {"kind": "dense", "ids": range(25), "items": np.ones((25, 100))}


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "keys.toml").write_text(KEYS)
    return {"store": tmp_path, "api_key": "root", "keys_file": tmp_path / "keys.toml"}


def test_stored_bytes_are_counted_over_a_prefix_and_across_restarts(settings):
    with in_process(**settings) as server, nw.connect(server.address, "root") as root:
        for name in ("a/1", "a/2", "b/1", "b/2"):
            root.create_collection(name, **THIRD)
    with (
        in_process(**settings) as server,
        nw.connect(server.address, "small") as tenant,
        nw.connect(server.address, "root") as root,
    ):
        items = tenant.create_collection("a/3", **THIRD)
        for grow in (
            lambda: tenant.create_collection("a/4", **THIRD),
            lambda: items.upsert(range(25, 50), THIRD["items"]),
            lambda: tenant.create_graph("a/roads", [(n, n + 1) for n in range(2000)]),
        ):
            with pytest.raises(nw.LimitExceeded, match="max_stored_bytes"):
                grow()
        assert (tenant.collections(), tenant.graphs(), len(items)) == (
            ["a/1", "a/2", "a/3"],
            [],
            25,
        )

        root.create_collection("a/gift", **THIRD)  # The tenant is now past its quota.
        assert items.upsert([0], np.zeros((1, 100))) == 1
        assert items.delete([1]) == 1
        tenant.drop_collection("a/gift")
        tenant.drop_collection("a/1")
        assert items.upsert(range(25, 50), THIRD["items"]) == 25


def create_at_once(clients, count):
    def create(number):
        with suppress(nw.LimitExceeded):
            clients[number % len(clients)].create_collection(f"a/{number}", **THIRD)
            return 1
        return 0

    with ThreadPoolExecutor(count) as pool:
        return sum(pool.map(create, range(count)))


def test_writes_at_once_cannot_share_the_same_room(settings):
    with in_process(**settings) as server, nw.connect(server.address, "small") as tenant:
        assert create_at_once([tenant], 16) == len(tenant.collections()) == 3


def test_a_key_at_its_quota_of_calls_holds_up_no_other(settings):
    listing, parts = pb.ListCollectionsRequest(), queue.SimpleQueue()
    with in_process(**settings) as server, open_channel(server.address) as channel:

        def list_as(key):
            return outcome(start_call(channel, method_of(listing), [listing], key))

        bulk_write = method_of(pb.BulkWriteRequest())
        held = [start_call(channel, bulk_write, iter(parts.get, None), "slow") for _ in range(2)]
        wait_until(lambda: server._admission.running == 2)
        assert (list_as("slow"), list_as("root")) == ("UNAVAILABLE/OVERLOADED", "OK")
        for each in held:
            each.cancel()
        for _ in held:
            parts.put(None)
        wait_until(lambda: list_as("slow") == "OK")
