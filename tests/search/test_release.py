"""A finished call lets go of its snapshot at once, without waiting for the cycle collector."""

import gc
import weakref

import numpy as np
import pytest

from nearwise_server.catalog.collections import edits
from nearwise_server.catalog.collections.collection import COLLECTION, Config
from nearwise_server.core.keys import NO_KEYS
from nearwise_server.items.batch import Batch
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.measure import resolve
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.join import join
from nearwise_server.search.recommend import Taste, recommend


def query(kind):
    """Returns a weak reference to the rows that were searched."""
    empty = COLLECTION.restore(Config(kind, {"name": "cosine"}, Analyzer()).to_settings(), ())
    items = Batch.of_matrix(np.eye(3) + 1) if kind == "dense" else Analyzer().tokenize(["a b"] * 3)
    snapshot = edits.upsert(empty, np.arange(3), items, None).state.snapshot
    for name in ("euclidean", "cosine"):
        measure = resolve({"name": name})
        assert list(join(snapshot, snapshot, measure, SearchOptions()))
    taste = Taste(np.arange(1), np.ones(1), NO_KEYS, np.ones(0))
    assert list(recommend(snapshot, measure, [taste], SearchOptions()))
    return weakref.ref(snapshot.parts[0].rows.weights)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_no_cycle_holds_a_snapshot(kind):
    query(kind)  # Compiling makes cycles of its own.
    gc.disable()
    try:
        assert query(kind)() is None
    finally:
        gc.enable()
