"""Counts raw observations into distributions: labels as they are, numbers by bins."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys, factorize, string_keys
from nearwise_server.items import columns
from nearwise_server.items.batch import Batch, Form
from nearwise_server.items.bins import Bins, bin_codes, bin_names
from nearwise_server.items.columns import DATE, INTEGER, NOTHING, NUMBER, TEXT, TIMESTAMP, noun
from nearwise_server.items.metadata import stack

MISSING_LABEL = "(missing)"


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """Observations of one variable. `field` names it in refusals."""

    values: pl.Series
    bins: Bins | None = None
    field: str = "the sample"

    @property
    def can_be_binned(self) -> bool:
        return self.values.dtype in (INTEGER, NUMBER, TIMESTAMP, DATE, NOTHING)


def count_pair(left: Sample, right: Sample) -> tuple[Batch, Batch]:
    """Counts two samples on one support, whose features are the labels or bins as strings."""
    if left.bins and right.bins and left.bins != right.bins:
        raise InvalidInput(f"{left.field} and {right.field} have different bins; give them once")
    bins = left.bins or right.bins
    _check_alike(left, right)
    if bins:
        cuts = bins.cut_points(_numbers(left)[columns.present(left.values)])
        names = bin_names(cuts)
        sides = [_binned(side, cuts) for side in (left, right)]
    else:
        both = stack([_labels(side).to_frame("label") for side in (left, right)])
        labels, codes = _numbered(both.to_series())
        names = labels.cast(TEXT).to_list()
        sides = np.split(codes, [len(left.values)])
    missing = left.values.has_nulls() or right.values.has_nulls()
    features = _named(names, missing)
    return _counted(features, sides[0]), _counted(features, sides[1])


def raw_numbers(left: Sample, right: Sample, measure: str) -> list[Floats]:
    """Returns two samples' numbers, without the missing ones. Times are days or microseconds."""
    _check_alike(left, right)
    for side in left, right:
        if side.bins:
            raise InvalidInput(f"{measure} compares raw numbers, so {side.field} takes no bins")
        if not side.can_be_binned:
            kind = noun(side.values.dtype)
            raise InvalidInput(f"{measure} needs numbers, but each value of {side.field} is {kind}")
    return [_numbers(side)[columns.present(side.values)] for side in (left, right)]


def count_alone(sample: Sample) -> Batch:
    """Counts a sample: bins as a vector with any missing values last, labels as features."""
    if sample.bins:
        codes, count = categories(sample)
        return Batch.of_matrix(np.bincount(codes, minlength=count).astype(np.float64)[None])
    labels, codes = _numbered(_labels(sample))
    missing = sample.values.has_nulls()
    if labels.dtype == INTEGER and not missing:
        return _counted(labels.to_numpy(writable=True), codes)
    return _counted(_named(labels.cast(TEXT).to_list(), missing), codes)


def categories(sample: Sample) -> tuple[Codes, int]:
    """Returns each observation's label or bin as a code, and the number of codes."""
    missing = sample.values.has_nulls()
    if not sample.bins:
        labels, codes = _numbered(_labels(sample))
        return codes, len(labels) + missing
    numbers = _numbers(sample)
    cuts = sample.bins.cut_points(numbers[columns.present(sample.values)] if missing else numbers)
    return _binned(sample, cuts), len(cuts) + 1 + missing


def _check_alike(left: Sample, right: Sample) -> None:
    types = {left.values.dtype, right.values.dtype} - {NOTHING}
    if len(types) > 1 and types != {INTEGER, NUMBER}:
        raise InvalidInput(
            f"each value of {left.field} is {noun(left.values.dtype)}, "
            f"but each of {right.field} is {noun(right.values.dtype)}"
        )


def _numbers(sample: Sample) -> Floats:
    if not sample.can_be_binned:
        kind = noun(sample.values.dtype)
        raise InvalidInput(f"{sample.field} cannot have bins, as each value is {kind}")
    values = sample.values.cast(NUMBER) if sample.values.dtype == NOTHING else sample.values
    return columns.raw_values(values).astype(np.float64)


def _binned(sample: Sample, cuts: Floats) -> Codes:
    return _missing_last(bin_codes(_numbers(sample), cuts), sample.values, len(cuts) + 1)


def _labels(sample: Sample) -> pl.Series:
    """Returns the values as labels. Whole floats pass: a gap often turns integers into them."""
    values = sample.values
    if columns.is_list(values.dtype):
        raise InvalidInput(f"{sample.field} holds lists, but an observation is a single value")
    if values.dtype == TIMESTAMP:
        raise InvalidInput(f"{sample.field} holds timestamps, which are continuous: give bins")
    if values.dtype != NUMBER:
        return values
    numbers = columns.raw_values(values)
    if (continuous := (numbers != np.trunc(numbers)) | (np.abs(numbers) > 2**53)).any():
        row = continuous.argmax()
        raise InvalidInput(
            f"{sample.field} is continuous (row {row} is {quote(numbers[row])}): "
            "give bins, such as bins=10, or send labels as strings or integers"
        )
    return values.cast(INTEGER)


def _numbered(values: pl.Series) -> tuple[pl.Series, Codes]:
    """Returns the distinct labels in order, and each value's position among them."""
    known = values.drop_nulls() if values.has_nulls() else values
    if not len(known):
        return pl.Series(dtype=TEXT), np.zeros(len(values), np.int32)
    if values.dtype == TEXT:
        labels = known.unique().sort()
        codes = columns.raw_values(values.cast(pl.Enum(labels)).to_physical()).astype(np.int32)
        return labels, _missing_last(codes, values, len(labels))
    integers: Ints = columns.raw_values(known).astype(np.int64)
    distinct, codes = factorize(integers)
    if values.has_nulls():
        known_codes, codes = codes, np.full(len(values), len(distinct), np.int32)
        codes[columns.present(values)] = known_codes
    return pl.Series(distinct).cast(values.dtype), codes


def _missing_last(codes: Codes, values: pl.Series, count: int) -> Codes:
    if values.has_nulls():
        codes[~columns.present(values)] = count
    return codes


def _named(names: list[str], missing: bool) -> Keys:
    if not missing:
        return string_keys(names)
    label, taken = MISSING_LABEL, set(names)
    while label in taken:
        label = f"({label})"
    return string_keys([*names, label])


def _counted(features: Keys, codes: Codes) -> Batch:
    counts = np.bincount(codes, minlength=len(features)).astype(np.float64)
    forms = np.array([Form.WEIGHTS], np.uint8)
    return Batch(np.array([0, len(features)], np.int64), features, None, counts, forms)


def warm_up() -> None:
    categories(Sample(pl.Series([0.5, 1.5]), Bins(2)))
    categories(Sample(pl.Series([0, 1])))
