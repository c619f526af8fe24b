"""The end of the drain is the end of the server."""

import subprocess
import sys

import pytest

import nearwise as nw
from tests.support.postgres import store_for

STUCK_SERVER = """
import sys, time
from nearwise_server.api.handlers import collections
from nearwise_server.app import process
from nearwise_server.core.settings import ServerSettings

process._CLOSING_SECONDS = 0.2
collections.Handler.list_collections = lambda *_: print("stuck", flush=True) or time.sleep(120)
process.serve(ServerSettings("127.0.0.1:0", sys.argv[1], drain_seconds=0.2, private=True))
"""


def test_a_server_exits_after_its_drain_even_if_a_call_cannot_be_stopped(tmp_path):
    command = [sys.executable, "-c", STUCK_SERVER, str(store_for(tmp_path))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            with nw.connect(server.stdout.readline().split()[-1].decode(), retry_for=0) as client:
                client.create_collection("kept")
                with pytest.raises(nw.DeadlineExceeded):
                    client.with_timeout(1).collections()
            assert server.stdout.readline() == b"stuck\n"
            server.terminate()
            assert server.wait(30) == 0
        finally:
            server.kill()
