"""The library as a package, and its private server."""

import asyncio
import importlib.util
import inspect
import subprocess
import sys
import tempfile

import pytest

import nearwise as nw


def test_importing_loads_nothing_heavy():
    heavy = {"nearwise_server", "networkx", "numba", "pandas", "polars", "scipy"}
    code = f"import sys, nearwise; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_the_two_clients_have_one_documented_surface():
    def methods(kind):
        return {name: each for name, each in inspect.getmembers(kind, callable) if name[0] != "_"}

    assert methods(nw.Client).keys() == methods(nw.aio.Client).keys()
    for kind in (nw.Client, nw.Collection, nw.Graph):
        assert [name for name, method in methods(kind).items() if not method.__doc__] == []


def test_a_private_server_refuses_strangers(client):
    with nw.connect(client.address) as stranger, pytest.raises(nw.Unauthenticated):
        stranger.collections()


def test_a_temporary_store_goes_with_its_client(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    async def use():
        async with await nw.aio.local() as client:
            docs = await client.create_collection("docs")
            assert await asyncio.gather(docs.count(), client.collections()) == [0, ["docs"]]
            with pytest.raises(TypeError, match="count"):
                len(docs)
            assert list(tmp_path.iterdir())

    asyncio.run(use())
    assert not list(tmp_path.iterdir())


def test_a_named_store_stays_and_has_one_server(tmp_path):
    with nw.local(tmp_path) as first:
        first.create_collection("kept")
        with pytest.raises(nw.Unavailable, match="did not start"):
            nw.local(tmp_path)
    with nw.local(tmp_path) as second:
        assert second.collections() == ["kept"]


def test_the_light_distribution_says_why_it_has_no_server(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(nw.Error, match="nearwise-client"):
        nw.local()
