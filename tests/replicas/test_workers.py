"""`nearwise serve --workers`."""

import subprocess

import psutil
import pytest

import nearwise as nw
from tests.support.servers import NEARWISE, Serving, wait_until

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="workers need Linux")


def refusal(*options):
    command = [*NEARWISE, "serve", "--listen", "127.0.0.1:0", "--workers", "2", *options]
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


def test_workers_share_a_port_and_are_restarted(postgres, url, tmp_path):
    with Serving(tmp_path, "--store", url, "--workers", "2") as server:
        address = server.wait_ready()
        assert "is the port free" in refusal("--store", url, "--listen", address)
        first, second = listeners(server, address)
        with nw.connect(address) as client:
            docs = client.create_collection("docs", ids=[1], items=["red fox"])
            first.kill()
            docs.upsert([2], ["blue fox"])
            wait_until(lambda: server.logged("a worker has exited"))
            wait_until(lambda: len(listeners(server, address)) == 2, 120)
            second.kill()
            assert sorted(docs.search("fox").ids) == [1, 2]
        wait_until(lambda: len(server.logged("a worker has exited")) == 2)
        workers = listeners(server, address)
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert not any(worker.is_running() for worker in workers)
        assert postgres.password not in server.log_text()
