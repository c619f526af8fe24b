"""Compares one column's two profiles: how large the change is, and how surprising."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Ints
from nearwise_server.drift import histograms, two_sample
from nearwise_server.drift.counts import (
    NO_BUCKETS,
    AlignedLabels,
    LabelCounts,
    NumberCounts,
    align_labels,
    align_numbers,
)
from nearwise_server.drift.histograms import NO_HISTOGRAM, Histogram
from nearwise_server.drift.profile import EMPTY, NUMERIC_KINDS, ColumnProfile

_LISTED_LABELS = 10
# The share of a column's significance level that goes to a second test, of its missing values or
# of its lengths.
_SECOND_SHARE = 0.1
_NO_NUMBERS = NumberCounts.of(np.empty(0))
_NO_LABELS = LabelCounts(pl.Series(dtype=pl.String), np.empty(0, np.int64), NO_BUCKETS)


@dataclass(frozen=True)
class LabelList:
    commonest: list[str] = field(default_factory=list)
    count: int = 0


@dataclass(frozen=True)
class Comparison:
    score: float
    p_value: float | None  # None if the column is constant, so that there is nothing to test.
    histogram: Histogram = NO_HISTOGRAM
    of_lengths: bool = False  # Whether the histogram is of lengths, and not of values.
    new_labels: LabelList = LabelList()
    lost_labels: LabelList = LabelList()


def are_comparable(before: str, after: str) -> bool:
    """Says whether columns of two kinds have values in common."""
    return before == after or EMPTY in (before, after) or {before, after} == {"date", "timestamp"}


def compare_column(before: ColumnProfile, after: ColumnProfile, most_draws: int) -> Comparison:
    kind = after.kind if before.kind == EMPTY else before.kind
    missing = before.missing, after.missing
    if kind in NUMERIC_KINDS or kind == EMPTY:
        found = _of_numbers(before.values, after.values, kind, missing, most_draws)
        gaps = (np.array([side.missing, side.rows - side.missing]) for side in (before, after))
        p_value = _combined(found.p_value, two_sample.shares_p_value(*gaps), _SECOND_SHARE)
        return replace(found, p_value=p_value)
    found = _of_labels(before.values, after.values, missing, most_draws)
    if not before.compares_lengths:
        return found
    lengths = _of_numbers(before.lengths, after.lengths, "number", missing, most_draws)
    p_value = _combined(found.p_value, lengths.p_value, 0.5)
    if lengths.p_value is not None and (found.p_value is None or lengths.p_value < found.p_value):
        score = max(found.score, lengths.score)
        found = replace(found, score=score, histogram=lengths.histogram, of_lengths=True)
    return replace(found, p_value=p_value)


def _combined(first: float | None, second: float | None, second_share: float) -> float | None:
    """Bonferroni's rule, with weights."""
    if first is None or second is None:
        return second if first is None else first
    return min(first / (1 - second_share), second / second_share, 1.0)


def _of_numbers(
    before: object, after: object, kind: str, missing: tuple[int, int], most_draws: int
) -> Comparison:
    earlier, later = (n if isinstance(n, NumberCounts) else _NO_NUMBERS for n in (before, after))
    # Compacting here too makes a stored baseline give the answer of its table.
    aligned = align_numbers(earlier.compacted(), later)
    histogram = histograms.of_numbers(aligned, kind) if len(aligned.values) else NO_HISTOGRAM
    histogram = histogram.with_missing(*missing)
    score = histograms.distance(histogram.before, histogram.after)
    return Comparison(score, two_sample.numbers_p_value(aligned, most_draws), histogram)


def _of_labels(
    before: object, after: object, missing: tuple[int, int], most_draws: int
) -> Comparison:
    earlier, later = (n if isinstance(n, LabelCounts) else _NO_LABELS for n in (before, after))
    aligned = align_labels(earlier, later)
    counts = aligned[1:] if earlier.is_whole else (earlier.by_hash(), later.by_hash())
    cells = [np.append(side, gaps) for side, gaps in zip(counts, missing, strict=True)]
    return Comparison(
        histograms.distance(*two_sample.pool_rare_labels(*cells)),
        two_sample.labels_p_value(cells[0], cells[1], most_draws),
        histograms.of_labels(aligned, (earlier.total, later.total)).with_missing(*missing),
        new_labels=_only_in(aligned, aligned.after, aligned.before),
        lost_labels=_only_in(aligned, aligned.before, aligned.after),
    )


def _only_in(aligned: AlignedLabels, side: Ints, other: Ints) -> LabelList:
    own = np.flatnonzero((other == 0) & (side > 0))
    commonest = own[np.argsort(-side[own], kind="stable")[:_LISTED_LABELS]]
    return LabelList([*map(histograms.shortened, aligned.labels.gather(commonest))], len(own))
