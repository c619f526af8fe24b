"""Queries against a collection, whose neighbours are compared across measures."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwise_server.analysis.members import in_key_order
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Bools, Codes, Ints, offsets_of
from nearwise_server.core.errors import InvalidInput
from nearwise_server.items import columns
from nearwise_server.items.coding import FeatureSpace
from nearwise_server.items.filters import family
from nearwise_server.items.rows import Rows
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.nearest import search


class Neighbours(NamedTuple):
    counts: Ints
    ids: Codes

    @property
    def queries(self) -> Ints:
        return np.arange(len(self.counts)).repeat(self.counts)


def overlap(left: Neighbours, right: Neighbours) -> float:
    """Returns the mean share in common, over the queries that have any neighbour."""
    lefts, rights = (side.queries << 32 | side.ids for side in (left, right))
    common = np.intersect1d(lefts, rights, assume_unique=True)
    most = np.maximum(left.counts, right.counts)
    return float((1 / most[common >> 32]).sum() / np.count_nonzero(most)) if most.any() else np.nan


@dataclass(frozen=True)
class QuerySample:
    snapshot: Snapshot
    space: FeatureSpace
    queries: Side
    own_ids: Codes | None  # Of the queries, if they are in the snapshot.
    k: int
    kept: Bools | None = None  # Of the dense columns, if some are dropped.

    def scorer(self, measure: Measure) -> Scorer:
        if self.kept is not None:
            measure = measure.on_columns(self.kept.nonzero()[0], len(self.kept))
        return self.snapshot.scorer(measure, self.space)

    def neighbours(self, measure: Measure) -> Neighbours:
        scorer, wanted = self.scorer(measure), SearchOptions(self.k)
        counts, ids, _ = zip(
            *search(self.snapshot, scorer, self.queries, self.own_ids, wanted), strict=True
        )
        return Neighbours(np.concatenate(counts), np.concatenate(ids))

    def features(self) -> Codes:
        """Returns the codes of the features that stored items have."""
        if self.snapshot.dense:
            return np.arange(self.snapshot.width, dtype=np.int32)
        return in_key_order(self.snapshot.vocabulary, self.snapshot.tally.frequencies.nonzero()[0])

    def without(self, features: Codes) -> QuerySample:
        """Returns the sample as if neither the items nor the queries had these features."""
        snapshot = self.snapshot
        kept = np.ones(snapshot.width or len(self.space), np.bool_)
        kept[features] = False
        queries = self.queries
        queries = Side(self._narrowed(queries.rows, kept), queries.describe, queries.forms)
        if snapshot.attributes is not None:  # Gower leaves out a column that the query lacks.
            return replace(self, queries=queries)
        runs = (
            replace(items, rows=self._narrowed(items.rows, kept)) for items in snapshot.live_items()
        )
        if not snapshot.dense:
            return replace(self, snapshot=snapshot.refilled(runs, 0), queries=queries)
        narrowed = snapshot.refilled(runs, int(kept.sum()))
        return replace(self, snapshot=narrowed, queries=queries, kept=kept)

    def _narrowed(self, rows: Rows, kept: Bools) -> Rows:
        dense = self.snapshot.dense
        stays = np.tile(kept, rows.height) if dense else kept[rows.features]
        if self.snapshot.attributes is not None:  # A record's dropped values go missing.
            return rows._replace(weights=np.where(stays, rows.weights, np.nan))
        features = rows.features if dense else rows.features[stays]
        return Rows(offsets_of(stays)[rows.offsets], features, rows.weights[stays])

    def precision(self, found: Neighbours, field: str, query_labels: pl.Series) -> float | None:
        """Returns the share of places that hold an item with one of its query's labels."""
        distinct, positions = np.unique(found.ids, return_inverse=True)
        labels = labels_of(self.snapshot, distinct, field).gather(positions)
        wanted = _exploded(query_labels, query=np.arange(len(query_labels)))
        met = _exploded(labels, query=found.queries, place=np.arange(len(labels)))
        places = min(self.k, len(self.snapshot) - (self.own_ids is not None))
        places *= wanted["query"].n_unique()
        if not places or not len(met):
            return 0.0 if places else None
        if met["label"].dtype != wanted["label"].dtype:  # Integers beside fractions.
            met, wanted = (frame.cast({"label": columns.NUMBER}) for frame in (met, wanted))
        return met.join(wanted, ["query", "label"], "semi")["place"].n_unique() / places


def labels_of(snapshot: Snapshot, ids: Codes, field: str) -> pl.Series:
    return snapshot.metadata_of(ids).get_column(field, default=columns.nothing(field, len(ids)))


def check_labels(snapshot: Snapshot, field: str, labels: pl.Series) -> None:
    given, held = columns.loosened(labels).dtype, snapshot.schema[field]
    if given not in (columns.NOTHING, columns.EMPTY_LIST) and family(given) != family(held):
        raise InvalidInput(
            f"each of `query_labels` is {columns.noun(given)}, "
            f"but the stored label is {columns.noun(held)}"
        )


def _exploded(labels: pl.Series, **keys: Ints) -> pl.DataFrame:
    """Returns a row for each label, whether it stands alone or in a list."""
    frame = pl.DataFrame({**keys, "label": labels})
    return (frame.explode("label") if columns.is_list(labels.dtype) else frame).drop_nulls()
