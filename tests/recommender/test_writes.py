"""After any writes, a recommender equals one built afresh, and so does its replayed log."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearwise as nw
from nearwise._inputs import split
from nearwise.v1 import recommender_service_pb2 as pb
from nearwise_server.api.codecs.events import decode_write
from nearwise_server.api.handlers.recommenders import Handler
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.recommenders.recommender import RECOMMENDER
from nearwise_server.core.errors import InvalidInput, UnknownRevision
from tests.recommender.model import Model, assert_hits, generated


def edit_at_random(shop, model, random, step):
    batch = generated(step, users=160, count=int(random.choice([1, 5, 300])))
    users, items = batch["user"], batch["item"]
    match step % 5:
        case 0:
            gone, count = {p for p in model.events if p[0] in users[:3]}, shop.remove(users[:3])
        case 1:
            gone, count = {*zip(users, items, strict=True)}, shop.remove(users, items)
        case 2:
            gone = {pair for pair in model.events if pair[1] == items[0]}
            assert shop.remove_items(items[0]) == bool(gone or items[0] in model.listed)
            model.listed.discard(items[0])
            count = len(gone)
        case _:
            assert shop.add(users, items, times=batch["time"], ratings=batch["rating"]) == len(
                users
            )
            shop.set_metadata([items[0], 200 + step])
            model.add(batch)
            model.listed |= {items[0], 200 + step}
            return users[0]
    assert count == len(gone & model.events.keys())
    model.events = {pair: event for pair, event in model.events.items() if pair not in gone}
    return users[0]


def test_random_writes_equal_a_fresh_build(client, name):
    events, random = generated(2, users=150, count=2500), np.random.default_rng(2)
    shop = client.create_recommender(name, events, time="time", min_rating=3)
    model = Model(events, min_rating=3)
    shop.configure(neighbours=20, recency=0.5)
    for step in range(25):
        user = edit_at_random(shop, model, random, step)
        assert_hits(shop.recommend(user, k=300), model.ranking(user, neighbours=20, recency=0.5))

    def answers(of):
        info = of.info()
        counts = info.user_count, info.item_count, info.event_count, info.like_count
        hits = of.recommend_many(range(160), explain=True).to_polars().rows()
        return counts, hits, of.evaluate().to_polars().rows()

    listed = {item: {} for item in model.listed}
    fresh = client.create_recommender(
        f"{name}-fresh", model.columns(), time="time", min_rating=3, metadata=listed
    )
    fresh.configure(**shop.info().parameters)
    expected = answers(fresh)
    assert expected[0][::2] == (len({user for user, _ in model.events}), len(model.events))
    assert answers(shop) == expected


def test_a_log_replays_whole_or_a_write_at_a_time():
    def add(users, items, **columns):
        events = {"users": {"strings": users}, "items": {"integers": items}, **columns}
        return pb.AddEventsRequest(events=events)

    def listing(item, **value):
        table = {"records": [{"fields": {"x": value}}]}
        return pb.SetItemMetadataRequest(items={"integers": [item]}, metadata=table)

    def contents(state):
        data = state.data
        users, items, *rest = data.events()
        events = sorted(zip(data.users.keys[users], data.items.keys[items], *rest, strict=True))
        listed = data.listings.snapshot
        codes = listed.live_ids()
        rows = zip(data.items.keys[codes], listed.metadata_of(codes).rows(), strict=True)
        return events, sorted(rows), data.user_count, data.dislike_count, state.time_type

    crowd = [f"c{number}" for number in range(2000)]
    state = follower = RECOMMENDER.restore(settings := {"min_rating": 3}, ())
    log = []
    for request in [
        add(["a", "a", "b"], [1, 2, 1], ratings=[5, 1, 4]),
        listing(2, text="old"),
        add(crowd, [9] * 2000, times={"integers": range(2000)}),
        pb.RemoveItemsRequest(items={"integers": [2]}),
        listing(3, integer=7),
        pb.RemoveEventsRequest(users={"strings": crowd}, forget=True),
        add(["b", "d"], [1, 3], ratings=[2, 3], times={"integers": [5, 6]}),
    ]:
        edit = decode_write(request)(state)
        state, chunks = edit.state, list(edit.chunks)
        log += chunks
        follower = follower.advanced(chunks)
        assert contents(follower) == contents(state)
        assert contents(RECOMMENDER.restore(settings, log)) == contents(state)
        assert contents(RECOMMENDER.restore(settings, state.checkpoint())) == contents(state)
    assert len(state.data.users) == 3  # The ids of the forgotten are gone too.


def test_one_bad_request_among_many_fails_alone(tmp_path):
    catalog = Catalog(tmp_path, [RECOMMENDER])
    handler = Handler(catalog)
    events = {"users": {"integers": [1, 2, 2, 3, 3]}, "items": {"strings": list("aabcd")}}
    handler.create_recommender(pb.CreateRecommenderRequest(recommender="shop", events=events))
    requests = [
        pb.RecommenderServiceRecommendRequest(recommender="shop", **fields)
        for fields in (
            {"user": {"integer": 1}, "options": {"k": 2}, "explain": True},
            {"user": {"text": "wrong type"}},
            {"min_revision": 99},
            {"items": {"strings": ["c"]}, "options": {"k": 1}},
        )
    ]
    first, wrong, early, last = handler.recommend_each(requests)
    catalog.close()
    hits = [(hit.id.text, hit.popular, hit.because.strings) for hit in (*first.hits, *last.hits)]
    assert hits == [("b", False, ["a"]), ("c", True, []), ("d", False, [])]
    assert (type(wrong), type(early)) == (InvalidInput, UnknownRevision)


def test_history_keeps_the_latest_event_of_each_item(client, name):
    times = ["2024-01-03", "2024-01-01T01:00+01:00", "2024-01-02", None]
    events = pd.DataFrame({"u": "ann", "i": list("aabc"), "t": times, "rating": [1, 5, 4, None]})
    titles = pl.DataFrame({"i": ["a", "z"], "title": ["A", "Z"]})
    shop = client.create_recommender(name, events, "u", "i", "t", titles, min_rating=4)
    shop.add("ann", {"b"}, times=date(2023, 1, 1), ratings=1)  # Older than what is stored.
    history = shop.history("ann", with_metadata=True)
    assert history.to_polars().rows() == [
        ("ann", "c", None, True, None),
        ("ann", "a", datetime(2024, 1, 3, tzinfo=UTC), False, "A"),
        ("ann", "b", datetime(2024, 1, 2, tzinfo=UTC), True, None),
    ]
    assert shop.history("ann", k=1).items == ["c"]
    assert not shop.history("bob")
    assert list(shop.recommend("ann")) == [("z", 0)]
    info = shop.info()
    assert (info.time_type, info.min_rating, info.item_type) == ("timestamp", 4, "string")


def test_lifecycle(client, name):
    shop = client.create_recommender(name)
    assert name in client.recommenders()
    assert list(shop.recommend("ann")) == list(shop.similar(1)) == []
    assert shop.remove("ann") == shop.add([], []) == shop.remove_items([1]) == 0
    with pytest.raises(nw.InvalidInput, match="too little"):
        shop.evaluate()
    with pytest.raises(nw.AlreadyExists):
        client.create_recommender(name)
    with pytest.raises(nw.AlreadyExists, match="min_rating"):
        client.create_recommender(name, min_rating=1, exist_ok=True)
    assert client.create_recommender(name, [(1, 2)], exist_ok=True).info().event_count == 0
    assert client.create_recommender(name, [(1, 2)], replace=True).recommend().ids == [2]
    client.drop_recommender(name)
    with pytest.raises(nw.NotFound):
        client.recommender(name)


def test_inputs_that_take_many_requests(client, name, monkeypatch):
    events, prices = generated(3, count=1500), {"item": range(120), "price": range(120)}

    def answers():
        shop = client.create_recommender(name, events, time="time", metadata=prices, replace=True)
        shop.remove(events["user"][:200], events["item"][:200])
        where = [{"price": {"gt": user % 50}} for user in range(100)]
        found = shop.recommend_many(range(100), where=where, explain=True, with_metadata=True)
        return found.to_polars().rows()

    whole = answers()
    monkeypatch.setattr(split, "PART_BYTES", 1024)
    assert answers() == whole
