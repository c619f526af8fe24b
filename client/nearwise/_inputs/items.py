"""Reads many items, given in any form, into the most compact wire form that holds them."""

import itertools
import sys
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.item import TWO_READINGS, is_document, is_number_list, one_row, write_item
from nearwise._inputs.keys import as_keys, coded_keys
from nearwise._inputs.records import as_records, one_record
from nearwise._inputs.rows import CompressedRows, PlainRows, Rows, TextRows, VectorRows
from nearwise._inputs.scalars import (
    NUMBER_TYPES,
    Label,
    Strings,
    as_numbers,
    at,
    inside,
    is_missing,
)
from nearwise._types import Ints, ItemLike, ItemsLike
from nearwise.v1 import items_pb2
from nearwise.v1.items_pb2 import SPARSE_FORM_SET, SPARSE_FORM_TOKENS, SPARSE_FORM_WEIGHTS

_flatten = itertools.chain.from_iterable


@dataclass(frozen=True, eq=False)
class Sets:
    """Says that each row lists the members of a set, and is no vector.

    `rows` is a list of lists, a 2-D array, or a data-frame column of lists.
    """

    rows: Any


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Sparse items as ready-made compressed rows.

    Item i holds the entries from `offsets[i]` up to `offsets[i + 1]`. `features` has each entry's
    string or integer or, if `codes` is given, is the list that the entries' codes point into.
    Without `weights` the items are sets.
    """

    offsets: Any
    features: Any
    weights: Any = None
    _: KW_ONLY
    codes: Any = None


def one_item(item: ItemLike, name: str, *, records: bool = False) -> Rows:
    if records:
        return one_record(item, name)
    if foreign.is_scipy(item):
        return _scipy_rows(one_row(item, name), lambda _: name)
    return plain_rows([item], lambda _: name)


def as_rows(items: ItemsLike, field: str, *, records: bool = False) -> Rows:
    if records:
        return as_records(items, field)
    label = at(field)
    if isinstance(items, Sets):
        return _set_rows(items.rows, field)
    if isinstance(items, SparseRows):
        return _ready_rows(items, label)
    if foreign.is_scipy(items):
        return _scipy_rows(foreign.canonical_rows(items), label)
    if foreign.is_frame(items):
        return _frame_rows(items, field)
    if foreign.is_polars_type(items, "List", "Array"):
        return _polars_rows(items, field)
    if isinstance(items, str | Mapping | AbstractSet):
        raise InvalidInput(f"{field} must be a list of items; for one item write [item]")
    values = foreign.values_of(items, field)
    return (
        _array_rows(values, field) if isinstance(values, np.ndarray) else _list_rows(values, label)
    )


def _list_rows(items: list[Any], label: Label) -> Rows:
    classes = set(map(type, items))
    if len(classes) > 1 or (items and is_missing(items[0])):
        items = _with_empty_gaps(items)
        classes = set(map(type, items))

    def all_are(kinds: Any) -> bool:
        return bool(classes) and all(issubclass(each, kinds) for each in classes)

    if all_are(str):
        return TextRows(Strings(items, label))
    if all_are(AbstractSet):
        return _compressed(SPARSE_FORM_SET, *_flattened(items), label)
    if all_are(Mapping) and not is_document(items[0]):
        weights = list(_flatten(item.values() for item in items))
        return _compressed(SPARSE_FORM_WEIGHTS, *_flattened(items), label, weights)
    if all_are(list | tuple):
        offsets, elements = _flattened(items)
        if is_number_list(elements):
            return _vectors(offsets, elements, label, as_lists=True)
        return _compressed(SPARSE_FORM_TOKENS, offsets, elements, label)
    if all_are(np.ndarray) and all(_is_vector(item) for item in items):
        offsets = foreign.offsets_of(list(map(len, items)))
        return _vectors(offsets, np.concatenate(items), label, as_lists=False)
    if items and all(map(foreign.is_scipy, items)) and len({each.shape for each in items}) == 1:
        rows = [one_row(item, label(position)) for position, item in enumerate(items)]
        return _scipy_rows(sys.modules["scipy.sparse"].vstack(rows, "csr"), label)
    return plain_rows(items, label)


def _with_empty_gaps(items: list[Any]) -> list[Any]:
    """Fills the gaps among texts, sets, weights or tokens. No vector is empty, so its gaps stay."""
    present = [item for item in items if not is_missing(item)]
    if any(is_number_list(item) or _is_vector(item) for item in present):
        return items
    kinds = (kind for kind in (set, dict, list) if present and isinstance(present[0], kind))
    empty: Any = next(kinds, str)()
    return [empty if is_missing(item) else item for item in items]


def _is_vector(array: NDArray[Any]) -> bool:
    return type(array) is np.ndarray and array.ndim == 1 and array.dtype.kind in "biuf"


def _flattened(rows: list[Any]) -> tuple[Ints, list[Any]]:
    return foreign.offsets_of(list(map(len, rows))), list(_flatten(rows))


def plain_rows(items: list[Any], label: Label) -> Rows:
    messages = [items_pb2.Item() for _ in items]
    for position, (message, item) in enumerate(zip(messages, items, strict=True)):
        write_item(message, item, label(position))
    return PlainRows(messages, any(map(is_number_list, items)))


def _compressed(
    form: items_pb2.SparseForm, offsets: Ints, features: Any, label: Label, weights: Any = None
) -> CompressedRows:
    keys, codes = coded_keys(features, inside("a feature", label, offsets))
    if weights is not None:
        weights = as_numbers(
            foreign.values_of(weights, "weights"), inside("a weight", label, offsets)
        )
    return CompressedRows(form, offsets, keys, codes, weights)


def _vectors(offsets: Ints, values: foreign.Values, label: Label, *, as_lists: bool) -> Rows:
    numbers = as_numbers(values, inside("a value", label, offsets))
    lengths = np.diff(offsets)
    if (ragged := lengths != lengths[0]).any():
        row = int(ragged.argmax())
        raise InvalidInput(
            f"{label(row)} has {lengths[row]:,} numbers, but {label(0)} has {lengths[0]:,}. "
            "Vectors must have one length. For sets of integers write nw.Sets(rows)."
        )
    return VectorRows(numbers.reshape(len(lengths), int(lengths[0])), as_lists)


def _array_rows(array: NDArray[Any], field: str) -> Rows:
    if not len(array):
        return PlainRows([], False)
    if array.ndim == 1 and array.dtype.kind == "f" and np.isnan(array).all():
        return _list_rows([""] * len(array), at(field))  # pandas types a column of gaps as floats.
    if array.ndim != 2:
        raise InvalidInput(
            f"{field} has shape {array.shape}, but many items take a 2-D array, one item a row"
        )
    width = array.shape[1]
    numbers = as_numbers(array, lambda cell: f"{field}[{cell // width}, {cell % width}]")
    return VectorRows(numbers)


def _scipy_rows(matrix: Any, label: Label) -> Rows:
    offsets = matrix.indptr.astype(np.int64)
    rows = _compressed(SPARSE_FORM_WEIGHTS, offsets, matrix.indices, label, matrix.data)
    rows.width = matrix.shape[1]
    return rows


def _frame_rows(frame: Any, field: str) -> Rows:
    columns = foreign.columns_of(frame, field)
    values = {name: foreign.values_of(column, field) for name, column in columns.items()}
    only = next(iter(values.values())) if len(values) == 1 else None
    if only is not None and (only.ndim > 1 if isinstance(only, np.ndarray) else _are_items(only)):
        return as_rows(next(iter(columns.values())), field)
    matrix = np.empty((len(frame), len(columns)))
    for position, name in enumerate(values):
        matrix[:, position] = as_numbers(values[name], lambda row: f"{field}[{row}][{name!r}]")  # noqa: B023
    return VectorRows(matrix, columns=list(values)) if matrix.size else _array_rows(matrix, field)


def _are_items(values: list[Any]) -> bool:
    return not values or not isinstance(values[0], NUMBER_TYPES) or is_missing(values[0])


def _polars_lists(column: Any) -> tuple[Ints, Any]:
    is_array = foreign.is_polars_type(column, "Array")
    return foreign.flatten_lists(column.arr.to_list() if is_array else column)


def _polars_rows(column: Any, field: str) -> Rows:
    offsets, elements = _polars_lists(column)
    label = at(field)
    if foreign.is_polars_type(elements, "Struct"):
        parts = foreign.columns_of(elements.struct.unnest(), field)
        features, weights = (foreign.pick(parts, name, field) for name in ("feature", "weight"))
        return _compressed(SPARSE_FORM_WEIGHTS, offsets, features, label, weights)
    if len(elements) and (
        elements.dtype.is_numeric() or foreign.is_polars_type(elements, "Boolean")
    ):
        if column.null_count():
            raise InvalidInput(f"{field}[{column.is_null().arg_max()}] is null")
        as_lists = foreign.is_polars_type(column, "List")
        return _vectors(offsets, foreign.values_of(elements, field), label, as_lists=as_lists)
    return _compressed(SPARSE_FORM_TOKENS, offsets, elements, label)


def _set_rows(given: Any, field: str) -> Rows:
    if foreign.is_polars_type(given, "List", "Array"):
        return _compressed(SPARSE_FORM_SET, *_polars_lists(given), at(field))
    rows = foreign.values_of(given, field)
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        offsets = np.arange(len(rows) + 1) * rows.shape[1]
        return _compressed(SPARSE_FORM_SET, offsets, rows.reshape(-1), at(field))
    rows = [() if is_missing(row) else row for row in rows]
    for position, row in enumerate(rows):
        if not isinstance(row, list | tuple | range | np.ndarray | AbstractSet):
            raise InvalidInput(f"{field}[{position}] is {show(row)}, not a list of members")
    members = [row.tolist() if isinstance(row, np.ndarray) else row for row in rows]
    return _compressed(SPARSE_FORM_SET, *_flattened(members), at(field))


def _ready_rows(given: SparseRows, label: Label) -> Rows:
    offsets = _positions(given.offsets, "offsets")
    counted = given.features if given.codes is None else given.codes
    ends_well = len(offsets) and offsets[0] == 0 and offsets[-1] == len(counted)
    if not ends_well or (np.diff(offsets) < 0).any():
        raise InvalidInput(f"offsets must rise from 0 to the number of entries, {len(counted):,}")
    if given.weights is not None and len(given.weights) != len(counted):
        raise InvalidInput(f"there are {len(counted):,} entries but {len(given.weights):,} weights")
    form = SPARSE_FORM_SET if given.weights is None else SPARSE_FORM_WEIGHTS
    rows = _compressed(
        form, offsets, given.features if given.codes is None else [], label, given.weights
    )
    if given.codes is not None:
        rows.features, rows.codes = (
            as_keys(given.features, "features"),
            _positions(given.codes, "codes"),
        )
        if (stray := (rows.codes < 0) | (rows.codes >= len(rows.features))).any():
            raise InvalidInput(f"codes[{stray.argmax()}] does not point into features")
    return rows


def _positions(given: Any, field: str) -> Ints:
    values = as_keys(given, field).values
    if isinstance(values, Strings):
        raise InvalidInput(f"{field} must be integers")
    return values


def refuse_rising_integers(*sides: ItemsLike) -> None:
    """Refuses lists that look like the positions of set bits, which Tanimoto would misread."""

    def rises(row: Any) -> bool:
        is_integers = is_number_list(row) and all(
            isinstance(each, int | np.integer) for each in row
        )
        return is_integers and len(row) > 1 and all(a < b for a, b in itertools.pairwise(row))

    listed = [side.to_list() if foreign.is_polars_type(side, "List") else side for side in sides]
    if all(isinstance(side, list | tuple) and side and all(map(rises, side)) for side in listed):
        raise InvalidInput(
            f"under tanimoto, lists of rising integers may be sets or vectors. {TWO_READINGS}"
        )
