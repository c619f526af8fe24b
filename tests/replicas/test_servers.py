"""Whole servers on one database: agreement, kills, an outage, backups and secrets."""

import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Event

import psutil
import pytest

import nearwise as nw
from nearwise_server.core.errors import CannotStart
from nearwise_server.store.location import describe, locate
from tests import soak
from tests.search.test_live import Model
from tests.store import contents
from tests.support.servers import in_process, wait_until


@contextmanager
def served(store, **options):
    with in_process(store) as server, nw.connect(server.address, timeout=120, **options) as client:
        yield client


def after(writer, reader):
    reader.min_revision = max(reader.min_revision, writer.min_revision)
    return reader


def test_the_database_listens_only_on_loopback(postgres):
    sockets = psutil.Process(postgres.process.pid).net_connections("all")
    assert [each.laddr for each in sockets if not each.raddr] == [("127.0.0.1", postgres.port)]


def test_a_follower_holds_and_finds_what_the_writer_does(url):
    with served(url) as one, served(url) as two:
        contents.fill(one)
        assert contents.read(after(one, two)) == contents.read(one)
        contents.edit(two)
        assert contents.read(after(two, one)) == contents.read(two)
        inferred = one.create_collection("inferred", kind="records")
        for number, town in enumerate(["Ely", "Rye", "Ely"]):
            inferred.upsert([number % 2], [{"age": number, "town": town}])
            assert list(after(one, two).collection("inferred").scan()) == list(inferred.scan())
        model, rng = Model(3, lambda n: f"é{n}"), random.Random(0)
        one.create_collection("live")
        for _ in range(6):
            writer, reader = rng.sample([one, two], 2)
            for _ in range(rng.randint(1, 3)):
                model.write(after(reader, writer).collection("live"))
            model.check(after(writer, reader), reader.collection("live"))


def test_a_write_reaches_a_server_that_nobody_asks_for_it(url):
    with served(url) as one, served(url) as two:
        one.create_graph("g", [(1, 2)])
        wait_until(lambda: two.graphs() == ["g"])
        one.drop_graph("g")
        wait_until(lambda: two.graphs() == [])


def test_backups_move_data_between_the_two_stores(url, tmp_path):
    with served(str(tmp_path / "a")) as first, served(str(tmp_path / "b")) as last:
        contents.fill(first)
        contents.edit(first)
        first.backup(tmp_path / "out")
        with served(url) as one, served(url) as two:
            one.restore(tmp_path / "out")
            two.backup(tmp_path / "back")
        last.restore(tmp_path / "back")
        assert contents.read(last) == contents.read(first)


def test_with_the_database_down_reads_go_on_and_writes_fail(postgres, url, caplog):
    with served(url, retry_for=0) as client:
        docs = client.create_collection("docs", ids=[1], items=["red fox"])
        postgres.crash()
        try:
            with pytest.raises(nw.Unavailable, match="the store failed") as failure:
                docs.upsert([2], ["blue fox"])
            assert list(docs.search("fox").ids) == [1]
            wait_until(lambda: "cannot follow the store" in caplog.text)
        finally:
            postgres.start()
        with nw.connect(client.address) as patient:
            patient.collection("docs").upsert([3], ["grey fox"])
        assert sorted(docs.search("fox").ids) == [1, 3]
    assert postgres.password not in caplog.text + str(failure.value)


def test_writes_do_not_queue_up_for_a_database_that_never_answers(postgres, url, caplog):
    with served(url, retry_for=0) as client:
        docs = client.create_collection("docs", ids=[1], items=["red fox"])
        postgres.crash()
        try:
            wait_until(lambda: "refused" in caplog.text)
            with socket.create_server(("127.0.0.1", postgres.port)), ThreadPoolExecutor(12) as pool:
                writes = [pool.submit(docs.with_timeout(3).upsert, [n], ["a"]) for n in range(12)]
                failures = [type(write.exception()) for write in writes]
                assert list(docs.search("fox").ids) == [1]
        finally:
            postgres.start()
    assert failures.count(nw.Unavailable) >= 11


def test_a_url_may_list_several_hosts(postgres, url):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        hosts = f"127.0.0.1:{dead.getsockname()[1]},127.0.0.1:{postgres.port}"
        several = url.replace(f"127.0.0.1:{postgres.port}", hosts)
        with served(several) as client:
            client.create_graph("g", [(1, 2)])
    assert describe(locate(several)) == f"postgresql://{hosts}/{url.rpartition('/')[2]}"
    assert locate("postgres://u:a/b?c%40@h/d?sslmode=require").parameters["password"] == "a/b?c@"
    with served(url) as client:
        assert client.graphs() == ["g"]


def test_no_refusal_shows_a_password(postgres, url):
    wrong = url.replace(postgres.password, "s3cret")
    malformed = [wrong.replace("s3cret", "a@s3cret"), wrong.replace("postgresql", "mysql")]
    for store in [wrong, *malformed, wrong.replace("@", ""), wrong + "?s3cret"]:
        with pytest.raises(CannotStart) as refusal, in_process(store):
            pass
        assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("fault", ["a replica is killed", "the database restarts"])
def test_no_acknowledged_write_is_lost_and_the_replicas_agree(postgres, url, fault):
    """Each writer's calls alternate between the replicas, and are retried with their ids."""
    writers = [soak.Items(number, owner) for number, owner in enumerate("abc")]
    writers += [soak.Rebuilds(3, None), soak.Edges(4, {})]
    with ExitStack() as stack:
        replicas = [stack.enter_context(soak.doomed_server(url)) for _ in range(2)]
        addresses = [client.address for _, client in replicas]
        client = stack.enter_context(nw.connect(addresses, timeout=120, retry_for=60))
        client.create_collection("shared")
        client.create_graph("edges", directed=True, index_budget_bytes=0)
        with writing(writers, client) as progress:
            progress()
            if fault == "a replica is killed":
                replicas[0][0].kill()
                progress()
                replicas[0] = stack.enter_context(soak.doomed_server(url))
            else:
                postgres.crash()
                time.sleep(0.2)
                postgres.start()
            progress()
        for reader in [*(each for _, each in replicas), stack.enter_context(served(url))]:
            for writer in writers:
                assert writer.read(after(client, reader)) == writer.model


@contextmanager
def writing(writers, client):
    """Yields a function that waits until every writer has got a few more writes through."""
    done = Event()

    def write(writer):
        while not done.is_set():
            writer.write(client)
            assert writer.read(client) == writer.model

    def progress():
        for writer, goal in [(each, each.counts["acknowledged"] + 4) for each in writers]:
            while writer.counts["acknowledged"] < goal and not any(f.done() for f in running):
                time.sleep(0.01)

    with ThreadPoolExecutor(len(writers)) as pool:
        running = [pool.submit(write, writer) for writer in writers]
        try:
            yield progress
        finally:
            done.set()
    for each in running:
        each.result()
