"""One server on three shards, shared by these tests. They are skipped without Ray."""

import secrets
from importlib.util import find_spec
from types import SimpleNamespace

import psutil
import pytest

import nearwise as nw
from tests.support.servers import wait_until


@pytest.fixture(scope="session")
def sharded_server():
    if not find_spec("ray"):
        pytest.skip("Ray is not installed")
    token, earlier = secrets.token_hex(16), set(psutil.Process().children())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEARWISE_RAY", "local")
        patch.setenv("NEARWISE_SHARDS", "3")
        patch.setenv("RAY_AUTH_TOKEN", token)
        client = nw.local(timeout=120)
    (front,) = set(psutil.Process().children()) - earlier
    with client:
        yield SimpleNamespace(client=client, front=front, token=token)
        started = front.children(recursive=True)
    wait_until(lambda: not any(map(_is_alive, started)), 20)


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def sharded(sharded_server):
    return sharded_server.client
