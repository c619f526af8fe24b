"""Calls that wait at the same time travel together, and each keeps what is its own."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import nearwise as nw
from nearwise._inputs import split
from nearwise._transport import exchange
from nearwise_server.api.handlers import collections
from nearwise_server.core.parallel import check_cancelled
from tests.support.servers import in_process, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("callers")) as server:
        yield server


@pytest.fixture
def multiplexed(monkeypatch):
    """The requests that have gone on a stream."""
    requests, add = [], exchange.Exchange.add
    monkeypatch.setattr(
        exchange.Exchange, "add", lambda *given: requests.append(given[2]) or add(*given)
    )
    return requests


def visit(client, docs, line, caller):
    """One caller's calls, each with what it must give."""
    word = f"word{caller}"
    assert (yield lambda: docs.upsert([caller], [f"{word} common"], [{"n": caller}])) == 1
    assert (yield lambda: docs.search(word, k=caller + 1)).ids == [caller]
    assert (yield lambda: docs.search("common", where={"n": caller})).ids == [caller]
    assert caller not in (yield lambda: docs.search(f"{word} common", exclude=[caller])).ids
    assert (yield lambda: docs.get([caller])).metadata == [{"n": caller}]
    assert caller not in (yield lambda: docs.recommend([caller])).ids
    assert (yield lambda: line.distance(0, caller)) == caller
    assert (yield lambda: line.path(0, caller)).nodes == list(range(caller + 1))
    assert (yield lambda: client.compare({0}, set(range(caller + 1)), "jaccard")) == 1 / (
        caller + 1
    )
    assert f"id {-1 - caller} " in str((yield lambda: docs.search(id=-1 - caller)))
    assert "'n'" in str((yield lambda: docs.upsert([caller], ["spoilt"], [{"n": ["a list"]}] * 1)))
    assert (yield lambda: docs.delete([caller, -1])) == 1
    assert (yield lambda: docs.search(word)).ids == []


@pytest.fixture
def filled(server, name):
    with nw.connect(server.address, timeout=120) as client:
        client.create_collection(name, ids=[1000], items=["common"], metadata=[{"n": 1000}])
        client.create_graph(name, [(n, n + 1) for n in range(40)])
    return name


def test_threads_share_a_stream(server, filled, multiplexed):
    def run(caller):
        steps, result = visit(client, docs, line, caller), None
        with suppress(StopIteration):
            while call := steps.send(result):
                try:
                    result = call()
                except nw.Error as error:
                    result = error

    with nw.connect(server.address, timeout=120) as client, ThreadPoolExecutor(16) as pool:
        docs, line = client.collection(filled), client.graph(filled)
        list(pool.map(run, range(32)))
    assert len(multiplexed) > 200


def test_tasks_share_a_stream(server, filled, multiplexed):
    async def run(steps):
        result = None
        with suppress(StopIteration):
            while call := steps.send(result):
                [result] = await asyncio.gather(call(), return_exceptions=True)

    async def main():
        async with nw.aio.connect(server.address, timeout=120) as client:
            docs, line = await client.collection(filled), await client.graph(filled)
            await asyncio.gather(*(run(visit(client, docs, line, each)) for each in range(32)))

    asyncio.run(main())
    assert len(multiplexed) > 200


def test_a_timeout_or_a_cancellation_ends_one_call_and_its_work(server, filled, monkeypatch):
    def endless(*_):
        while True:
            check_cancelled()
            threading.Event().wait(0.01)

    async def main():
        async with nw.aio.connect(server.address, timeout=120) as client:
            docs = await client.collection(filled)
            slow = [asyncio.create_task(docs.get([1000])) for _ in range(3)]
            hasty, quick = docs.with_timeout(0.2).get([1000]), docs.search("common")
            late, hits = await asyncio.gather(hasty, quick, return_exceptions=True)
            assert (type(late), hits.ids) == (nw.DeadlineExceeded, [1000])
            for task in slow:
                task.cancel()
            await asyncio.to_thread(wait_until, lambda: server._admission.running == 0)

    monkeypatch.setattr(collections.Handler, "get_items", endless)
    asyncio.run(main())
    with nw.connect(server.address, timeout=120) as client, ThreadPoolExecutor(4) as pool:
        docs = client.collection(filled)
        late = [pool.submit(docs.with_timeout(0.3).get, [1000]) for _ in range(4)]
        assert docs.search("common").ids == [1000]
        assert {type(each.exception()) for each in late} == {nw.DeadlineExceeded}
        wait_until(lambda: server._admission.running == 0)


def test_a_split_read_sees_one_revision(server, connect, name, monkeypatch):
    monkeypatch.setattr(split, "PART_BYTES", 64)
    with nw.connect(server.address, timeout=120) as writer:
        lengths = iter(range(1, 100))

        def replace(_=None):
            writer.create_graph(name, [(0, 1, next(lengths))], replace=True)

        replace()
        client = connect(server.address, timeout=120)
        graph, driver = client.graph(name), client._driver
        prepare = driver.prepare
        monkeypatch.setattr(driver, "prepare", lambda request: replace() or prepare(request))
        for read in (graph.distances, graph.matrix, lambda *ends: graph.paths(*ends).lengths):
            first = next(lengths) + 1
            assert set(read([0] * 12, [1] * 12).ravel()) == {first}
            assert next(lengths) > first + 1
        wait_until(lambda: not any(each._held for each in server._dispatcher.snapshots.values()))


def test_a_silent_replica_is_passed_over(server, connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        addresses = [f"127.0.0.1:{silent.getsockname()[1]}", server.address]
        client, failures = connect(addresses, timeout=1), 0
        for _ in range(20):
            try:
                client.graphs()
            except nw.DeadlineExceeded:
                failures += 1
        assert failures <= 1
