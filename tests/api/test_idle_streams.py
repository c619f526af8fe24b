"""Callers that do nothing cannot hold the server."""

import queue

import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2_grpc

import nearwise as nw
from nearwise.v1 import collection_service_pb2 as pb
from nearwise_server.api import admission
from tests.support.servers import (
    in_process,
    method_of,
    open_channel,
    outcome,
    start_call,
    wait_until,
)


def test_streams_without_a_key_hold_nothing_and_shutdown_does_not_wait_for_them(tmp_path):
    silence, request = queue.SimpleQueue(), health_pb2.HealthCheckRequest()
    # A shutdown that waited for the drain would pass the deadlines, and end the watch otherwise.
    with in_process(tmp_path, api_key="key", max_calls=2, drain_seconds=600) as server:
        channel = open_channel(server.address)
        reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        idle = [reflect(iter(silence.get, None), 60) for _ in range(40)]
        health = health_pb2_grpc.HealthStub(channel)
        watch = health.Watch(request, 60)
        assert next(watch).status == health.Check(request, 30).status == 1
        with nw.connect(server.address, "key", retry_for=0) as client:
            assert client.collections() == []
    assert outcome(watch).startswith(("CANCELLED", "UNAVAILABLE"))
    for _ in idle:
        silence.put(None)
    channel.close()


@pytest.mark.parametrize("paused", ["upload", "scan"])
def test_a_paused_stream_gives_up_its_place_when_another_call_needs_it(
    tmp_path, monkeypatch, paused
):
    monkeypatch.setattr(admission, "_IDLE_SECONDS_WHEN_CROWDED", 0.1)
    parts = queue.SimpleQueue()
    with in_process(tmp_path, max_calls=1) as server, nw.connect(server.address) as client:
        vectors = np.ones((10_000 if paused == "scan" else 1, 512))
        items = client.create_collection("c", kind="dense", ids=range(len(vectors)), items=vectors)
        with open_channel(server.address) as channel:
            if paused == "scan":
                request = pb.ScanItemsRequest(collection="c")
                call = start_call(channel, method_of(request), [request])
            else:
                call = start_call(channel, method_of(pb.BulkWriteRequest()), iter(parts.get, None))
            wait_until(lambda: server._admission.running == 1)
            assert len(items) == len(vectors)
            assert outcome(call) == "UNAVAILABLE/UNAVAILABLE"
            parts.put(None)
