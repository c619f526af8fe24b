"""Compiles every kernel of search and compare, by running them on two items."""

from dataclasses import replace

import numpy as np

from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.keys import NO_KEYS, KeyIndex
from nearwise_server.items import metadata, text
from nearwise_server.items.attributes import Attribute
from nearwise_server.items.coding import sparse_rows
from nearwise_server.items.rows import NO_FEATURES, Rows
from nearwise_server.measures.compare import matrix
from nearwise_server.measures.measure import resolve
from nearwise_server.prefilter.copies import originals_of
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.join import join
from nearwise_server.search.recommend import Taste, recommend


def warm_up() -> None:
    empty, keys = Snapshot(dense=False), np.arange(2)
    batch = text.Analyzer().tokenize(["a b", "b c"])
    (rows,), space = sparse_rows([(batch, str)], empty.vocabulary, keep_zeros=False)
    snapshot = replace(
        empty, ids=empty.ids.extended(keys), vocabulary=empty.vocabulary.extended(space.unknown)
    ).with_items(Items(keys.astype(np.int32), rows, metadata.blank(2)))
    measure = resolve({"name": "cosine"})
    side = snapshot.side(snapshot.get(keys.repeat(4)))
    list(matrix(snapshot.scorer(measure, snapshot.space), side, side))
    list(join(snapshot, snapshot, measure, SearchOptions()))
    tastes = [Taste(keys[:1], np.ones(1), NO_KEYS, np.ones(0))]
    for summed in measure, resolve({"name": "jaccard"}):
        list(recommend(snapshot, summed, tastes, SearchOptions()))
    _warm_up_seldom_used(snapshot)
    _warm_up_dense()


def _warm_up_seldom_used(snapshot: Snapshot) -> None:
    """Runs the kernels that only a large collection, or one that has been written to, needs."""
    tfidf, ids = resolve({"name": "cosine", "weighting": "tfidf"}), np.arange(2, dtype=np.int32)
    smoothed = resolve({"name": "kl", "smoothing": {"method": "dirichlet", "strength": 1.0}})
    for version in (snapshot, snapshot.without(ids[:1])):
        for measure in (tfidf, smoothed):
            list(join(version, version, measure, SearchOptions()))
    originals_of(snapshot.parts[0].rows.take(ids.repeat(BLOCK)))


def _warm_up_dense() -> None:
    keys = np.arange(2)
    rows = Rows(np.arange(3), NO_FEATURES, np.arange(2.0))
    vectors = Snapshot(dense=True, width=1, ids=KeyIndex("id").extended(keys))
    vectors = vectors.with_items(Items(keys.astype(np.int32), rows, metadata.blank(2)))
    records = replace(vectors, attributes=(Attribute("rank", "ordinal"),))
    list(
        join(
            vectors, vectors, resolve({"name": "euclidean", "weighting": "binary"}), SearchOptions()
        )
    )
    side = vectors.side(vectors.get(keys.repeat(4)))
    list(matrix(vectors.scorer(resolve({"name": "euclidean"}), vectors.space), side, side))
    list(join(records, records, resolve({"name": "gower"}), SearchOptions()))
