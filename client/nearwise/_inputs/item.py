"""One item, in the plain form."""

from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.keys import INT64_RANGE, checked_keys
from nearwise._inputs.scalars import as_numbers, at, check_text
from nearwise._inputs.tables import as_column
from nearwise._types import ItemLike
from nearwise.v1 import items_pb2
from nearwise.wire import put_array

TWO_READINGS = (
    "For sets of integers write {1, 5, 9}, or nw.Sets(rows) for many. "
    "For vectors write np.array(...)."
)


@dataclass(frozen=True, eq=False)
class Sample:
    """Raw observations of one variable, to be counted into a distribution.

    Labels are counted and numbers are binned. `bins` is a number of bins, cut at the left side's
    quantiles, or a list of rising edges. The end bins are open, and missing values get their own.
    """

    values: Any
    bins: Any = None


def write_sample(message: items_pb2.Sample, sample: Sample, field: str) -> None:
    as_column(sample.values, field, at(field)).write(message.values)
    message.SetInParent()
    if sample.bins is not None:
        write_bins(message.bins, sample.bins)


def write_bins(message: items_pb2.Bins, bins: Any) -> None:
    if isinstance(bins, Integral) and not isinstance(bins, bool) and int(bins) in INT64_RANGE:
        message.count = int(bins)
    else:
        put_array(message, "edges", as_numbers(foreign.values_of(bins, "bins"), at("bins")))


def is_number_list(item: object) -> bool:
    """Says whether an item is a plain list of numbers, which may be a basket or a vector."""
    return isinstance(item, list | tuple | range) and bool(item) and not isinstance(item[0], str)


def is_document(item: object) -> bool:
    """Says whether an item is a dict of texts by field, and not of weights."""
    if not isinstance(item, Mapping):
        return False
    given = (value for value in item.values() if value is not None)
    return isinstance(next(given, None), str) and all(isinstance(value, str) for value in given)


def write_item(message: items_pb2.Item, item: ItemLike, name: str) -> None:
    if isinstance(item, str):
        message.text = check_text(item, name)
    elif isinstance(item, AbstractSet):
        checked_keys(list(item), lambda _: f"a member of {name}").write(message.set)
    elif is_document(item):
        for key, text in item.items():
            if text is not None:
                field = check_text(key, f"a field of {name}")
                message.record.fields[field].text = check_text(text, f"{name}[{field!r}]")
    elif isinstance(item, Mapping):
        features = list(item)
        checked_keys(features, lambda _: f"a feature of {name}").write(message.weights.features)
        weights = as_numbers(list(item.values()), lambda i: f"{name}[{show(features[i])}]")
        put_array(message.weights, "values", weights)
    elif isinstance(item, list | tuple | range | np.ndarray):
        _write_sequence(message, foreign.values_of(item, name), name)
    elif isinstance(item, Sample):
        write_sample(message.sample, item, name)
    elif foreign.is_scipy(item):
        row = one_row(item, name)
        put_array(message.weights.features, "integers", row.indices)
        put_array(message.weights, "values", as_numbers(row.data, lambda _: f"a weight of {name}"))
    else:
        raise InvalidInput(_why_no_item(item, name))


def one_row(matrix: Any, name: str) -> Any:
    row = foreign.canonical_rows(matrix)
    if row.shape[0] != 1:
        raise InvalidInput(f"{name} has {row.shape[0]:,} rows, but one item is wanted here")
    return row


def _write_sequence(message: items_pb2.Item, values: foreign.Values, name: str) -> None:
    if isinstance(values, np.ndarray):
        if values.ndim > 1 and values.shape[:-1] != (1,):
            raise InvalidInput(f"{name} has shape {values.shape}, but one item is wanted here")
    elif not is_number_list(values):
        checked_keys(values, at(name)).write(message.tokens)
        return
    put_array(message.vector, "values", as_numbers(values, at(name)))
    message.vector.SetInParent()


def _why_no_item(value: object, name: str) -> str:
    if foreign.is_column(value):
        by_label = ", or column.to_dict() if its index names the features"
        return (
            f"{name} is a data-frame column, which may hold observations or weights. For "
            "observations write nw.Sample(column). For weights write column.to_numpy()"
            f"{by_label if foreign.is_pandas_column(value) else ''}."
        )
    return (
        f"{name} is {'null' if value is None else show(value)}; an item is a string, set, dict, "
        "list, numpy vector, scipy row or nw.Sample"
    )
