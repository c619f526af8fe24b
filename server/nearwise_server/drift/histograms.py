"""Before and after in a few named bins, and the divergence between the two."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.drift.counts import AlignedLabels, AlignedNumbers, cuts_at
from nearwise_server.items.samples import MISSING_LABEL

SHOWN_LABELS = 16
_LONGEST_NAME = 60
_OTHER_LABEL = "(other)"
_DECILES, _TAILS = np.arange(1, 10) / 10, np.array([0.01, 0.99])
# With fewer earlier rows than these, quartiles replace the deciles, or the tails are left out.
_ROWS_FOR_DECILES, _ROWS_FOR_TAILS = 100, 1000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Histogram:
    bins: list[str]
    before: Ints
    after: Ints
    # For numbers: each bin's range, both ends included.
    lows: Floats = field(default_factory=lambda: np.empty(0))
    highs: Floats = field(default_factory=lambda: np.empty(0))

    def with_bin(self, name: str, before: int, after: int) -> Histogram:
        """Appends a bin, unless it is empty."""
        if not (before or after):
            return self
        while name in self.bins:
            name = f"({name})"
        earlier, later = np.append(self.before, before), np.append(self.after, after)
        return replace(self, bins=[*self.bins, name], before=earlier, after=later)

    def with_missing(self, before: int, after: int) -> Histogram:
        return self.with_bin(MISSING_LABEL, before, after)

    def most_moved(self, count: int) -> list[int]:
        """Returns the bins whose shares changed the most."""
        change = np.abs(_shares(self.after) - _shares(self.before))
        order = np.argsort(-change.round(12), kind="stable")[:count]
        return order[change[order] > 0].tolist()  # type: ignore[no-any-return]


NO_HISTOGRAM = Histogram([], np.empty(0, np.int64), np.empty(0, np.int64))


def _shares(counts: Ints) -> Floats:
    return counts / max(int(counts.sum()), 1)


def of_numbers(aligned: AlignedNumbers, kind: str) -> Histogram:
    """Cuts at the earlier sample's quantiles and at its two ends, unless the values are few."""
    values, before, after, _ = aligned
    ends = np.arange(len(values))
    if len(values) > SHOWN_LABELS:
        running = (before if before.any() else after).cumsum()
        total = int(running[-1])
        shares = _DECILES if total >= _ROWS_FOR_DECILES else np.array([0.25, 0.5, 0.75])
        shares = np.append(shares, _TAILS) if total >= _ROWS_FOR_TAILS else shares
        first, last = running.searchsorted([1, total])
        cuts = cuts_at(running, shares * total, max(total / len(_DECILES), 2))
        ends = np.union1d(cuts, [first - 1, last, len(values) - 1])
        ends = ends[ends >= 0]
    starts = np.append(0, ends[:-1] + 1)
    lows, highs = aligned.lows[starts], values[ends]
    counts = np.add.reduceat(before, starts), np.add.reduceat(after, starts)
    return Histogram(_range_names(lows, highs, kind), *counts, lows, highs)


def _range_names(lows: Floats, highs: Floats, kind: str) -> list[str]:
    """Uses as few digits as tell the bins apart."""
    for digits in (3, 4, 6, 9, 17):
        starts, ends = (
            [_written(x, kind, digits) for x in side.tolist()] for side in (lows, highs)
        )
        if len(set(starts)) == len(starts) and len(set(ends)) == len(ends):
            break
    return [a if a == b else f"{a} to {b}" for a, b in zip(starts, ends, strict=True)]


def _written(number: float, kind: str, digits: int) -> str:
    if kind in ("date", "timestamp"):
        # A float can round the last instant of the year 9999 up, out of the calendar.
        moment = _EPOCH + timedelta(microseconds=min(number, 2.534023007999e17))
        length = {3: 10, 4: 16, 6: 19}.get(digits, 26)
        return moment.isoformat(" ", "microseconds")[:length]
    if abs(number) < 1e15 and (number.is_integer() or abs(number) >= 10**digits):
        return str(round(number))
    return f"{number:.{digits}g}"


def of_labels(aligned: AlignedLabels, totals: tuple[int, int]) -> Histogram:
    """Shows the commonest labels and those that moved most. `totals` include unlisted labels."""
    labels, before, after = aligned
    earlier, later = before / max(totals[0], 1), after / max(totals[1], 1)
    commonest = np.argsort(-(earlier + later), kind="stable")[:SHOWN_LABELS]
    moved = np.argsort(-np.abs(later - earlier), kind="stable")[: SHOWN_LABELS // 2]
    chosen = np.append(moved, commonest[~np.isin(commonest, moved)])[:SHOWN_LABELS]
    shown = chosen[np.lexsort((chosen, -later[chosen], -earlier[chosen]))]
    names = [shortened(label) for label in labels.gather(shown)]
    rest = totals[0] - int(before[shown].sum()), totals[1] - int(after[shown].sum())
    return Histogram(names, before[shown], after[shown]).with_bin(_OTHER_LABEL, *rest)


def shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_NAME else label[: _LONGEST_NAME - 3] + "..."


def distance(before: Ints, after: Ints) -> float:
    """Returns the Jensen-Shannon distance in bits, from 0 to 1.

    Chance alone adds about the same divergence for every cell. That is taken off for the cells
    beyond a histogram's, so that many labels do not look like a large change.
    """
    from scipy.special import rel_entr

    sizes = int(before.sum()), int(after.sum())
    if not min(sizes):
        return 0.0
    earlier, later = before / sizes[0], after / sizes[1]
    mean = (earlier + later) / 2
    nats = float(rel_entr(earlier, mean).sum() + rel_entr(later, mean).sum()) / 2
    # A cell that is nearly empty on one side adds less than a full one.
    full_cells = int(np.count_nonzero(mean * min(sizes) >= 1))
    chance = max(full_cells - SHOWN_LABELS - 2, 0) * (1 / sizes[0] + 1 / sizes[1]) / 8
    return math.sqrt(min(max(nats - chance, 0) / math.log(2), 1))
