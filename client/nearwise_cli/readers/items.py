"""Finds the items in a table that has one a row: texts, lists, vectors or records."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

import nearwise as nw
from nearwise._inputs.edge_table import named_ends
from nearwise_cli.readers import list_cells
from nearwise_cli.readers.cells import is_prose
from nearwise_cli.readers.layout import fold
from nearwise_cli.readers.long_rows import items_of_long_rows
from nearwise_cli.readers.numbers import as_plain_numbers
from nearwise_cli.readers.records import records_of_table
from nearwise_cli.readers.results import (
    FileItems,
    numbered_ids,
    repeats_in,
    sets,
    sparse_rows,
)
from nearwise_cli.readers.table import LONG_ROWS_HINT, Table
from nearwise_cli.readers.values import metadata_of, numbers_of
from nearwise_cli.readers.wording import listed, quote

_MOST_LONG_COLUMNS = 4


def items_of_table(table: Table) -> FileItems:
    table.note_total()
    part, column = _main_column(table)
    if table.options.weight and part != "feature":
        raise table.source.error("--weight needs --feature, or --graph")
    if part and table.options.kind not in (None, "dense" if part == "vector" else "sparse"):
        raise table.source.error(f"a {part} column does not make --kind {table.options.kind}")
    if part == "feature" and column and not table.frame[column].dtype.is_nested():
        return items_of_long_rows(table, column)
    texts = [table.find(name) for name in table.options.texts] or [column or ""]
    id_column = _id_column(table, texts)
    ids = _ids(table, id_column)
    labels = [table.find(name) for name in table.options.label]
    if column is None:
        return _of_wide_rows(table, ids, id_column, table.others(id_column, *labels))
    table.source.understood[part] = listed(texts)
    weight = _weights_column(table) if part == "feature" else None
    hidden = [name for name in texts if part != "text" or name not in labels]
    metadata = metadata_of(table, table.others(id_column, weight, *hidden))
    if part == "text":
        if id_column is None and metadata is None:
            table.source.note(
                "hits will show only row numbers; search --with-text shows their text, "
                f"and --id {quote(column)} makes it the id"
            )
        joined = _texts(table, texts)
        if not table.options.field:
            return FileItems(ids, joined, metadata)
        fields = dict(zip(texts, table.options.field.values(), strict=True))
        documents = table.frame[list(fields)].cast(pl.String).to_struct()
        return FileItems(ids, documents, metadata, {"fields": fields})
    if part == "vector":
        return FileItems(ids, _vectors(table, column), metadata)
    return FileItems(ids, _of_lists(table, column, weight), metadata)


def _main_column(table: Table) -> tuple[str, str | None]:
    """Returns the part played by the one column that holds the items, if one does."""
    options = table.options
    parts = {
        "text": next(iter(options.texts), None),
        "feature": options.feature,
        "vector": options.vector,
    }
    for part, name in parts.items():
        if name:
            return part, table.find(name)
    if options.kind == "records":
        _refuse_vectors_as_text(table)
        return "", None
    for part, names in ("feature", ["features", "feature"]), ("text", ["text"]):
        if options.kind != "dense" and (name := table.lookup(*names)):
            return part, name
    lists = table.frame.select(pl.col(pl.List))
    if lists.width > 1:
        raise table.source.error(f"pass --feature or --vector with one of: {listed(lists.columns)}")
    for column in lists:
        if column.dtype == pl.List(pl.Float64) or options.kind == "dense":
            return "vector", column.name
        if column.dtype == pl.List(pl.Int64) and column.list.len().n_unique() == 1:
            name = quote(column.name)
            raise table.source.error(f"pass --feature if {name} holds sets, or --vector if vectors")
        return "feature", column.name
    _refuse_vectors_as_text(table)
    prose = _prose_column(table)
    return "text" if prose else "", prose


def _refuse_vectors_as_text(table: Table) -> None:
    settled = table.lookup(table.options.id or "id"), *map(table.find, table.options.label)
    for column in table.frame.select(table.others(*settled, *table.declared)):
        is_text = column.dtype == pl.String and not table.is_numeric(column.name)
        if is_text and list_cells.looks_like_vectors(column):
            numbers_of(_entries_of_vectors(table, column.name), column.name, " in a vector")
            raise table.source.error(
                f"column {quote(column.name)} looks like vectors; pass --vector "
                f"{quote(column.name)}, --split if it holds sets, or --label to leave it out"
            )


def _prose_column(table: Table) -> str | None:
    """As a record's column, free text would only ever be equal or different."""
    options = table.options
    if options.kind:
        return None
    settled = table.lookup(options.id or "id"), *map(table.find, options.label), *table.declared
    rest = table.frame.select(table.others(*settled))
    prose = [each.name for each in rest if each.dtype == pl.String and is_prose(each)]
    if prose and rest.width > 1:
        raise table.source.error(
            f"there is free text in: {listed(prose)}; pass --text {quote(prose[-1])} to search by "
            "its words, or --kind records to compare rows on every column"
        )
    return prose[0] if prose else None


def _id_column(table: Table, main: list[str]) -> str | None:
    if table.options.id:
        return table.find(table.options.id)
    if name := table.lookup("id"):
        return name
    first = table.frame.to_series()
    if first.name in main or first.dtype not in (pl.String, pl.Int64):
        return None
    is_named_so = table.has_index or fold(first.name).endswith("id")
    if first.count() == first.n_unique() == len(first):
        return first.name if is_named_so or not table.is_numeric(first.name) else None
    if is_named_so and not any(main) and table.options.kind is None:
        raise table.source.error(f"column {quote(first.name)} repeats{LONG_ROWS_HINT}, or --kind")
    return None


def _ids(table: Table, column: str | None) -> pl.Series:
    if column is None:
        return numbered_ids(table.source, len(table.frame))
    table.source.understood["id"] = column
    return table.unique_ids(column)


def _texts(table: Table, names: list[str]) -> pl.Series:
    """Returns each row's text, with a line for each column that has any."""
    for name in names:
        if table.frame[name].dtype not in (pl.String, pl.Null):
            raise table.source.error(f"column {quote(name)} does not hold text")
    columns = (table.frame[name].cast(pl.String) for name in dict.fromkeys(names))
    texts = pl.select(pl.concat_str(*columns, separator="\n", ignore_nulls=True)).to_series()
    if empty := (texts == "").sum():
        table.source.note(f"rows with no text are stored as empty items: {empty:,}")
    return texts


def _weights_column(table: Table) -> str | None:
    if table.options.weight:
        return table.find(table.options.weight)
    name = table.lookup("weights")
    return name if name and table.frame[name].dtype.is_nested() else None


def _of_lists(table: Table, name: str, weight: str | None) -> nw.SparseRows | pl.Series:
    lists, entries = table.frame[name], table.entries(name)
    has_pairs, sizes = entries.frame.width == 2, lists.list.len().fill_null(0)
    [features] = entries.keys("feature" if has_pairs else name)
    if has_pairs:
        weights = numbers_of(entries, "weight")
        lists = lists.list.eval(pl.element().struct.field("feature"))
    elif weight:
        table.source.understood["weight"] = weight
        weights = numbers_of(table.entries(weight), weight)
        uneven = table.frame[weight].list.len().fill_null(0) != sizes
        table.refuse(uneven, weight, "which is not one weight a feature")
    else:
        return lists.fill_null([]) if features.dtype == pl.String else sets(table.source, lists)
    table.refuse(repeats_in(lists) > 0, name, "in which a feature has two weights")
    return sparse_rows(sizes, features, weights.to_numpy())


def _entries_of_vectors(table: Table, name: str) -> Table:
    if table.frame[name].dtype == pl.String:
        table.frame = table.frame.with_columns(list_cells.members(table.frame[name]).alias(name))
    return table.entries(name)


def _vectors(table: Table, name: str) -> NDArray[np.float64]:
    values = numbers_of(_entries_of_vectors(table, name), name, " in a vector")
    sizes = table.frame[name].list.len().fill_null(0)
    width = sizes[0] if len(sizes) else 1
    table.refuse(sizes == 0, name, "but a vector needs a number")
    table.refuse(sizes != width, name, f"but the first vector has {width} numbers")
    return values.to_numpy().reshape(len(sizes), width)


def _of_wide_rows(
    table: Table, ids: pl.Series, id_column: str | None, names: list[str]
) -> FileItems:
    numeric = [name for name in names if table.is_numeric(name)]
    filled = [name for name in names if table.frame[name].count()]
    kind = table.options.kind or ("dense" if numeric == filled else "records")
    used = filled if kind == "records" else numeric
    if not used:
        raise table.source.error("no column holds items; name one with --text or --feature")
    metadata = metadata_of(table, table.others(id_column, *used))
    if kind != "records":
        columns = used if kind == "dense" else None
        return FileItems(ids, _of_numbers(table, used, kind), metadata, columns=columns)
    if not (table.options.kind or table.declared):
        _note_other_readings(table, bool(numeric))
    records, settings = records_of_table(table, used)
    return FileItems(ids, records, metadata, settings)


def _note_other_readings(table: Table, has_numbers: bool) -> None:
    first = table.frame.to_series()
    if named_ends(table.frame.columns):
        table.source.note("if each row is an edge, pass --graph")
    elif table.frame.width <= _MOST_LONG_COLUMNS and first.n_unique() < len(first):
        table.source.note(f"column {quote(first.name)} repeats{LONG_ROWS_HINT}")
    if has_numbers:
        table.source.note("some columns hold text; --kind dense would compare only the numbers")


def _of_numbers(table: Table, names: list[str], kind: str) -> NDArray[np.float64] | nw.SparseRows:
    table.source.understood["numbers"] = listed(names)
    matrix = _plain_matrix(table, names)
    if matrix is None:
        remedy = "; --kind records allows missing values" if kind == "dense" else ""
        columns = [numbers_of(table, name, remedy, optional=kind == "sparse") for name in names]
        matrix = pl.DataFrame(columns).fill_null(0).to_numpy(order="c")
    if kind == "dense":
        return matrix
    rows, positions = np.nonzero(matrix)
    features = pl.Series(names).gather(positions)
    return sparse_rows(np.count_nonzero(matrix, axis=1), features, matrix[rows, positions])


def _plain_matrix(table: Table, names: list[str]) -> NDArray[np.float64] | None:
    """Converts all cells at once if none needs a closer look, which is slow for many columns."""
    columns = [table.frame[name] for name in names]
    if table.options.decimal or any(column.dtype != pl.String for column in columns):
        return None
    numbers = as_plain_numbers(pl.concat(columns))
    if numbers is None or numbers.has_nulls() or not numbers.is_finite().all():
        return None
    return np.ascontiguousarray(numbers.to_numpy().reshape(len(names), -1).T)
