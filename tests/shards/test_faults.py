"""Lost shards, failed commits, and what Ray is allowed to do."""

# ruff: noqa: B023 - each lambda is called at once.

import ipaddress
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import numpy as np
import psutil
import pytest

import nearwise as nw
from tests.shards.twins import FITTED, Twins, documents
from tests.support.servers import Serving, wait_until


def processes(server, title):
    """Returns those that this server started."""
    children = server.front.children(recursive=True)
    return [
        each for each in children if title in " ".join(each.as_dict(["cmdline"])["cmdline"] or ())
    ]


def sockets(process):
    return [each for each in process.net_connections() if each.laddr]


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def test_a_private_ray_keeps_to_loopback(sharded_server):
    front = sharded_server.front
    found = [each for process in (front, *front.children(True)) for each in sockets(process)]
    assert sum(each.status == psutil.CONN_LISTEN for each in found) >= 6
    ends = [address for each in found for address in (each.laddr, each.raddr) if address]
    assert [address for address in ends if not is_loopback(address)] == []
    # That is the process which would call the clouds' metadata addresses.
    assert not processes(sharded_server, "dashboard.py")
    (gcs,) = processes(sharded_server, "gcs_server")
    assert (gcs.environ()["RAY_AUTH_MODE"], gcs.environ()["RAY_USAGE_STATS_ENABLED"]) == (
        "token",
        "0",
    )


def test_a_server_joins_a_cluster_by_its_address(sharded_server, tmp_path):
    (gcs,) = processes(sharded_server, "gcs_server")
    (port,) = {each.laddr.port for each in sockets(gcs) if each.status == psutil.CONN_LISTEN}
    variables = {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": sharded_server.token,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "NEARWISE_RAY": f"127.0.0.1:{port}",
        "NEARWISE_SHARDS": "1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in variables.items():
            patch.setenv(variable, value)
        with nw.local(tmp_path, timeout=120) as client:
            assert len(processes(sharded_server, "ray::Shard")) == 4
            assert client.create_collection("c", ids=[1], items=["a"]).get([1]).items == [{"a": 1}]
    wait_until(lambda: len(processes(sharded_server, "ray::Shard")) == 3)


def test_a_killed_shard_gives_no_wrong_answer_and_loses_no_write(client, sharded_server, name):
    random, sharded, stop = np.random.default_rng(0), sharded_server.client, Event()
    twins = Twins(client, sharded, name)
    items, queries = documents(random, 900), documents(random, 20)
    # The log will hold deleted items, and a field that changes type and differs between shards.
    twins.agree(lambda c: c.upsert(range(900), items, {"tag": ["text"] * 900}))
    twins.agree(lambda c: c.set_metadata(range(900), {"tag": np.arange(900)}))
    twins.agree(lambda c: c.set_metadata([4], {"tag": [0.5]}))
    twins.agree(lambda c: c.delete(range(0, 900, 7)))
    written = sharded.create_collection(f"{name}-written")

    def until_stopped(step):
        done = 0
        while not stop.is_set():
            with suppress(nw.Unavailable):
                step(done)
                done += 1
        return done

    def search(_):
        twins.agree(lambda c: c.search_many(queries, **FITTED[0]), exactly=False)

    with ThreadPoolExecutor() as pool:
        searches = pool.submit(until_stopped, search)
        writes = pool.submit(until_stopped, lambda n: written.upsert([n], [{n}]))
        try:
            wait_until(lambda: len(written) > 3)
            victim = processes(sharded_server, "ray::Shard")[0]
            victim.kill()
            wait_until(lambda: not victim.is_running())
            before = wait_until(lambda: count_of(written))
            wait_until(lambda: count_of(written) > before + 3)
        finally:
            stop.set()
    assert searches.result()
    assert sorted(stored.id for stored in written.scan()) == list(range(writes.result()))
    twins.agree_on_contents()
    for options in FITTED:
        twins.agree(lambda c: c.search_many(queries, **options), exactly=False)


def count_of(collection):
    with suppress(nw.Unavailable):
        return len(collection)
    return 0


def test_a_write_that_is_not_committed_leaves_no_trace(client, sharded_server, name):
    twins = Twins(client, sharded_server.client, name, ids=["a", "b"], items=["x y", "y z"])
    limits = sharded_server.front.rlimit(psutil.RLIMIT_FSIZE)
    sharded_server.front.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises((nw.Unavailable, nw.DeadlineExceeded)):
            twins.both[1].with_timeout(1).upsert(["a", "c", "d", "e"], ["p", "q", "r", "s"])
    finally:
        time.sleep(0.2)  # An attempt may outlive its deadline.
        sharded_server.front.rlimit(psutil.RLIMIT_FSIZE, limits)
    twins.agree(lambda c: c.upsert(["f", "g", "h"], ["y", "y", "t y"]))
    twins.agree_on_contents()
    twins.agree(lambda c: c.search("y", weighting="tfidf"))


def test_shards_hold_the_rows_until_they_are_dropped(sharded_server, name):
    shards, vectors = processes(sharded_server, "ray::Shard"), np.ones((15_000, 1000))

    def used():
        return np.array([shard.memory_full_info().uss for shard in shards])

    sharded_server.client.create_collection(name, kind="dense", ids=range(15_000), items=vectors)
    full = used()
    sharded_server.client.drop_collection(name)
    wait_until(lambda: (full - used() > 0.8 * vectors.nbytes / 3).all(), 20)


@pytest.mark.parametrize("options", [["--ray", "local"], ["--shards", "2"]])
def test_each_option_needs_the_other(tmp_path, options):
    with Serving(tmp_path, *options) as server:
        assert server.process.wait(60) == 1
        assert "--ray and --shards go together" in server.log_text()


def test_ray_is_imported_only_when_asked_for():
    code = "import sys, nearwise_server.app.process; sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
