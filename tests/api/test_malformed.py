"""Spoilt requests for every RPC get clean answers.

NEARWISE_FUZZ_ROUNDS and NEARWISE_FUZZ_SEED make a longer or another run. With NUMBA_BOUNDSCHECK=1,
which compiles every kernel again, a read or write outside an array fails the test too.
"""

import os
import random
from collections import Counter

import nearwise as nw
from nearwise.v1 import admin_service_pb2 as admin
from tests.api import tour
from tests.api.mutation import Spoiler
from tests.support.servers import (
    METHODS,
    Serving,
    in_process,
    method_of,
    open_channel,
    outcome,
    start_call,
)

ROUNDS = int(os.environ.get("NEARWISE_FUZZ_ROUNDS", "20"))
SEED = int(os.environ.get("NEARWISE_FUZZ_SEED", "0"))
CLEAN = {
    "OK",
    "INVALID_ARGUMENT/INVALID_INPUT",
    "NOT_FOUND/NOT_FOUND",
    "ALREADY_EXISTS/ALREADY_EXISTS",
    "RESOURCE_EXHAUSTED/LIMIT_EXCEEDED",
    "OUT_OF_RANGE/UNKNOWN_REVISION",
}


def spoilt_parts(request, spoil, rng):
    """Mostly one spoilt message; at times broken bytes, or a stream of the wrong length."""
    choice, data = rng.random(), bytearray(request.SerializeToString())
    if choice < 0.05 and data:
        data[rng.randrange(len(data))] = rng.randrange(256)
        return [bytes(data)]
    return [spoil(request) for _ in range(rng.choice([0, 2, 3]) if choice < 0.1 else 1)]


def test_malformed_requests_get_clean_answers(tmp_path):
    rng, outcomes, faults = random.Random(SEED), Counter(), []
    with Serving(tmp_path) as server:
        address = server.wait_ready()
        with nw.connect(address, timeout=60) as client, open_channel(address) as channel:
            requests = tour.recorded_requests(client)
            backup = start_call(channel, method_of(admin.BackupRequest()), [b""])
            data = b"".join(part.data for part in backup)
            requests.append(admin.RestoreRequest(data=data, replace=True))
            assert set(map(method_of, requests)) == set(METHODS)
            spoil = Spoiler(requests, rng)
            for _ in range(ROUNDS):
                tour.fill(client)
                for request in rng.sample(requests, len(requests)):
                    method, parts = method_of(request), spoilt_parts(request, spoil, rng)
                    result = outcome(start_call(channel, method, parts, timeout=30))
                    outcomes[result] += 1
                    if result not in CLEAN:
                        faults.append(f"{method.name} gave {result} for {str(parts)[:2000]}")
                    assert server.process.poll() is None, faults
            names = client.collections(), client.graphs()
        assert not faults, "\n".join([*faults, server.log_text().replace("\\n", "\n")])
        assert '"error"' not in server.log_text()
    assert min(outcomes["OK"], outcomes["INVALID_ARGUMENT/INVALID_INPUT"]) > outcomes.total() / 10
    # Whatever odd writes were accepted, the store still opens.
    with in_process(tmp_path / "store") as server, nw.connect(server.address) as client:
        assert (client.collections(), client.graphs()) == names
