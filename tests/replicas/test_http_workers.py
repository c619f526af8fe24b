"""`nearwise serve --workers --http`."""

import sys

import pytest

from tests.support.http import Http
from tests.support.servers import Serving


@pytest.mark.skipif(sys.platform != "linux", reason="workers need Linux")
def test_workers_share_the_http_port_and_show_each_others_writes(tmp_path):
    with Serving(tmp_path, "--workers", "2", "--http", "127.0.0.1:0") as server:
        server.wait_ready()
        web = Http(server.process.stdout.readline().decode().strip().rpartition("/")[2])
        web("create_collection", name="docs")
        for n in range(20):  # Each request has a new connection, which either worker may take.
            written = web.post("collections/docs/upsert", {"ids": [n], "items": ["x"]})
            revision = written.headers["nearwise-revision"]
            counted = web.post("collections/docs/count", {}, nearwise_min_revision=revision)
            assert counted.json == {"value": n + 1}
        server.process.terminate()
        assert server.process.wait(30) == 0
