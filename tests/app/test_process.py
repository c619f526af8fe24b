"""`nearwise serve` as an operator meets it: signals, a full disk, metrics and logs."""

import os
import queue
import subprocess
import sys
from http.client import HTTPConnection

import numpy as np
import psutil
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from prometheus_client.parser import text_string_to_metric_families

import nearwise as nw
from nearwise.v1 import collection_service_pb2 as pb
from nearwise_server.core.errors import CannotStart
from tests.support.servers import (
    METHODS,
    NEARWISE,
    Serving,
    in_process,
    method_of,
    open_channel,
    outcome,
    start_call,
    wait_until,
)

pytestmark = pytest.mark.embedded

KEY = "a-key-that-no-log-may-hold"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("process")
    options = "--metrics", "127.0.0.1:0", "--log-level", "debug"
    with Serving(folder, *options, NEARWISE_API_KEY=KEY) as server:
        server.address, server.store = server.wait_ready(), folder / "store"
        server.metrics = f"127.0.0.1:{server.logged('starting')[0]['metrics_port']}"
        yield server


def metric(server, name, **labels):
    connection = HTTPConnection(server.metrics)
    connection.request("GET", "/metrics")
    families = text_string_to_metric_families(connection.getresponse().read().decode())
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_metrics_and_logs_account_for_calls(server):
    with nw.connect(server.address, KEY) as client, nw.connect(server.address, KEY + "!") as other:
        client.create_graph("g", [(1, 2)]).wait_indexed()
        with pytest.raises(nw.NotFound):
            client.drop_graph("absent")
        with pytest.raises(nw.Unauthenticated):
            other.graphs()
    drop = {"method": "GraphService/DropGraph"}
    assert metric(server, "nearwise_calls_total", **drop, outcome="NOT_FOUND") == 1
    assert metric(server, "nearwise_call_seconds_count", **drop) == 1
    assert metric(server, "nearwise_message_bytes_total", **drop, direction="in") > 0
    assert metric(server, "nearwise_things", kind="graph") == 1
    assert metric(server, "nearwise_indexes", state="ready") == 1
    assert [line["outcome"] for line in server.logged("call")[-2:]] == [
        "NOT_FOUND",
        "UNAUTHENTICATED",
    ]
    assert KEY not in server.log_text()
    health_check = [sys.executable, "-m", "nearwise_server.app.health_check"]
    subprocess.run(health_check, env=os.environ | {"NEARWISE_METRICS": server.metrics}, check=True)


def test_reflection_lists_every_service(server):
    with open_channel(server.address) as channel:
        listed = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert set(listed) > {method.containing_service.full_name for method in METHODS}


def test_a_second_server_is_refused(server, tmp_path):
    command = [*NEARWISE, "serve", "--listen", "127.0.0.1:0", "--store", server.store]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert second.returncode == 1
    assert second.stderr.endswith("another server is using it\n")
    with pytest.raises(CannotStart, match="port"), in_process(tmp_path, listen=server.address):
        pass


@pytest.mark.skipif(not psutil.LINUX, reason="limits another process's file size")
def test_a_full_disk_fails_writes_cleanly_until_there_is_room(tmp_path):
    rows, written = np.random.default_rng(0).random((4000, 64)), 0
    with Serving(tmp_path) as server, nw.connect(server.wait_ready(), retry_for=0) as client:
        items, process = (
            client.create_collection("c", kind="dense"),
            psutil.Process(server.process.pid),
        )
        process.rlimit(psutil.RLIMIT_FSIZE, (3 << 20, psutil.RLIM_INFINITY))
        for size in (4000, 50):  # The first is staged, and the second fails in its commit.
            with pytest.raises(nw.Unavailable, match="the store failed"):  # noqa: PT012
                for _ in range(100):
                    written += items.upsert(range(written, written + size), rows[:size])
            assert len(items) == written > 0
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        items.upsert([-1], rows[:1])
    with in_process(tmp_path / "store") as server, nw.connect(server.address) as client:
        assert sorted(item[0] for item in client.collection("c").scan()) == list(range(-1, written))


def test_sigterm_lets_a_running_write_finish(server):
    """Stops the shared server, so it comes last."""
    parts = queue.SimpleQueue()
    with open_channel(server.address) as channel:
        first = pb.BulkWriteRequest(create={"collection": "late"})
        write = start_call(channel, method_of(first), iter(parts.get, None), KEY)
        parts.put(first)
        wait_until(lambda: metric(server, "nearwise_running_calls") == 1)
        server.process.terminate()
        wait_until(lambda: metric(server, "nearwise_ready") == 0)
        assert outcome(start_call(channel, METHODS[0], [b""], KEY)) != "OK"
        upsert = {"ids": {"integers": [1]}, "items": {"plain": [{"text": "fox"}]}}
        parts.put(pb.BulkWriteRequest(upsert=upsert, last=True))
        parts.put(None)
        assert outcome(write) == "OK"
    assert server.process.wait(60) == 0
    with in_process(server.store) as again, nw.connect(again.address) as client:
        assert len(client.collection("late")) == 1
