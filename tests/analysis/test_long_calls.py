"""A long job keeps its stream alive, and stops with its caller."""

import threading
import time

import psutil
import pytest

import nearwise as nw
from nearwise_server.api.handlers import heartbeat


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
