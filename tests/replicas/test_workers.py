"""`nearwise serve --workers`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import psutil
import pytest

import nearwise as nw
from nearwise.v1 import collection_service_pb2 as pb
from nearwise_server.core.errors import CannotStart
from nearwise_server.store.sqlite import Sqlite
from tests.support.servers import NEARWISE, Serving, method_of, outcome, start_call, wait_until

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="workers need Linux")

# Loading every kernel in each worker would take most of the test's time.
WITHOUT_WARM_UP = [
    sys.executable,
    "-c",
    "import sys\n"
    "from nearwise_server.app.process import ServerSettings, serve\n"
    "serve(ServerSettings('127.0.0.1:0', sys.argv[-3], workers=2, private=True))",
]
# Linux deals out connections, so each channel needs its own.
OWN = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]


def refusal(*options, listen="127.0.0.1:0"):
    command = [*NEARWISE, "serve", "--listen", listen, "--workers", "2", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 1
    return done.stderr


def listeners(server, address):
    ours = ("127.0.0.1", "::ffff:127.0.0.1")
    found = []
    for child in psutil.Process(server.process.pid).children():
        for each in child.net_connections() if child.status() != psutil.STATUS_ZOMBIE else ():
            if each.status == psutil.CONN_LISTEN:
                assert (each.laddr.ip in ours, each.laddr.port) == (
                    True,
                    int(address.split(":")[1]),
                )
                found.append(child)
    return found


def test_workers_are_refused_with_shards(url):
    assert "cannot go with --ray" in refusal("--store", url, "--ray", "local", "--shards", "2")


@pytest.fixture(params=["postgres", "folder"])
def store(request, tmp_path):
    return request.getfixturevalue("url") if request.param == "postgres" else tmp_path / "store"


def add_one(channel, request_id):
    """Plain gRPC, repeated under its id for as long as a worker's death gets in the way."""
    one = {"weights": {"features": {"integers": [0]}, "values": [1]}}
    request = pb.UpdateRequest(collection="tally", ids={"integers": [0]}, items={"plain": [one]})
    request.mode, request.request_id = pb.UPDATE_MODE_ADD, request_id
    wait_until(lambda: outcome(start_call(channel, method_of(request), [request])) == "OK")


def revision_seen(channel):
    request = pb.GetCollectionRequest(collection="tally")
    return next(start_call(channel, method_of(request), [request])).info.revision


def test_workers_share_a_port_and_a_kill_loses_nothing(store, tmp_path):
    with ExitStack() as stack:
        command = NEARWISE if isinstance(store, str) else WITHOUT_WARM_UP
        server = stack.enter_context(
            Serving(tmp_path, "--workers", "2", store=store, command=command)
        )
        address = server.wait_ready()
        first, second = listeners(server, address)
        client = stack.enter_context(nw.connect(address))
        tally = client.create_collection("tally")
        channels = [stack.enter_context(grpc.insecure_channel(address, OWN)) for _ in range(16)]
        for number, channel in enumerate(channels):
            add_one(channel, f"alone {number}")
            if isinstance(store, Path):  # With no min_revision, on both workers.
                assert {revision_seen(each) for each in channels} == {number + 2}
        with ThreadPoolExecutor(16) as pool:
            writes = [pool.submit(add_one, channels[n % 16], str(n)) for n in range(160)]
            writes[40].result()
            first.kill()
        assert [write.exception() for write in writes] == [None] * 160
        wait_until(lambda: server.logged("a worker has exited"))
        wait_until(lambda: len(listeners(server, address)) == 2, 120)
        second.kill()
        wait_until(lambda: [item for _, item, _ in tally.scan()] == [{0: 176}], 10)
        if isinstance(store, Path):
            with pytest.raises(CannotStart, match="another server is using it"):
                Sqlite(store)
        else:
            assert "is the port free" in refusal("--store", store, listen=address)
            assert urlsplit(store).password not in server.log_text()
        workers = listeners(server, address)
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert not any(worker.is_running() for worker in workers)
