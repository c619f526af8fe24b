"""Binds a measure to the values that it takes from a collection or from the caller."""

import math
from typing import Any

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import string_keys
from nearwise_server.items.attributes import Attributes
from nearwise_server.items.coding import FeatureSpace
from nearwise_server.measures import formula as f
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Scorer
from nearwise_server.measures.statistics import LocalShares, Statistics
from nearwise_server.measures.tables import gower_fields, vector_table

# Values for fields of a `Formula`.
_Fields = dict[str, Any]

# ln(1 + frequency), for all but the commonest features.
_LOG_FREQUENCIES = np.log1p(np.arange(1 << 15))
_NO_ITEMS = Statistics(0, np.empty(0, np.int32), 0, LocalShares(()))


def fit(
    measure: Measure,
    statistics: Statistics | None,
    space: FeatureSpace,
    dense: bool,
    width: int,
    attributes: Attributes | None = None,
    *,
    checks_only: bool = False,
) -> Scorer:
    """Binds a measure to its statistics. `width` is the vectors' length, or 0 if there is none.

    `attributes` are the columns of records, and None for other items.
    With `checks_only` the result cannot score, and spares a write the cost of the statistics.
    """
    formula = measure.formula
    _check_kind(measure, dense, attributes is not None)
    source = _NO_ITEMS if checks_only else statistics
    if attributes is not None:
        fields: _Fields = gower_fields(measure, source, attributes)
        return Scorer(measure, formula._replace(dense=True, **fields), space, attributes)
    if measure.spec.columns and width:
        _check_columns(measure, source, width)
    if 0 < formula.dimension < width:
        raise InvalidInput(
            f"`dimension` is {formula.dimension:.0f}, but vectors have length {width}"
        )
    changes: _Fields = {"dense": dense}
    needs_dimension = formula.code in (f.SMC, f.PEARSON)
    if not formula.dimension and (needs_dimension or formula.smoothing):
        if needs_dimension and not (dense or width):
            raise InvalidInput(f"{measure.name} on sparse items needs `dimension`")
        changes["dimension"] = float(width)
    if statistics:
        changes["frequencies"] = statistics.frequencies
        changes["item_count"] = float(statistics.item_count)
        if formula.smoothing or formula.dimension or "dimension" in changes:
            changes["live_features"] = float(statistics.live_features)
        changes |= {} if checks_only else _fitted(measure, statistics, dense)
    elif measure.is_tfidf or formula.code == f.BM25:
        needy = "weighting tfidf" if measure.is_tfidf else measure.name
        raise InvalidInput(f"{needy} takes its statistics from a collection; compare within one")
    if formula.smoothing and measure.smoothing and measure.smoothing.background:
        changes |= _background(
            measure, _given_background(measure.smoothing.background, space, width * dense)
        )
    if measure.scaling or "weights" in measure.parameters or formula.code == f.MAHALANOBIS:
        changes["table"] = vector_table(measure, source, space, dense, width)
    journal = statistics.journal if statistics and measure.is_tfidf else None
    return Scorer(measure, formula._replace(**changes), space, (), journal)


def check_reads_records(measure: Measure, are_records: bool) -> None:
    if measure.spec.of_samples:
        raise InvalidInput(
            f"{measure.name} compares raw numbers; give each side as nw.Sample(values)"
        )
    if are_records and measure.spec.code != f.GOWER:
        raise InvalidInput(f"records are compared by gower, and not by {measure.name}")
    if not are_records and measure.spec.code == f.GOWER:
        raise InvalidInput('gower compares records, so it needs a collection of kind "records"')


def _check_kind(measure: Measure, dense: bool, are_records: bool) -> None:
    check_reads_records(measure, are_records)
    if not dense and (measure.spec.dense_only or measure.scaling):
        needy = "`scaling`" if measure.scaling else measure.name
        raise InvalidInput(f"{needy} needs dense vectors, and these items are sparse")


def _check_columns(measure: Measure, statistics: Statistics | None, width: int) -> None:
    """Refuses vectors of the wrong length, and a collection that holds a value out of range."""
    columns = measure.spec.columns
    if width != len(columns):
        names = ", ".join(column.name for column in columns)
        raise InvalidInput(f"{measure.name} needs vectors of ({names}), not of length {width}")
    if statistics is None or not statistics.item_count:
        return
    for (name, limit), largest in zip(columns, statistics.moments(width).largest, strict=True):
        if largest > limit:
            raise InvalidInput(
                f"the collection holds a {name} of magnitude {largest:g}, "
                f"but {measure.name} needs one from {-limit:g} to {limit:g}"
            )


def _fitted(measure: Measure, statistics: Statistics, dense: bool) -> _Fields:
    if measure.is_tfidf and dense:
        return _feature_weights(statistics.idf)
    if measure.is_tfidf:
        unseen = math.log1p(statistics.item_count) + 1
        return {"feature_weights": _LOG_FREQUENCIES, "unseen_weight": unseen, "by_frequency": True}
    if measure.spec.code == f.BM25:
        length, scale = statistics.mean_length
        return {
            "mean_length": length,
            "length_scale": scale,
        }
    if measure.formula.smoothing in (f.DIRICHLET, f.JELINEK_MERCER):
        unused = len(statistics.frequencies) - statistics.live_features
        return _background(measure, statistics.background, unused + 1)
    return {}


def _feature_weights(values: Floats) -> _Fields:
    """The last value is that of unseen features."""
    return {"feature_weights": values, "unseen_weight": float(values[-1])}


def _background(measure: Measure, weights: Floats, not_live: int = 0) -> _Fields:
    if measure.spec.code != f.CROSS_ENTROPY:
        return _feature_weights(weights)
    information = weights * np.log(np.where(weights > 0, weights, 1))
    live_information = float(information.sum() - not_live * information[-1])
    return _feature_weights(weights) | {"background_information": live_information}


def _given_background(given: dict[str, list[Any]], space: FeatureSpace, width: int) -> Floats:
    """Returns the background by feature code, then its features outside the space, then 0."""
    features, weights = given["features"], given["weights"]
    keys = string_keys(features) if isinstance(features[0], str) else np.array(features, np.int64)
    if width and (keys.dtype == object or not np.array_equal(np.sort(keys), np.arange(width))):
        raise InvalidInput(f"the background must be a vector of length {width}")
    codes = keys if width else space.find(keys)
    shares = np.array(weights, np.float64) / max(weights)
    shares /= shares.sum()
    by_code = np.zeros(width or len(space))
    by_code[codes[codes >= 0]] = shares[codes >= 0]
    return np.concatenate((by_code, shares[codes < 0], [0.0]))
