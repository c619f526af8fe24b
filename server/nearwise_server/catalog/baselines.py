"""Baselines in the catalog: compact profiles of tables, which never change once stored.

This is the stored format. There are no settings, and the log has one chunk a column:

    column     JSON: [name, kind, rows, missing rows]
    values.*   for numbers and times, `values` (rising; times in microseconds), their `counts`, and
               `is_merged`, which is 1 where a count includes numbers below its value
    labels.*   for other kinds, `labels` (rising) and their `counts`. If only the commonest are
               listed, `buckets` counts all labels by the CRC-32 of their UTF-8, modulo 1,024
    lengths.*  for free text and lists, their lengths in the form of `values.*`
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearwise_server.catalog.state import Chunk, Edit, Kind, Settings
from nearwise_server.core.errors import Damaged
from nearwise_server.core.keys import string_keys
from nearwise_server.core.limits import DRIFT_COLUMNS, DRIFT_ROWS
from nearwise_server.core.parallel import in_parallel
from nearwise_server.drift.counts import BUCKETS, LabelCounts, NumberCounts
from nearwise_server.drift.profile import (
    EMPTY,
    LABEL_KINDS,
    NUMERIC_KINDS,
    ColumnProfile,
    Profile,
)

# The years 1 to 9999, in microseconds since 1970.
_FIRST_INSTANT, _LAST_INSTANT = -62_135_596_800e6, 253_402_300_800e6


@dataclass(frozen=True)
class Baseline:
    profile: Profile

    @staticmethod
    def of(profile: Profile) -> Baseline:
        compact = in_parallel(ColumnProfile.compacted, profile.values())
        return Baseline(dict(zip(profile, compact, strict=True)))

    @property
    def stored_bytes(self) -> int:
        return sum(column.nbytes for column in self.profile.values())

    @property
    def memory_bytes(self) -> int:
        return self.stored_bytes

    def checkpoint(self) -> Iterator[Chunk]:
        for name, column in self.profile.items():
            heading = json.dumps([name, column.kind, column.rows, column.missing]).encode()
            yield (
                {"column": heading}
                | _fields("values", column.values)
                | _fields("lengths", column.lengths)
            )

    def advanced(self, chunks: Iterable[Chunk]) -> Baseline:
        profile = self.profile | dict(map(_column_of, chunks))
        _require(len(profile) <= DRIFT_COLUMNS)
        return Baseline(profile)

    def creation(self, _: Baseline) -> Edit[Baseline]:
        return Edit(self, self.checkpoint(), len(self.profile))


def _fields(prefix: str, counts: NumberCounts | LabelCounts | None) -> Chunk:
    if isinstance(counts, LabelCounts):
        fields = vars(counts) | {"labels": string_keys(counts.labels.to_list())}
        return {f"labels.{name}": array for name, array in fields.items()}
    if counts is None:
        return {}
    fields = vars(counts) | {"is_merged": counts.is_merged.astype(np.uint8)}
    return {f"{prefix}.{name}": array for name, array in fields.items()}


def _column_of(chunk: dict[str, Any]) -> tuple[str, ColumnProfile]:
    """Checks all that it reads, since a chunk may come from a backup that anyone wrote."""
    name, kind, rows, missing = json.loads(chunk["column"])
    _require(isinstance(name, str) and type(rows) is type(missing) is int)
    _require(0 <= missing <= rows <= DRIFT_ROWS and kind in (*NUMERIC_KINDS, *LABEL_KINDS, EMPTY))
    lengths = _numbers_of(chunk, "lengths") if "lengths.values" in chunk else None
    values: NumberCounts | LabelCounts | None = None
    if kind in NUMERIC_KINDS:
        values = _numbers_of(chunk, "values")
        low, high = values.values[[0, -1]]
        _require(kind == "number" or _FIRST_INSTANT <= low <= high <= _LAST_INSTANT)
    elif kind != EMPTY:
        values = _labels_of(chunk)
    present, counted = rows - missing, values.total if values else 0
    # An empty list has no member to count.
    _require(counted <= present if kind == "list" else counted == present)
    _require(lengths is None or lengths.total == present)
    return name, ColumnProfile(kind, rows, missing, values, lengths, lengths is not None)


def _numbers_of(chunk: dict[str, Any], prefix: str) -> NumberCounts:
    values, is_merged = chunk[f"{prefix}.values"], chunk[f"{prefix}.is_merged"]
    counts = _counts_of(chunk[f"{prefix}.counts"], least=1)
    _require(isinstance(values, np.ndarray) and isinstance(is_merged, np.ndarray))
    _require(values.dtype == np.float64 and 0 < len(values) == len(counts) == len(is_merged))
    _require(not (np.isnan(values[0]) or is_merged[0]) and (values[1:] > values[:-1]).all())
    return NumberCounts(values, counts, is_merged.astype(np.bool_))


def _labels_of(chunk: dict[str, Any]) -> LabelCounts:
    counts, buckets = _counts_of(chunk["labels.counts"], 1), _counts_of(chunk["labels.buckets"], 0)
    listed = list(chunk["labels.labels"])
    _require(all(isinstance(label, str) for label in listed))
    _require(len(set(listed)) == len(listed) == len(counts) and len(buckets) in (0, BUCKETS))
    labels = LabelCounts(pl.Series(listed, dtype=pl.String), counts, buckets)
    _require(counts.sum() <= labels.total)
    return labels


def _counts_of(counts: Any, least: int) -> Any:
    _require(isinstance(counts, np.ndarray) and counts.dtype == np.int64)
    _require(((counts >= least) & (counts <= DRIFT_ROWS)).all())
    return counts


def _require(holds: object) -> None:
    if not holds:
        raise Damaged("a baseline's stored profile is not valid")


def _restore(_: Settings, chunks: Iterable[Chunk]) -> Baseline:
    return Baseline({}).advanced(chunks)


BASELINE = Kind("baseline", _restore)
