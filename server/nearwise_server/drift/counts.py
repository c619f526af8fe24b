"""How often each number or label occurs, in full or compacted for storing."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Bools, Floats, Ints, offsets_of

# More distinct numbers than twice this are compacted to this many quantiles, and finer tails.
_QUANTILES = 1024
_TAIL_GROWTH = 1.05
# Past either limit, labels are compacted to the commonest and to counts by hash.
_WHOLE_LABELS, _WHOLE_LABEL_BYTES = 10_000, 1 << 20
_COMMONEST_LABELS, _LONGEST_KEPT_LABEL = 1000, 256
BUCKETS = 1024

NO_BUCKETS: Ints = np.empty(0, np.int64)


@dataclass(frozen=True)
class NumberCounts:
    values: Floats  # Distinct and rising.
    counts: Ints
    # Whether a count also holds numbers that were dropped between its value and the one before.
    is_merged: Bools

    @staticmethod
    def of(numbers: Floats, counts: Ints | None = None) -> NumberCounts:
        if counts is None:
            values, totals = np.unique(numbers, return_counts=True)
        else:
            values, positions = np.unique(numbers, return_inverse=True)
            totals = np.bincount(positions, counts, len(values)).astype(np.int64)
        return NumberCounts(values, totals, np.zeros(len(values), np.bool_))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.counts.nbytes + self.is_merged.nbytes

    def at_most(self, points: Floats) -> Ints:
        """Returns how many numbers are at or below each point."""
        return offsets_of(self.counts)[self.values.searchsorted(points, "right")]

    def compacted(self) -> NumberCounts:
        """Keeps the distribution function exactly, at fewer points."""
        if len(self.values) <= 2 * _QUANTILES:
            return self
        running = self.counts.cumsum()
        ranks = spread_ranks(int(running[-1]), _QUANTILES, _TAIL_GROWTH)
        kept = cuts_at(running, ranks, running[-1] / _QUANTILES)
        kept = np.union1d(kept, [0, len(running) - 1])
        counts = np.diff(running[kept], prepend=0)
        return NumberCounts(self.values[kept], counts, np.diff(kept, prepend=-1) > 1)


def spread_ranks(total: int, parts: int, tail_growth: float) -> Floats:
    """Returns the ranks that make equal parts, and ever finer ones towards the two ends."""
    steps = np.arange(np.log(max(total / parts, 1)) / np.log(tail_growth))
    tail = np.floor(tail_growth**steps)
    return np.concatenate([np.arange(1, parts) * total / parts, tail, total - tail])


def cuts_at(running: Ints, ranks: Floats, heavy: float) -> Ints:
    """Returns the positions of the values that hold some ranks, given their running counts.

    The value before one that occurs `heavy` times is included, so that a tie stands alone.
    """
    positions = running.searchsorted(ranks)
    later = positions[positions > 0]
    return np.union1d(positions, later[running[later] - running[later - 1] >= heavy] - 1)


class AlignedNumbers(NamedTuple):
    """Two samples' counts at the same rising values."""

    values: Floats
    before: Ints
    after: Ints
    lows: Floats  # The least number that may be counted at each value.


def align_numbers(before: NumberCounts, after: NumberCounts) -> AlignedNumbers:
    """Where `before` is merged, the numbers of `after` are merged alike."""
    ends = after.values.searchsorted(before.values, "right")
    is_hidden = np.append(before.is_merged, False).repeat(
        np.diff(ends, prepend=0, append=len(after.values))
    )
    values = np.union1d(before.values, after.values[~is_hidden])
    earlier, later = (np.diff(side.at_most(values), prepend=0) for side in (before, after))
    lows, merged = values.copy(), values.searchsorted(before.values[before.is_merged])
    lows[merged] = np.nextafter(values[merged - 1], np.inf)
    return AlignedNumbers(values, earlier, later, lows)


@dataclass(frozen=True)
class LabelCounts:
    labels: pl.Series  # Distinct and rising.
    counts: Ints
    # If only the commonest labels are listed: the count of all labels, by their hash.
    buckets: Ints

    @staticmethod
    def of(labels: pl.Series, counts: Ints | None = None) -> LabelCounts:
        weights = np.ones(len(labels), np.int64) if counts is None else counts
        frame = pl.DataFrame({"label": labels, "count": weights})
        totals = frame.group_by("label").sum().sort("label")
        return LabelCounts(totals["label"], totals["count"].to_numpy(), NO_BUCKETS)

    @property
    def is_whole(self) -> bool:
        return not len(self.buckets)

    @property
    def total(self) -> int:
        return int((self.counts if self.is_whole else self.buckets).sum())

    @property
    def nbytes(self) -> int:
        return int(self.labels.estimated_size()) + self.counts.nbytes + self.buckets.nbytes

    def by_hash(self) -> Ints:
        if not self.is_whole:
            return self.buckets
        # polars' own hash changes between releases, so it cannot be stored.
        hashes = np.fromiter(map(zlib.crc32, self.labels.cast(pl.Binary).to_list()), np.int64)
        return np.bincount(hashes % BUCKETS, self.counts, BUCKETS).astype(np.int64)

    def compacted(self) -> LabelCounts:
        """Tests then go by the buckets, as labels chosen for being common would seem to shrink."""
        sizes = self.labels.str.len_bytes().to_numpy()
        if len(sizes) <= _WHOLE_LABELS and sizes.sum() <= _WHOLE_LABEL_BYTES:
            return self
        short = np.flatnonzero(sizes <= _LONGEST_KEPT_LABEL)
        kept = np.sort(short[np.argsort(-self.counts[short], kind="stable")[:_COMMONEST_LABELS]])
        return LabelCounts(self.labels.gather(kept), self.counts[kept], self.by_hash())


class AlignedLabels(NamedTuple):
    """Two samples' counts of the same rising labels."""

    labels: pl.Series
    before: Ints
    after: Ints


def align_labels(before: LabelCounts, after: LabelCounts) -> AlignedLabels:
    """If `before` lists only its commonest labels, the others are left out."""
    earlier = pl.DataFrame({"label": before.labels, "before": before.counts})
    later = pl.DataFrame({"label": after.labels, "after": after.counts})
    both = earlier.join(later, "label", how="full" if before.is_whole else "left", coalesce=True)
    both = both.fill_null(0).sort("label")
    return AlignedLabels(both["label"], both["before"].to_numpy(), both["after"].to_numpy())
