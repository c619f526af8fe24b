"""The catalog and the store under it, with the simplest kind that they can keep."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nearwise.v1.collection_service_pb2 import ListCollectionsRequest
from nearwise_server.api.handlers.paging import page_of_names
from nearwise_server.catalog import commit_queue
from nearwise_server.catalog.catalog import Catalog, Receipt
from nearwise_server.catalog.state import Edit
from nearwise_server.core import errors
from nearwise_server.store.chunks import decode_chunk, encode_chunk
from nearwise_server.store.store import Store
from tests.catalog.lists import LIST, Numbers, append, append_each, disk_bytes, opened, sql, values
from tests.support.postgres import ON_POSTGRES, store_for
from tests.support.servers import wait_until


@pytest.fixture
def catalog(tmp_path):
    with opened(tmp_path) as catalog:
        catalog.create(LIST, "a", {})
        yield catalog


def test_chunks_come_back_as_they_went_in():
    chunk = {
        "floats": np.array([np.inf, -0.0, 5e-324, 1.0])[::2],
        "flags": np.array([True, False]),
        "none": np.empty(0, np.int32),
        "strings": np.array(["", "a\0b", 'é"😀'], dtype=object),
        "no strings": np.array([], dtype=object),
    }
    decoded = decode_chunk(encode_chunk(chunk | {"raw": b"\xff"}))
    assert decoded.pop("raw") == b"\xff"
    for name, array in chunk.items():
        np.testing.assert_array_equal(decoded[name], array, strict=True)
        assert decoded[name].flags.writeable
        assert decoded[name].flags.aligned


def test_writes_replacements_and_drops_survive_a_restart(tmp_path):
    with opened(tmp_path) as catalog:
        for name in "abc":
            catalog.create(LIST, name, {"of": name}, append(1))
        catalog.write(LIST, "a", append(2, 3, 4, padding=700_000))
        catalog.create(LIST, "b", {"new": True}, append(9), replace=True)
        catalog.create(LIST, "empty", {})
        assert catalog.drop(LIST, "c").revision == 7
    with opened(tmp_path) as catalog:
        assert catalog.names(LIST, "", 10, min_revision=7) == ["a", "b", "empty"]
        assert [values(catalog, name) for name in ("a", "b", "empty")] == [(1, 2, 3, 4), (9,), ()]
        assert catalog.read(LIST, "b").settings == {"new": True}
        assert catalog.read(LIST, "a").revision == 4
        with pytest.raises(errors.UnknownRevision, match="min_revision"):
            catalog.read(LIST, "a", min_revision=8)


def test_a_repeated_request_is_applied_once(tmp_path):
    with opened(tmp_path) as catalog, ThreadPoolExecutor(8) as pool:
        catalog.create(LIST, "a", {})
        [receipt] = set(pool.map(lambda _: catalog.write(LIST, "a", append(1, 2), "r"), range(8)))
    with opened(tmp_path) as catalog:
        assert catalog.write(LIST, "a", append(1, 2), "r") == receipt
        assert (values(catalog), receipt.count) == ((1, 2), 2)
        catalog.create(LIST, "b", {})
        catalog.write(LIST, "b", append(3), "r")
        assert values(catalog, "b") == (3,)


class HeldCommit:
    """Holds the first commit until five writes to one list have been edited."""

    def __init__(self, catalog, monkeypatch, failure=None):
        self.groups, started, commit = [], threading.Event(), Store.commit

        def held(store, changes):
            self.groups.append(len(changes))
            if not started.is_set():
                started.set()
                wait_until(lambda: len(catalog.replica.commits._queue) == 4)
                self.seen_meanwhile = values(catalog)
                if failure:
                    raise failure
            return commit(store, changes)

        monkeypatch.setattr(Store, "commit", held)
        with ThreadPoolExecutor(5) as pool:
            self.writes = [pool.submit(catalog.write, LIST, "a", append(0))]
            started.wait()
            self.writes += [pool.submit(catalog.write, LIST, "a", append(n)) for n in range(1, 5)]


def test_writes_to_one_name_share_a_commit(catalog, monkeypatch):
    held = HeldCommit(catalog, monkeypatch)
    assert (held.groups, held.seen_meanwhile) == ([1, 4], ())
    by_revision = sorted(range(5), key=lambda n: held.writes[n].result().revision)
    assert list(values(catalog)) == by_revision


def test_a_failed_commit_takes_the_writes_that_built_on_it(catalog, monkeypatch):
    held = HeldCommit(catalog, monkeypatch, errors.Unavailable("disk is full"))
    assert [str(write.exception()) for write in held.writes] == ["disk is full"] * 5
    assert values(catalog) == ()
    assert catalog.write(LIST, "a", append(7)).revision == 2
    assert values(catalog) == (7,)


def test_merged_writes_share_a_revision_and_keep_their_own_receipts(tmp_path):
    with opened(tmp_path) as catalog:
        catalog.create(LIST, "a", {})
        first = catalog.write(LIST, "a", append(1), "old")
        writes = [(5, "p"), (1, "old"), (6, ""), (5, "p"), (7, "q")]
        merged = [Receipt(3, 5), first, Receipt(3, 6), Receipt(3, 5), Receipt(3, 7)]
        assert catalog.write_each(LIST, "a", writes, append_each) == merged
    with opened(tmp_path) as catalog:
        assert catalog.write_each(LIST, "a", [(7, "q"), (5, "p")], append_each) == merged[:2:-1]
        assert values(catalog) == (1, 5, 6, 7)


def test_a_bad_write_among_merged_ones_fails_alone(catalog, monkeypatch):
    commit, groups = Store.commit, []
    monkeypatch.setattr(Store, "commit", lambda *group: groups.append(1) or commit(*group))
    writes = [(number, str(number)) for number in (1, 2, -3, 4, 5, 6, -7, 8)]
    outcomes = catalog.write_each(LIST, "a", writes, append_each)
    counts = [each.count if isinstance(each, Receipt) else str(each) for each in outcomes]
    assert counts == [1, 2, "-3 is negative", 4, 5, 6, "-7 is negative", 8]
    assert (values(catalog), len(groups)) == ((1, 2, 4, 5, 6, 8), 1)
    absent = catalog.write_each(LIST, "absent", writes, append_each)
    assert [type(each) for each in absent] == [errors.NotFound] * 8


def test_a_large_write_is_unseen_and_lets_others_through(catalog):
    def chunks():
        yield {"values": np.array([1]), "padding": bytes(2 << 20)}
        catalog.create(LIST, "b", {}, append(5))
        assert values(catalog) == ()
        yield {"values": np.array([2])}

    catalog.write(LIST, "a", lambda _: Edit(Numbers((1, 2)), chunks(), 2))
    assert (values(catalog), values(catalog, "b")) == ((1, 2), (5,))


def test_checkpoints_and_drops_free_the_disk(tmp_path):
    with opened(tmp_path) as catalog:
        catalog.create(LIST, "b", {}, append(1, padding=3 << 20))
        cache = catalog.cache_folder(catalog.read(LIST, "b").uid)
        catalog.create(LIST, "a", {}, append(0, padding=3 << 20))
        for number in range(1, 50):
            catalog.write(LIST, "a", append(number))
        catalog.drop(LIST, "b")
        wait_until(lambda: disk_bytes(tmp_path) < 1 << 20 and not cache.exists())
        catalog.write(LIST, "a", append(50))
    assert sql(tmp_path, "SELECT floor > 2 FROM nearwise_things") == [(1,)]
    with opened(tmp_path) as catalog:
        assert values(catalog) == tuple(range(51))


LAST_BATCH = "(SELECT max(batch) FROM nearwise_log)"


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (
            f"UPDATE nearwise_chunks SET data = substr(data, 2) WHERE batch = {LAST_BATCH}",
            "revision 3",
        ),
        (f"DELETE FROM nearwise_chunks WHERE batch = {LAST_BATCH} AND position = 1", "revision 3"),
        (f"DELETE FROM nearwise_chunks WHERE batch = {LAST_BATCH}", "revision 3"),
        ("UPDATE nearwise_log SET revision = 0 WHERE revision = 3", "revision 0"),
        ("DELETE FROM nearwise_log WHERE revision = 3", "1 of 2 batches"),
        ("UPDATE nearwise_things SET settings = '{]' WHERE name = 'a'", "settings"),
    ],
)
def test_damage_is_named_and_confined(tmp_path, damage, fault):
    with opened(tmp_path) as catalog:
        catalog.create(LIST, "b", {}, append(1))
        catalog.create(LIST, "a", {}, append(1))
        catalog.write(LIST, "a", append(2, 3))
    sql(tmp_path, damage)
    with opened(tmp_path) as catalog:
        for use in (values, lambda catalog: catalog.write(LIST, "a", append(4))):
            with pytest.raises(errors.Damaged, match=f"list 'a' is damaged: .*{fault}"):
                use(catalog)
        assert values(catalog, "b") == (1,)
        catalog.create(LIST, "a", {}, append(5), replace=True)
        assert values(catalog) == (5,)


def test_a_newer_format_is_refused_untouched(tmp_path):
    Catalog(store_for(tmp_path), []).close()
    sql(tmp_path, "UPDATE nearwise_head SET format = 99")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(errors.CannotStart, match="format 99"):
        opened(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.embedded
def test_a_store_opens_once(tmp_path):
    for _ in ("new", "existing"):
        with opened(tmp_path), pytest.raises(errors.CannotStart, match="another server"):
            Catalog(tmp_path, [LIST])


def test_many_resources_restart_and_are_listed_in_pages(tmp_path):
    names = [f"tenant {number:05}" for number in range(2001)]
    with opened(tmp_path) as catalog:
        catalog.create_all(
            [(LIST, name, {}, Numbers((int(name[-5:]),))) for name in names], replace=False
        )
    with opened(tmp_path) as catalog:
        assert [values(catalog, name) for name in names] == [(n,) for n in range(2001)]
        request, listed = ListCollectionsRequest(page_size=5000), []
        for _ in range(3):
            page, request.page_token = page_of_names(catalog, LIST, request)
            listed += page
        assert (listed, request.page_token) == (names, "")


def test_only_recent_requests_are_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(commit_queue, "REMEMBERED_REQUESTS", 2)
    with opened(tmp_path) as catalog:
        catalog.create(LIST, "a", {})
        for number in (1, 2, 3, 3, 2, 1):
            catalog.write(LIST, "a", append(number), str(number))
            if ON_POSTGRES:  # There, an id holds until maintenance has deleted it.
                wait_until(lambda: len(catalog.replica.store.recover()[1]) <= 2)
        assert values(catalog) == (1, 2, 3, 1)
        wait_until(lambda: len(catalog.replica.store.recover()[1]) == 2)
