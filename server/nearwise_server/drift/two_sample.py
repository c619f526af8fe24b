"""Tests of whether two samples, counted into the same cells, come from one distribution.

Cells are chosen from the two samples' pooled counts alone. If nothing has changed, every way to
deal the pooled rows to the two sides is equally likely, so the tests need no other assumption.
Each returns None if there is only one way.
"""

from collections.abc import Callable

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.drift.counts import AlignedNumbers, cuts_at, spread_ranks
from nearwise_server.information.permutation import (
    LARGE_EXPECTATION,
    random_for,
    sequential_p_value,
)

# Numbers are tested in this many equal cells and finer ones in the tails, unless they have so few
# distinct values that each can be a cell.
_EQUAL_CELLS, _TAIL_GROWTH, _FEW_VALUES = 24, 2.0, 48
_MOST_SHUFFLED_LABELS = 1024
_PILOT_DRAWS = 200
# Subtracted from the standard scores of the statistics in `_ordered_statistics`, so that those
# which suit unusual changes count only where they are clearly larger. A few values may be codes,
# whose order means nothing.
_HANDICAPS = np.array([0.0, 0.0, 0.05, 0.6, 0.4])
_HANDICAPS_OF_FEW_VALUES = np.array([0.35, 0.6, 0.35, 0.0, 0.8])
# The share of the significance level that goes to `_tail_bound`.
_BOUND_SHARE = 0.005

# Gives a value for each row of a matrix of the later sample's counts.
_Statistic = Callable[[Ints], Floats]


def shares_p_value(before: Ints, after: Ints) -> float | None:
    """Tests two cells by Fisher's test, with the mid-p correction for its coarse steps."""
    from scipy.stats import hypergeom

    totals = before + after
    if not (totals.all() and before.any() and after.any()):
        return None
    law = int(totals.sum()), int(totals[0]), int(after.sum())
    # The count that lies as far from the mean on its other side, in exact integers.
    mirrored, remainder = divmod(2 * law[1] * law[2] - int(after[0]) * law[0], law[0])
    seen = int(after[0])
    if mirrored == seen and not remainder:
        return 1.0
    low, high = (seen, mirrored + bool(remainder)) if seen <= mirrored else (mirrored, seen)
    ties = [seen] if remainder else [low, high]
    tails = hypergeom.cdf(low, *law) + hypergeom.sf(high - 1, *law)
    return float(min(tails - hypergeom.pmf(ties, *law).sum() / 2, 1))


def labels_p_value(before: Ints, after: Ints, most_draws: int) -> float | None:
    """Pearson's chi-square test, by permutation unless every label is common."""
    from scipy.stats import chi2

    before, after = pool_rare_labels(before, after)
    totals, sizes = before + after, (int(before.sum()), int(after.sum()))
    if len(totals) < 2 or not min(sizes):
        return None
    if len(totals) == 2:
        return shares_p_value(before, after)
    if totals.min() * min(sizes) >= LARGE_EXPECTATION * sum(sizes):
        return float(chi2.sf(_pearson(totals, sizes[1])(after[None])[0], len(totals) - 1))
    if len(totals) > _MOST_SHUFFLED_LABELS:
        before, after = _in_fewer_cells(before, after)
        totals = before + after
    bound = _tail_bound(totals, after, sum(sizes), sizes[1])
    return _shuffle_test(before, after, lambda _: _pearson(totals, sizes[1]), bound, most_draws)


def pool_rare_labels(before: Ints, after: Ints) -> tuple[Ints, Ints]:
    """Puts the labels that occur once in one cell. Apart they say nothing; together, much."""
    totals = before + after
    earlier, later = (
        np.append(side[totals > 1], side[totals == 1].sum()) for side in (before, after)
    )
    used = earlier + later > 0
    return earlier[used], later[used]


def _in_fewer_cells(before: Ints, after: Ints) -> tuple[Ints, Ints]:
    """Keeps the commonest labels, and joins the others with those that are about as common."""
    order, half = np.argsort(-(before + after), kind="stable"), _MOST_SHUFFLED_LABELS // 2
    starts = np.append(np.arange(half), half + np.arange(half) * (len(order) - half) // half)
    return np.add.reduceat(before[order], starts), np.add.reduceat(after[order], starts)


def numbers_p_value(aligned: AlignedNumbers, most_draws: int) -> float | None:
    """A permutation test of the largest of five statistics, each in standard units."""
    values, before, after, _ = aligned
    if len(values) < 2 or not (before.any() and after.any()):
        return None
    if len(values) == 2:
        return shares_p_value(before, after)
    running = (before + after).cumsum()
    total, size = int(running[-1]), int(after.sum())
    handicaps = _HANDICAPS_OF_FEW_VALUES if 4 * len(values) <= total else _HANDICAPS
    if len(values) > _FEW_VALUES:
        ranks = spread_ranks(total, _EQUAL_CELLS, _TAIL_GROWTH)
        ends = np.union1d(cuts_at(running, ranks, total / _FEW_VALUES), [len(values) - 1])
        starts, handicaps = np.append(0, ends[:-1] + 1), _HANDICAPS
        before, after = np.add.reduceat(before, starts), np.add.reduceat(after, starts)
        values = values[running.searchsorted(running[ends] - (before + after - 1) / 2)]
    totals = before + after
    statistics = _ordered_statistics(values, totals, size)

    def calibrated(deal: Callable[[int], Ints]) -> _Statistic:
        # Cube roots of such quadratic statistics are nearly normal (Wilson and Hilferty).
        pilot = np.cbrt(statistics(deal(_PILOT_DRAWS)))
        centre, spread = pilot.mean(axis=0), pilot.std(axis=0)
        scale = 1 / np.where(spread > 1e-6 * centre, spread, np.inf)
        return lambda dealt: ((np.cbrt(statistics(dealt)) - centre) * scale - handicaps).max(axis=1)

    parts = (np.append(side, side.cumsum()[:-1]) for side in (totals, after))
    bound = _tail_bound(next(parts), next(parts), total, size)
    return _shuffle_test(before, after, calibrated, bound, most_draws)


def _ordered_statistics(values: Floats, totals: Ints, size: int) -> _Statistic:
    """Anderson-Darling, Kolmogorov-Smirnov, Wasserstein, Pearson and Klotz, as squares.

    They see a shift, a shift in the middle, outliers, a spike and a change of spread.
    """
    from scipy.special import ndtri

    extremity = ndtri((totals.cumsum() - totals / 2) / totals.sum()) ** 2
    extremity -= np.average(extremity, weights=totals)
    below = totals.cumsum()[:-1] / totals.sum()
    weights = (totals[:-1] + totals[1:]) / (below * (1 - below))
    finite = values[np.isfinite(values)]
    places = values.clip(finite.min(initial=0), finite.max(initial=0))
    gaps = np.diff(places / (np.abs(places).max() or 1))
    pearson = _pearson(totals, size)

    def statistics(dealt: Ints) -> Floats:
        apart = np.abs(dealt.cumsum(axis=1)[:, :-1] - size * below)
        squares = apart * apart
        of_order = squares @ weights, squares.max(axis=1), (apart @ gaps) ** 2
        return np.stack([*of_order, pearson(dealt), (dealt @ extremity) ** 2], axis=1)

    return statistics


def _pearson(totals: Ints, size: int) -> _Statistic:
    share = size / totals.sum()
    expected, precision = totals * share, 1 / (totals * share * (1 - share))
    return lambda dealt: np.square(dealt - expected) @ precision


def _tail_bound(totals: Ints, after: Ints, total: int, size: int) -> float:
    """A p-value from the most surprising of some sets of rows, by Bonferroni's inequality.

    It is weak, but unlike a count of draws it can be as small as the evidence is strong.
    """
    from scipy.stats import hypergeom

    shares = totals / total
    surprise = (after - size * shares) / np.sqrt(shares * (1 - shares))
    worst = int(np.abs(surprise).argmax())
    if abs(surprise[worst]) < 4 * np.sqrt(size * (total - size) / total):
        return 1.0
    law, seen = (total, int(totals[worst]), size), int(after[worst])
    tail = hypergeom.sf(seen - 1, *law) if surprise[worst] > 0 else hypergeom.cdf(seen, *law)
    return float(2 * len(totals) * tail)


def _shuffle_test(
    before: Ints,
    after: Ints,
    make_statistic: Callable[[Callable[[int], Ints]], _Statistic],
    bound: float,
    most_draws: int,
) -> float:
    bound /= _BOUND_SHARE
    if bound <= 1 / most_draws:
        return bound
    totals, size, random = before + after, int(after.sum()), random_for(before, after)
    # Dealing row by row is quicker than cell by cell only if the cells are nearly empty.
    is_sparse = min(size, int(before.sum())) < 8 * len(totals) and totals.sum() < 1 << 20

    def deal(count: int) -> Ints:
        method = "count" if is_sparse else "marginals"
        return random.multivariate_hypergeometric(totals, size, count, method)  # type: ignore[arg-type]

    statistic = make_statistic(deal)
    observed = float(statistic(after[None])[0])
    drawn = sequential_p_value(observed, lambda n: statistic(deal(n)), len(totals), most_draws)
    return min(drawn / (1 - _BOUND_SHARE), bound, 1.0)
