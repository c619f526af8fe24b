"""The database goes back to a copy that lacks some commits, and gives their revisions out again."""

import threading
from contextlib import closing

import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import nearwise as nw
from nearwise_server.catalog import catalog as catalog_module
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.replication import follower
from nearwise_server.catalog.writer import Planned
from nearwise_server.core.errors import Unavailable
from nearwise_server.store.location import locate
from nearwise_server.store.opening import open_store
from nearwise_server.store.records import Diverged
from nearwise_server.store.store import Store
from tests.catalog.lists import LIST, append, opened, values
from tests.support.postgres import base_backup
from tests.support.servers import (
    in_process,
    open_channel,
    wait_until,
)


@pytest.fixture
def frozen(url, monkeypatch):
    """A replica that neither polls nor checkpoints by itself."""
    monkeypatch.setattr(follower, "_POLL_SECONDS", 3600)
    with opened(url) as catalog:
        catalog.replica.maintenance.stop()
        catalog.create(LIST, "a", {}, append(0))
        yield catalog


def reconnected(call):
    """The first use of each broken connection fails as merely `Unavailable`."""
    for _ in range(20):
        try:
            return call()
        except Unavailable as error:
            if isinstance(error, Diverged):
                raise
    raise AssertionError("it did not reconnect")


def write_through_another(url, *numbers):
    with opened(url) as other:
        for number in numbers:
            other.write(LIST, "a", append(number))
        return values(other)


@pytest.mark.parametrize("later_writes", [(2,), (2, 3)])
@pytest.mark.parametrize("lost_write", ["its own", "followed"])
@pytest.mark.parametrize("first_use", ["poll", "write", "commit", "checkpoint"])
def test_a_replica_builds_nothing_on_a_lost_write(url, frozen, first_use, lost_write, later_writes):
    fail_over, store = base_backup(url), frozen.replica.store
    if lost_write == "followed":
        write_through_another(url, 1)
    else:
        reconnected(lambda: frozen.write(LIST, "a", append(1)))
    held = reconnected(lambda: frozen.read(LIST, "a", 2))
    fail_over()
    write_through_another(url, *later_writes)
    dropping = {("list", "a"): lambda version, writes: Planned(None, (), [0])}
    uses = {
        "poll": store.revision,
        "write": lambda: frozen.write(LIST, "a", append(9)),
        "commit": lambda: frozen.replica.writer.write_all(dropping, None, frozen.scope),
        "checkpoint": lambda: store.checkpoint(held.uid, 2, store.stage(held.state.checkpoint())),
    }
    with pytest.raises(Diverged):
        reconnected(uses[first_use])
    assert write_through_another(url) == (0, *later_writes)


def test_a_commit_that_is_heard_of_only_after_the_failover_is_not_trusted(url, frozen, monkeypatch):
    fail_over, commit = base_backup(url), Store.commit

    def heard_late(store, group):
        revisions = commit(store, group)
        monkeypatch.setattr(Store, "commit", commit)
        fail_over()
        write_through_another(url, 2, 3)
        assert reconnected(store.revision) == 3  # All that it knew so far is still there.
        return revisions

    monkeypatch.setattr(Store, "commit", heard_late)
    reconnected(lambda: frozen.write(LIST, "a", append(1)))
    with pytest.raises(Diverged):
        reconnected(lambda: frozen.write(LIST, "a", append(9)))


def test_a_writer_that_never_heard_of_its_lost_commit_cannot_pass_for_it(url, frozen, monkeypatch):
    fail_over, commit = base_backup(url), Store.commit
    reconnected(frozen.replica.store.revision)

    def unanswered(store, group):
        commit(store, group)
        raise Unavailable("the connection broke")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "commit", unanswered)
        with pytest.raises(Unavailable, match="broke"):
            frozen.write(LIST, "a", append(1))
    with closing(open_store(locate(url), False)) as witness:
        assert witness.revision() == 2
        fail_over()
        assert reconnected(lambda: frozen.write(LIST, "a", append(2))).revision == 2
        with pytest.raises(Diverged):
            reconnected(witness.revision)


def test_a_failover_that_loses_nothing_reloads_nothing(url):
    reports = []
    with closing(Catalog(url, [LIST], on_health=reports.append)) as catalog:
        catalog.create(LIST, "a", {}, append(0))
        base_backup(url)()
        write_through_another(url, 1)
        wait_until(lambda: values(catalog) == (0, 1))
        reconnected(lambda: catalog.write(LIST, "a", append(2)))
    assert reports == []


def test_a_server_is_unhealthy_until_it_has_reloaded_by_itself(url, monkeypatch):
    may_reload = threading.Event()

    def open_slowly(*arguments):
        assert may_reload.wait(10)
        return open_store(*arguments)

    with (
        in_process(url) as server,
        nw.connect(server.address) as client,
        open_channel(server.address) as channel,
    ):
        docs = client.create_collection("docs", ids=[1], items=["red fox"])
        fail_over = base_backup(url)
        docs.upsert([2], ["lost fox"])
        client.create_graph("lost", [(1, 2)])
        monkeypatch.setattr(catalog_module, "open_store", open_slowly)
        fail_over()
        check = HealthStub(channel).Check
        wait_until(lambda: check(HealthCheckRequest()).status == HealthCheckResponse.NOT_SERVING)
        with nw.connect(server.address, timeout=5, retry_for=0) as impatient:
            for call in (impatient.graphs, lambda: impatient.collection("docs").search("fox")):
                with pytest.raises(nw.Unavailable, match="reloading"):
                    call()
        may_reload.set()
        wait_until(lambda: check(HealthCheckRequest()).status == HealthCheckResponse.SERVING)
        with nw.connect(server.address) as later:
            later.collection("docs").upsert([3], ["grey fox"])
            assert sorted(later.collection("docs").search("fox").ids) == [1, 3]
            assert later.graphs() == []
