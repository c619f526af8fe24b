"""Short texts that a call brings along to be grouped, and the defaults that suit them."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.items.coding import sparse_rows
from nearwise_server.items.text import Analyzer

# IDF would weigh a typing error above all else, as its n-grams are the rarest.
NAME_MEASURE = {"name": "dice"}
NAME_ANALYZER = Analyzer("character", 2, 3)


def name_threshold(count: int) -> float:
    """The more names there are, the nearer some unrelated ones lie, and chains form of those."""
    return round(min(max(0.55 + 0.046 * math.log10(max(count, 1)), 0.68), 0.85), 2)


def snapshot_of(texts: list[str], frame: pl.DataFrame, analyzer: Analyzer) -> Snapshot:
    """Returns texts as a collection in which each one's id is its position."""
    empty, keys = Snapshot(dense=False), np.arange(len(texts))
    [rows], space = sparse_rows(
        [(analyzer.tokenize(texts), str)], empty.vocabulary, keep_zeros=False
    )
    numbered = replace(
        empty, ids=empty.ids.extended(keys), vocabulary=empty.vocabulary.extended(space.unknown)
    )
    return numbered.with_items(Items(keys.astype(np.int32), rows, frame)) if texts else empty
