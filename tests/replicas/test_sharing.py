"""Two replicas on PostgreSQL, or two workers on a folder. Neither polls, so one can lag."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from nearwise_server.catalog import commit_queue, maintenance
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.replication import follower
from nearwise_server.catalog.scope import Scope
from nearwise_server.catalog.state import Edit, Kind
from nearwise_server.core import errors
from nearwise_server.store import shared
from nearwise_server.store.opening import held_for_workers
from nearwise_server.store.shared import SharedStore
from nearwise_server.store.watermark import Watermark
from tests.catalog.lists import LIST, Numbers, append, append_each, values
from tests.support.servers import wait_until


@pytest.fixture(params=["postgres", "folder"])
def store(request, tmp_path):
    if request.param == "postgres":
        yield request.getfixturevalue("url")
        return
    with held_for_workers(tmp_path):
        yield tmp_path


@pytest.fixture
def pair(store, monkeypatch):
    monkeypatch.setattr(follower, "_POLL_SECONDS", 3600)
    monkeypatch.setattr(maintenance, "_PAUSE_SECONDS", 0.02)
    with ThreadPoolExecutor(2) as pool:  # Both find the database empty.
        opening = list(pool.map(opened, [store, store]))
    with opening[0] as one, opening[1] as two:
        one.create(LIST, "a", {}, append(0))
        yield one, two


def opened(store, kind=LIST):
    return closing(Catalog(store, [kind], is_worker=True))


def stored(store, name="a"):
    with opened(store) as catalog:
        return values(catalog, name)


def query(catalog, statement):
    with catalog.replica.store.view() as view:
        return view._connection.exec_driver_sql(statement).all()


def interrupted(edit, interruption):
    """Returns an edit during whose first run something else happens."""
    waiting = [interruption]

    def run(state):
        while waiting:
            waiting.pop()()
        return edit(state)

    return run


def test_min_revision_shows_writes_replacements_and_drops(pair):
    one, two = pair
    assert two.read(LIST, "a", one.write(LIST, "a", append(1)).revision).state.values == (0, 1)
    receipt = one.create(LIST, "a", {"new": 1}, append(2), replace=True)
    assert two.read(LIST, "a", receipt.revision).state.values == (2,)
    assert two.names(LIST, "", 9, one.create(LIST, "b", {}).revision) == ["a", "b"]
    with pytest.raises(errors.NotFound):
        two.read(LIST, "a", one.drop(LIST, "a").revision)
    assert two.names(LIST, "", 9, one.drop(LIST, "b").revision) == []
    with pytest.raises(errors.UnknownRevision):
        two.read(LIST, "a", 99)


def test_a_server_s_own_write_does_not_hide_earlier_ones(pair):
    one, two = pair
    assert two.read(LIST, "a", two.create(LIST, "b", {}).revision).state.values == (0,)
    one.write(LIST, "a", append(1))
    assert two.moment()["list", "a"].state.values == (0, 1)


def test_drops_show_even_once_they_are_forgotten(pair, monkeypatch):
    one, two = pair
    assert two.names(LIST, "", 9, 1) == ["a"]
    monkeypatch.setattr(commit_queue, "REMEMBERED_REQUESTS", 1)
    one.drop(LIST, "a")
    revision = one.create(LIST, "b", {}).revision
    wait_until(lambda: not query(one, "SELECT * FROM nearwise_drops"))
    assert two.names(LIST, "", 9, revision) == ["b"]


def test_a_follower_reloads_only_below_the_floor(pair, store):
    one, loads = pair[0], []
    counted = Kind("list", lambda *log: loads.append(1) or LIST.restore(*log))
    with opened(store, counted) as two:
        for number in (1, 2):
            version = two.read(LIST, "a", one.write(LIST, "a", append(number)).revision)
        assert (version.state.values, len(loads)) == ((0, 1, 2), 1)
        revision = one.write(LIST, "a", append(3, padding=1 << 20)).revision
        wait_until(lambda: query(one, "SELECT floor FROM nearwise_things") == [(revision,)])
        assert (two.read(LIST, "a", revision).state.values, len(loads)) == ((0, 1, 2, 3), 2)


def test_a_write_that_is_overtaken_is_redone(pair, store):
    one, two = pair
    two.write(LIST, "a", interrupted(append(2), lambda: one.write(LIST, "a", append(1))))
    assert values(two) == stored(store) == (0, 1, 2)
    with pytest.raises(errors.AlreadyExists):
        two.create(LIST, "b", {}, interrupted(append(2), lambda: one.create(LIST, "b", {})))
    with pytest.raises(errors.NotFound):
        one.write(LIST, "b", interrupted(append(2), lambda: two.drop(LIST, "b")))


def test_a_restore_that_is_redone_keeps_its_data(pair, store, monkeypatch):
    admit, conflicts = SharedStore._admit, [shared.Conflict({("list", "b")})]

    def conflicting(*arguments):
        if conflicts:
            raise conflicts.pop()
        admit(*arguments)

    monkeypatch.setattr(SharedStore, "_admit", conflicting)
    revision = pair[1].create_all([(LIST, name, {}, Numbers((7,))) for name in "ab"], replace=True)
    assert (revision, stored(store, "a"), stored(store, "b")) == (3, (7,), (7,))


def test_a_request_id_holds_across_servers(pair, store):
    one, two = pair
    first = one.write(LIST, "a", append(1), "r")
    assert two.write(LIST, "a", append(1), "r") == first
    racing = interrupted(append(2), lambda: two.write(LIST, "a", append(2), "s"))
    assert one.write(LIST, "a", racing, "s").revision == first.revision + 1
    assert values(one) == stored(store) == (0, 1, 2)
    assert one.create(LIST, "b", {}, request_id="t") == two.create(LIST, "b", {}, request_id="t")
    assert one.drop(LIST, "b", "u") == two.drop(LIST, "b", "u")


def test_concurrent_writes_apply_once_in_the_order_of_their_revisions(pair, store):
    def write(number):
        return pair[number % 2].write(LIST, "a", append(number), str(number)).revision, number

    with ThreadPoolExecutor(6) as pool:
        revisions, numbers = zip(*sorted(pool.map(write, range(1, 61))), strict=True)
    assert revisions == tuple(range(2, 62))
    assert {each.read(LIST, "a", 61).state.values for each in pair} == {(0, *numbers)}
    assert stored(store) == (0, *numbers)


def test_quick_writes_cannot_starve_a_slow_one(pair):
    (one, two), done, tries = pair, threading.Event(), []

    def slow(state):
        tries.append(time.sleep(0.2))
        assert len(tries) <= 2
        return append(-1)(state)

    def quick():
        while not done.is_set():
            one.write(LIST, "a", append(1))

    with ThreadPoolExecutor(1) as pool:
        others = pool.submit(quick)
        try:
            two.write(LIST, "a", slow)
        finally:
            done.set()
        others.result()
    assert values(two).count(-1) == 1


def sweep(catalog):
    catalog.replica.maintenance.stop()
    catalog.replica.store.find_garbage()
    while catalog.replica.store.sweep():
        pass


@pytest.mark.parametrize(("patience", "expected_tries"), [(3600, 1), (0, 2)])
def test_clean_up_spares_staged_chunks_or_the_write_is_redone(
    pair, store, monkeypatch, patience, expected_tries
):
    (one, two), tries = pair, []
    monkeypatch.setattr(shared, "_ABANDONED_SECONDS", patience)

    def chunks():
        yield {"values": np.array([1]), "padding": bytes(2 << 20)}
        if not tries:
            sweep(two)
        tries.append(1)

    one.write(LIST, "a", lambda _: Edit(Numbers((0, 1)), chunks(), 1))
    assert (stored(store), len(tries)) == ((0, 1), expected_tries)


def test_a_commit_that_only_seemed_to_fail_is_kept_and_not_repeated(pair, store, monkeypatch):
    one, commit = pair[0], SharedStore.commit

    def unanswered(*group):
        commit(*group)
        raise errors.Unavailable("the connection broke")

    one.replica.maintenance.stop()  # A checkpoint would hide a loss.
    with monkeypatch.context() as patch, pytest.raises(errors.Unavailable):  # noqa: PT012
        patch.setattr(SharedStore, "commit", unanswered)
        one.write(LIST, "a", append(1, padding=2 << 20), "r")
    sweep(one)
    assert stored(store) == (0, 1)
    assert one.write(LIST, "a", append(1), "r").revision == 2
    assert values(one) == (0, 1)


def test_merged_writes_are_redone_together_without_those_that_the_other_applied(pair, store):
    (one, two), waiting = pair, []

    def overtaken(state, numbers):
        if not waiting:
            waiting.append(two.write(LIST, "a", append(2), "q"))
        return append_each(state, numbers)

    outcomes = one.write_each(LIST, "a", [(1, "p"), (2, "q"), (3, ""), (-4, "r")], overtaken)
    assert (outcomes[1], type(outcomes[3])) == (waiting[0], errors.InvalidInput)
    assert values(one) == stored(store) == (0, 2, 1, 3)


@pytest.mark.parametrize("store", ["folder"], indirect=True)
def test_a_worker_shows_the_other_s_writes_unasked_and_otherwise_reads_no_file(pair, monkeypatch):
    one, two = pair
    assert two.read_if_current(LIST, "a") is None
    assert values(two) == (0,)
    one.create(LIST, "b", {}, append(5))
    assert values(two) == (0,)
    with monkeypatch.context() as patch:
        patch.setattr(SharedStore, "revisions", None)
        assert two.read_if_current(LIST, "a") is two.read(LIST, "a") is two.read_latest(LIST, "a")
    assert two.names(LIST, "", 9) == ["a", "b"]
    one.drop(LIST, "a")
    with pytest.raises(errors.NotFound):
        values(two)


@pytest.mark.parametrize("store", ["folder"], indirect=True)
def test_a_write_whose_worker_died_unheard_shows_once_repeated(pair, store, monkeypatch):
    one, two = pair
    one.replica.maintenance.stop()
    with opened(store) as third:
        with monkeypatch.context() as patch:
            patch.setattr(Watermark, "record", lambda *_: None)
            receipt = one.write(LIST, "a", append(1), "r")
        assert two.write(LIST, "a", append(1), "r") == receipt
        assert values(third) == (0, 1)


def test_a_restore_that_is_repeated_on_the_other_is_applied_once(pair, store):
    one, two = pair
    restored = [(LIST, name, {}, Numbers((7,))) for name in "ab"]
    revision = one.create_all(restored, replace=True, request_id="r")
    one.write(LIST, "a", append(8))
    for replace in (True, False):
        assert two.create_all(restored, replace=replace, request_id="r") == revision
    assert stored(store) == (7, 8)


def test_two_processes_cannot_share_the_room_under_a_quota(pair):
    tenants = [each.within(Scope("t/", max_stored_bytes=3000)) for each in pair]

    def create(number):
        try:
            return tenants[number % 2].create(LIST, f"t/{number}", {}, append(*range(100))).count
        except errors.LimitExceeded:
            return 0

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(create, range(8))) == 300  # Each takes a little over 800 bytes.
