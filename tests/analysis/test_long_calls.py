"""A long job keeps its stream alive, and stops with its caller."""

import threading
import time

import psutil
import pytest

import nearwise as nw
from nearwise.v1 import analysis_service_pb2 as pb
from nearwise_server.api.handlers import heartbeat
from tests.support.servers import (
    in_process,
    method_of,
    open_channel,
    outcome,
    start_call,
    wait_until,
)


def merging_processes():
    def is_merging(process):
        try:
            return "nearwise_server.analysis.merging" in process.cmdline()
        except psutil.Error:
            return False

    return [*filter(is_merging, psutil.Process().children(recursive=True))]


def test_a_cancelled_linkage_ends_its_process(store, random):
    items = store(random.random((12_000, 64)), measure="js")
    items.cluster(2, ids=range(4))
    with pytest.raises(nw.DeadlineExceeded):
        items.with_timeout(0.5).cluster(2)
    deadline = time.monotonic() + 10
    while merging_processes() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not merging_processes()


def test_heartbeats_go_on_until_the_job_returns(monkeypatch):
    monkeypatch.setattr(heartbeat, "_SECONDS", 0.001)
    finish = threading.Event()

    def replies():
        yield (yield from heartbeat.with_heartbeat(lambda: finish.wait(10) and "result", "beat"))

    stream = replies()
    assert [next(stream), next(stream)] == ["beat", "beat"]
    finish.set()
    assert [*stream][-1] == "result"


def test_a_cancelled_kmeans_stops_before_it_has_converged(tmp_path, random):
    """Left alone, this one would run for many minutes."""
    with in_process(tmp_path) as server, nw.connect(server.address, timeout=120) as client:
        points = {"ids": range(60_000), "items": random.random((60_000, 32))}
        items = client.create_collection("points", kind="dense", measure="euclidean", **points)
        request = pb.ClusterRequest(space={"collection": "points"}, k=[10_000])
        with open_channel(server.address) as channel:
            call = start_call(channel, method_of(request), [request], timeout=1)
            assert outcome(call).startswith("DEADLINE_EXCEEDED")
        wait_until(lambda: server._admission.running == 0, seconds=10)
        assert items.search(id=0, k=1).ids
