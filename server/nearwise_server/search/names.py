"""Short texts that a call brings along to be grouped, and the defaults that suit them."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Floats
from nearwise_server.items.coding import sparse_rows
from nearwise_server.items.rows import Rows
from nearwise_server.items.text import Analyzer

NAME_MEASURE = {"name": "cosine"}
NAME_ANALYZER = Analyzer("character", 3, 3)
# A token that more than this share of the names have weighs less.
_COMMON_SHARE = 0.02
# Added to the number of names, so that nothing counts as common in a short list.
_UNSEEN_NAMES = 100


def name_threshold(count: int) -> float:
    """The more names there are, the nearer some unrelated ones lie, and chains form of those."""
    return round(min(max(0.41 + 0.068 * math.log10(max(count, 1)), 0.6), 0.85), 2)


def snapshot_of(
    texts: list[str], frame: pl.DataFrame, analyzer: Analyzer, *, discounts_common: bool
) -> Snapshot:
    """Returns texts as a collection in which each one's id is its position."""
    empty, keys = Snapshot(dense=False), np.arange(len(texts))
    [rows], space = sparse_rows(
        [(analyzer.tokenize(texts), str)], empty.vocabulary, keep_zeros=False
    )
    if discounts_common:
        rows = rows._replace(weights=_capped_idf(texts, rows)[rows.features])
    numbered = replace(
        empty, ids=empty.ids.extended(keys), vocabulary=empty.vocabulary.extended(space.unknown)
    )
    return numbered.with_items(Items(keys.astype(np.int32), rows, frame)) if texts else empty


def _capped_idf(texts: list[str], rows: Rows) -> Floats:
    """Discounts tokens such as those of "Ltd". Plain IDF would also magnify typing errors.

    Each text counts once, so that a name does not become common by its own copies.
    """
    is_first = pl.Series(texts, dtype=pl.String).is_first_distinct().to_numpy()
    frequencies = np.bincount(rows.features[is_first.repeat(rows.lengths)])
    shares = np.maximum(frequencies / (is_first.sum() + _UNSEEN_NAMES), _COMMON_SHARE)
    return np.log(shares) / math.log(_COMMON_SHARE)  # type: ignore[no-any-return]
