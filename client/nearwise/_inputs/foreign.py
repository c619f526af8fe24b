"""Reads the objects of scipy, polars, pandas, Arrow and networkx without importing those libraries.

A caller who holds such an object has imported its library, so `sys.modules` has it.
"""

import sys
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._types import Ints

Values: TypeAlias = NDArray[Any] | list[Any]


def is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_polars_column(value: object) -> bool:
    return is_instance(value, "polars", "Series")


def is_pandas_column(value: object) -> bool:
    return is_instance(value, "pandas", "Series") or is_instance(value, "pandas", "Index")


def _is_arrow_column(value: object) -> bool:
    return is_instance(value, "pyarrow", "Array") or is_instance(value, "pyarrow", "ChunkedArray")


def is_column(value: object) -> bool:
    return is_polars_column(value) or is_pandas_column(value) or _is_arrow_column(value)


def _is_arrow_table(value: object) -> bool:
    return is_instance(value, "pyarrow", "Table") or is_instance(value, "pyarrow", "RecordBatch")


def is_frame(value: object) -> bool:
    """Says whether a value is a polars or pandas frame, an Arrow table or a structured array."""
    if isinstance(value, np.ndarray):
        return bool(value.dtype.names) and value.ndim == 1
    return (
        is_instance(value, "polars", "DataFrame")
        or is_instance(value, "pandas", "DataFrame")
        or _is_arrow_table(value)
    )


def is_scipy(value: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def is_polars_type(column: Any, *names: str) -> bool:
    return is_polars_column(column) and column.dtype.base_type().__name__ in names


def columns_of(table: Any, field: str) -> dict[str, Any]:
    """Returns the columns of a data frame, or of a dict of columns, by name."""
    if is_instance(table, "polars", "DataFrame"):
        return {column.name: column for column in table}
    if not is_frame(table) and not isinstance(table, Mapping):
        raise InvalidInput(f"{field} must be a data frame or a dict of columns, not {show(table)}")
    if _is_arrow_table(table):
        named = list(zip(table.schema.names, table.columns, strict=True))
    elif isinstance(table, np.ndarray):
        named = [(name, table[name]) for name in table.dtype.names or ()]
    else:
        named = list(table.items())
    columns = {str(name): column for name, column in named}
    if len(columns) < len(named):
        raise InvalidInput(f"{field} has two columns with the same name")
    return columns


def struct_fields(column: Any) -> dict[str, Any] | None:
    """Returns the columns inside a polars or Arrow column of structs, and None for any other."""
    if is_polars_type(column, "Struct"):
        return {each.name: each for each in column.struct.unnest()}
    column = _arrow_inside(column)
    if _is_arrow_column(column) and is_instance(column.type, "pyarrow", "StructType"):
        return {each.name: part for each, part in zip(column.type, column.flatten(), strict=True)}
    return None


def arrow_levels(column: Any) -> list[Any] | None:
    """Returns the values of an Arrow dictionary column, in their order."""
    if not (_is_arrow_column(column) and is_instance(column.type, "pyarrow", "DictionaryType")):
        return None
    whole = column.combine_chunks() if hasattr(column, "chunks") else column
    return whole.dictionary.to_pylist()  # type: ignore[no-any-return]


def _arrow_inside(column: Any) -> Any:
    is_wrapped = is_pandas_column(column) and hasattr(column.dtype, "pyarrow_dtype")
    return column.array.__arrow_array__() if is_wrapped else column


def pick(columns: dict[str, Any], name: str, field: str) -> Any:
    if name not in columns:
        raise InvalidInput(f"{field} has no column {name!r}; it has {', '.join(columns)}")
    return columns[name]


def values_of(values: Any, field: str) -> Values:
    """Returns numbers and times as an array, masked where missing, and anything else as a list.

    Durations are numbers of seconds.
    """
    if isinstance(values, list):
        return values
    if is_polars_column(values):
        return _polars_values(values)
    if _is_arrow_column(values := _arrow_inside(values)):
        return _arrow_values(values)
    if is_pandas_column(values):
        return _pandas_values(values)
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    if isinstance(values, np.ndarray) and values.ndim:
        if values.dtype.kind == "m":
            return values / np.timedelta64(1, "s")
        return values if values.dtype.kind in "biufM" else values.tolist()
    if isinstance(values, set | frozenset) and len(values) > 1:
        raise InvalidInput(f"{field} is a set, but its order matters here; use a list")
    # networkx's views of nodes and edges are both mappings and sets.
    is_dict = isinstance(values, Mapping) and not isinstance(values, AbstractSet)
    if is_dict or isinstance(values, str | bytes | np.ndarray) or not isinstance(values, Iterable):
        raise InvalidInput(f"{field} must be a list, an array or a column, not {show(values)}")
    if is_frame(values):
        raise InvalidInput(f"{field} must be one column, not a whole data frame")
    return list(values)


def in_any_order(values: Any) -> Any:
    """Lets a set pass `values_of`, where nothing is matched by position."""
    return list(values) if isinstance(values, set | frozenset) else values


def _polars_values(column: Any) -> Values:
    kind = column.dtype
    is_native = (kind.is_integer() or kind.is_float()) and not str(kind).endswith("128")
    if not is_native and not is_polars_type(column, "Boolean", "Date", "Datetime", "Duration"):
        return column.to_list()  # type: ignore[no-any-return]
    if kind.is_temporal() or not column.null_count():
        return values_of(column.to_numpy(), "")
    filled = column.fill_null(strategy="zero").to_numpy()
    return np.ma.masked_array(filled, column.is_null().to_numpy())


def _arrow_values(column: Any) -> Values:
    arrow, kind = sys.modules["pyarrow"], column.type
    if isinstance(column, arrow.ChunkedArray):
        column = column.combine_chunks()
    if arrow.types.is_dictionary(kind):
        return _arrow_values(column.dictionary_decode())
    if arrow.types.is_fixed_size_list(kind) and not column.null_count:
        members = _arrow_values(column.flatten())
        if isinstance(members, np.ndarray):
            return members.reshape(len(column), kind.list_size)
    if arrow.types.is_integer(kind) or arrow.types.is_boolean(kind):
        filled = column.fill_null(arrow.scalar(False).cast(kind)).to_numpy(zero_copy_only=False)
        return np.ma.masked_array(filled, column.is_null().to_numpy(zero_copy_only=False))
    if arrow.types.is_date(kind):
        return column.cast(arrow.date32()).to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]
    tests = arrow.types.is_floating, arrow.types.is_timestamp, arrow.types.is_duration
    if any(test(kind) for test in tests):
        return values_of(column.to_numpy(zero_copy_only=False), "")
    options = {"maps_as_pydicts": "strict"} if arrow.types.is_map(kind) else {}
    return column.to_pylist(**options)  # type: ignore[no-any-return]


def _categorical_values(categorical: Any) -> Values:
    """Reads the categories in their own type, as a gap would turn integers into floats."""
    categories, codes = values_of(categorical.categories, ""), categorical.codes
    if isinstance(categories, np.ndarray) and len(categories):
        return np.ma.masked_array(categories[codes], codes < 0)
    return list(map([*categories, None].__getitem__, codes.tolist()))


def _pandas_values(column: Any) -> Values:
    kind = column.dtype.kind
    if column.dtype.name == "category":
        return _categorical_values(column.array)
    if kind == "m":
        return values_of(column.to_numpy(), "")
    if kind == "M":
        return column.to_numpy("datetime64[us]")  # type: ignore[no-any-return]
    if kind not in "biuf":
        return column.to_numpy(object, copy=True, na_value=None).tolist()  # type: ignore[no-any-return]
    if not hasattr(column.dtype, "numpy_dtype"):
        return np.asarray(column)
    filled = column.to_numpy(column.dtype.numpy_dtype, na_value=kind != "b" and 0)
    return np.ma.masked_array(filled, np.asarray(column.isna()))


def mask_of(values: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Returns which values are missing, if any is."""
    return np.ma.getmaskarray(values) if hasattr(values, "mask") and values.mask.any() else None


def offsets_of(lengths: Any) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def flatten_lists(column: Any) -> tuple[Ints, Any]:
    """Returns the offsets and the elements of a polars list column. A null list is empty."""
    lengths = column.list.len().fill_null(0)
    return offsets_of(lengths.to_numpy()), column.filter(lengths > 0).explode()


def canonical_rows(matrix: Any) -> Any:
    """Returns a scipy matrix as CSR with repeated entries added up, and leaves it as it was."""
    if matrix.ndim == 1:
        matrix = matrix.reshape(1, -1)
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows
