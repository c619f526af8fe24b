"""A server with shards keeps recommenders whole, and sums a collection's cosines on the shards."""

import numpy as np
import scipy.sparse as sp

from tests.recommender.model import Model, assert_hits, generated


def test_a_recommender_beside_shards(sharded, name):
    events = generated(8)
    shop = sharded.create_recommender(name, {"user": events["user"], "item": events["item"]})
    model = Model({"user": [*events["user"], 0], "item": [*events["item"], 500]})
    shop.add(0, 500)
    assert_hits(shop.recommend(1, k=200), model.ranking(1))


def test_summed_cosines_equal_those_of_one_server(sharded, client, name):
    rows = sp.random_array((300, 80), density=0.06, rng=np.random.default_rng(0))
    likes, dislikes = [[999, *range(n, n + 20)] for n in range(5)], [[50 + n] for n in range(5)]
    spread, whole = (
        server.create_collection(name, ids=range(300), items=rows, weighting="tfidf")
        .recommend_many(likes, dislikes, ignore_missing=True)
        .to_polars()
        for server in (sharded, client)
    )
    assert len(whole) == 50
    assert spread.equals(whole)
