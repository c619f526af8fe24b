"""Builds a formula's table: the numbers that it has for each column."""

from typing import Any

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys, are_strings, string_keys
from nearwise_server.items.attributes import Attributes
from nearwise_server.items.coding import FeatureSpace
from nearwise_server.measures import covariance
from nearwise_server.measures import formula as f
from nearwise_server.measures.gower import fit_columns
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.moments import Moments
from nearwise_server.measures.statistics import Statistics


def vector_table(
    measure: Measure, statistics: Statistics | None, space: FeatureSpace, dense: bool, width: int
) -> Floats:
    """Returns the table for a measure that has a matrix, weights or a scaling."""
    if measure.spec.code == f.MAHALANOBIS:
        return _precision_table(measure, statistics, width)
    weights = np.ones(width if dense else len(space))
    if (given := measure.parameters.get("weights")) and (width or not dense):
        keys = _keys_of(given, width)
        if dense and (are_strings(keys) or not 0 <= keys.min() <= keys.max() < width):
            raise InvalidInput(f"the features of `weights` must be positions below {width}")
        codes = keys if dense else space.find(keys)
        weights[codes[codes >= 0]] = np.array(given["values"])[codes >= 0]
    if not measure.scaling:
        return weights[None]
    if statistics is None:
        raise InvalidInput("`scaling` is fitted on a collection; compare within one")
    return np.vstack((weights, *_scaling_rows(measure.scaling, statistics.moments(width))))


def gower_fields(
    measure: Measure, statistics: Statistics | None, attributes: Attributes
) -> dict[str, Floats]:
    moments = None if statistics is None else statistics.moments(len(attributes))
    table, positions = fit_columns(attributes, moments)
    if (given := measure.parameters.get("weights")) and attributes:
        columns = {attribute.name: column for column, attribute in enumerate(attributes)}
        keys = _keys_of(given, len(attributes)).tolist()
        for stray in (key for key in keys if key not in columns and given["features"]):
            raise InvalidInput(f"`weights` names {quote(stray)}, which is no column of the schema")
        table[f.WEIGHT, [columns.get(key, key) for key in keys]] = given["values"]
    return {"table": table, "feature_weights": positions}


def _keys_of(weights: dict[str, list[Any]], width: int) -> Keys:
    features, count = weights["features"], len(weights["values"])
    if features:
        return string_keys(features) if isinstance(features[0], str) else np.array(features)
    if width not in (0, count):
        raise InvalidInput(f"`weights` has {count} values, but the items have {width}")
    return np.arange(count)


def _scaling_rows(scaling: str, moments: Moments) -> tuple[Floats, ...]:
    if scaling == "minmax":
        spread, offset = moments.span, np.zeros(len(moments.span))
    else:
        spread = moments.deviation if scaling == "zscore" else moments.absolute_deviation
        offset = moments.offset
    varied = moments.span > 0
    return moments.scale * varied, np.where(varied, spread, 1), moments.origin * varied, offset


def _precision_table(measure: Measure, statistics: Statistics | None, width: int) -> Floats:
    if (table := measure.given_table) is not None:
        if width not in (0, size := table.shape[1]):
            raise InvalidInput(f"the matrix is {size} by {size}, but vectors have length {width}")
        return table
    if statistics is None:
        raise InvalidInput("mahalanobis needs `covariance` or `precision`, or a collection to fit")
    covariance.check_width(width)
    shrinkage = measure.parameters["shrinkage"]
    return statistics.precision_tables.get(
        (shrinkage, width), lambda: covariance.fitted_table(statistics.moments(width), shrinkage)
    )
