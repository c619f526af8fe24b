"""Lets one test drive the blocking client and the asyncio one."""

import asyncio
import importlib.util
import inspect
import os

import pytest

import nearwise as nw
from tools.with_server import serving


class Awaiting:
    """Gives an asyncio handle the blocking client's manners, and checks that it needed them."""

    def __init__(self, handle, run):
        self._handle, self._run = handle, run

    def __getattr__(self, name):
        member = getattr(self._handle, name)
        if not callable(member):
            return member
        return lambda *args, **kwargs: self._settle(member(*args, **kwargs))

    def _settle(self, result):
        if inspect.isasyncgen(result):
            return self._iterate(result)
        if not isinstance(result, nw.aio.Client | nw.Collection | nw.Graph):
            result = self._run(result)
        return Awaiting(result, self._run) if hasattr(result, "with_timeout") else result

    def _iterate(self, values):
        try:
            while (value := self._run(anext(values, None))) is not None:
                yield value
        finally:
            self._run(values.aclose())


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    """A server that needs no key. `make light` brings its own, having none to start."""
    if importlib.util.find_spec("nearwise_server") is None:
        yield os.environ["NEARWISE_SERVER"]
        return
    with serving(tmp_path_factory.mktemp("store")) as listening:
        yield listening


@pytest.fixture(scope="session")
def loop():
    loop = asyncio.new_event_loop()
    yield loop
    loop.close()


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, loop):
    """`nw.connect`, then `nw.aio.connect`."""
    opened = []

    def connect(*args, **kwargs):
        if request.param == "blocking":
            opened.append(nw.connect(*args, **kwargs))
        else:
            opened.append(Awaiting(nw.aio.connect(*args, **kwargs), loop.run_until_complete))
        return opened[-1]

    yield connect
    for client in opened:
        client.close()


@pytest.fixture
def either(connect, address, name):
    """Each kind of client in turn, of a server on which `name` is free."""
    client = connect(address, timeout=120)
    yield client
    if name in client.collections():
        client.drop_collection(name)
    if name in client.graphs():
        client.drop_graph(name)
