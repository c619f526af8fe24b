"""Records as dense rows, and back.

A missing value is NaN, one of listed levels is its number, and other text is its code in the
vocabulary. Numbers, flags and times stand for themselves.
"""

from dataclasses import replace
from typing import NoReturn

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Array, Bools, Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import KeyIndex, concatenate_keys, string_keys
from nearwise_server.core.limits import KEY_CHARACTERS, check_limit
from nearwise_server.items import columns, metadata
from nearwise_server.items.attributes import RECORD_COLUMNS, Attribute, Attributes
from nearwise_server.items.batch import Batch
from nearwise_server.items.coding import FeatureSpace
from nearwise_server.items.rows import NO_FEATURES, Describe, Rows

RECORD_BYTES = 512 << 10
RECORD_CELLS = 256_000_000

TYPES: dict[str, pl.DataType] = {
    "flag": columns.FLAG,
    "integer": columns.INTEGER,
    "number": columns.NUMBER,
    "text": columns.TEXT,
    "date": columns.DATE,
    "timestamp": columns.TIMESTAMP,
}
_NAMES = {dtype: name for name, dtype in TYPES.items()}
# A column of one of these takes the others, and then holds the later one.
_NUMBERS = ["flag", "integer", "number"]
_USUAL_KINDS = {"flag": "binary", "text": "nominal"}


def record_rows(
    batches: list[tuple[Batch, Describe]], attributes: Attributes, vocabulary: KeyIndex
) -> tuple[list[Rows], Attributes, FeatureSpace]:
    """Codes batches together. The attributes come back with all that the records have shown."""
    for batch, describe in batches:
        attributes = _admitting(attributes, batch, describe)
    filled = [_filled(attributes, batch, describe) for batch, describe in batches]
    texts = [each for _, own in filled for each in own]
    codes, unknown = vocabulary.assign(concatenate_keys([keys for *_, keys in texts], "text"))
    start = 0
    for cells, present, keys in texts:
        cells[present] = codes[start : (start := start + len(keys))]
    rows = [
        Rows(np.arange(len(matrix) + 1) * len(attributes), NO_FEATURES, matrix.ravel())
        for matrix, _ in filled
    ]
    return rows, attributes, FeatureSpace(vocabulary, unknown)


def records_of(rows: Rows, attributes: Attributes, vocabulary: KeyIndex) -> pl.DataFrame:
    """Returns stored rows as they were given."""
    matrix = rows.weights.reshape(rows.height, len(attributes))
    return pl.DataFrame(
        _decoded(attribute, values, vocabulary).alias(attribute.name)
        for attribute, values in zip(attributes, matrix.T, strict=True)
    )


def _decoded(attribute: Attribute, values: Floats, vocabulary: KeyIndex) -> pl.Series:
    missing = np.isnan(values)
    if missing.all():
        return columns.nothing(attribute.name, len(values))
    if attribute.is_coded:
        used, positions = np.unique(values[~missing].astype(np.int64), return_inverse=True)
        listed, values = pl.Series(vocabulary.keys[used].tolist()), np.zeros(len(values))
        values[~missing] = positions
    elif attribute.levels is not None:
        listed = pl.Series(attribute.levels)
    else:
        numbers = pl.Series(values, nan_to_null=True)
        whole = numbers if attribute.holds == "number" else numbers.cast(columns.INTEGER)
        return whole.cast(TYPES[attribute.holds])
    return columns.with_missing(listed, np.nan_to_num(values).astype(np.int64), missing)


def _admitting(attributes: Attributes, batch: Batch, describe: Describe) -> Attributes:
    if batch.records is None:
        if len(batch):
            raise InvalidInput(f"{describe(0)} is not a record, and gower compares records")
        return attributes
    frame, suggested = batch.records.frame, {a.name: a for a in batch.records.suggested}
    if not attributes and len(batch):
        attributes = tuple(map(Attribute, frame.columns))
        check_limit("the number of columns of records", len(attributes), RECORD_COLUMNS)
        if not attributes:
            raise InvalidInput(f"{describe(0)} has no columns, and there is no schema yet")
    check_limit("the number of records times columns", len(batch) * len(attributes), RECORD_CELLS)
    by_name = {attribute.name: attribute for attribute in attributes}
    for column in frame if len(batch) else ():
        if (held := by_name.get(column.name)) is None:
            advice = f"the schema has no such column; it has {quote(list(by_name))}"
            _refuse(column, columns.present(column), describe, advice)
        if not held.kind and (hint := suggested.get(held.name)):
            held = replace(held, kind=hint.kind, levels=hint.levels, positions=hint.positions)
        by_name[column.name] = _holding(held, column, describe)
    return tuple(by_name.values())


def _holding(attribute: Attribute, column: pl.Series, describe: Describe) -> Attribute:
    """Returns an attribute with the kind and the type that it has once it holds a column."""
    given, held = _NAMES.get(column.dtype, ""), attribute.holds
    if column.dtype == columns.NOTHING or (given and given == held and attribute.kind):
        return attribute
    kind, problem = attribute.kind or _USUAL_KINDS.get(given, "numeric"), ""
    if not given:
        problem = "a record cannot hold a list"
    elif held in _NUMBERS and given in _NUMBERS:
        given = max(held, given, key=_NUMBERS.index)
    elif held:
        problem = f"in other records it is {columns.noun(TYPES[held])}"
    elif given == "text" and kind == "ordinal" and attribute.levels is None:
        problem = "text has no order of its own; list the column's `levels`"
    elif given == "text" and kind == "numeric":
        problem = "the column is numeric"
    elif given not in _NUMBERS and kind == "asymmetric_binary":
        problem = "the column is asymmetric, which needs true or false"
    if problem:
        _refuse(column, columns.present(column), describe, problem)
    return replace(attribute, kind=kind, holds=given)


def _filled(
    attributes: Attributes, batch: Batch, describe: Describe
) -> tuple[Floats, list[tuple[Floats, Bools, Array]]]:
    """Returns a batch's matrix, and each column whose cells still await the codes of its text."""
    matrix, texts = np.full((len(batch), len(attributes)), np.nan), []
    if batch.records is None or not len(batch):
        return matrix, []
    given = {column.name: column for column in batch.records.frame}
    for attribute, cells in zip(attributes, matrix.T, strict=True):
        column = given.get(attribute.name)
        if column is None or column.dtype == columns.NOTHING:
            continue
        present = columns.present(column)
        if attribute.is_coded:
            texts.append((cells, present, string_keys(column.drop_nulls().to_list())))
        else:
            cells[present] = _numbers(attribute, column, present, describe)[present]
    return matrix, texts


def _numbers(attribute: Attribute, column: pl.Series, present: Bools, describe: Describe) -> Floats:
    if attribute.levels is not None:
        numbers = {level: number for number, level in enumerate(attribute.levels)}
        values = np.array(list(map(numbers.get, column.to_list())), np.float64)
        bad, problem = np.isnan(values), f"the levels are {quote(attribute.levels)}"
    else:
        raw = columns.raw_values(column)
        values = raw.astype(np.float64)
        if attribute.kind == "asymmetric_binary":
            bad, problem = (values != 0) & (values != 1), "it must be true or false, or 1 or 0"
        elif raw.dtype == np.int64:
            bad, problem = columns.inexact_as_floats(raw), "a float would round it; pass it as text"
        else:
            bad, problem = np.isinf(values), "values must be finite"
    if (bad & present).any():
        _refuse(column, bad & present, describe, problem)
    return values


def check_sizes(batch: Batch, describe: Describe) -> None:
    """Refuses records that are too large to store, or to send back in one part."""
    if batch.records is None or not len(batch):
        return
    frame = batch.records.frame
    for column in frame:
        if column.dtype == columns.TEXT:
            lengths = columns.raw_values(column.str.len_chars())
            what = f"the length of column {quote(column.name)} of {describe(int(lengths.argmax()))}"
            check_limit(what, int(lengths.max()), KEY_CHARACTERS)
    sizes = metadata.row_sizes(frame)
    what = f"the size in bytes of {describe(int(sizes.argmax()))}"
    check_limit(what, int(sizes.max()), RECORD_BYTES)


def _refuse(column: pl.Series, culprits: Bools, describe: Describe, problem: str) -> NoReturn:
    row = int(culprits.argmax())
    value = quote(column.slice(row, 1).to_list()[0])
    raise InvalidInput(f"{describe(row)}: column {quote(column.name)} is {value}, but {problem}")
