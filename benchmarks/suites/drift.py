"""Drift: false alarms and power in simulations, and the time for a large table.

NEARWISE_BENCH_FULL=1 adds larger sizes and more trials, and times Evidently on all the columns.
"""

import os
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.harness import Bench

FULL = bool(os.environ.get("NEARWISE_BENCH_FULL"))
ALPHA = 0.05
# Rows on each side, and the number of trials of each change.
SIZES = {30: 100, 300: 60, 3000: 40, 100_000: 4}
if FULL:
    SIZES = {30: 1000, 300: 1000, 3000: 500, 100_000: 100, 1_000_000: 20}
ROWS, COLUMNS = 1_000_000, 20
PEER_COLUMNS = COLUMNS if FULL else 4  # Evidently takes its columns one after another.

# Evidently imports this name, which pandas has dropped. Its tests for drift never call it.
vars(pd.core.dtypes.common).setdefault("infer_dtype_from_object", None)

_RANDOM = np.random.default_rng(0)
_LABELS = np.array([f"label {n}" for n in range(30)], dtype=object)


def _labels(rows: int, change: float) -> np.ndarray:
    weights = np.exp(2 * change * (np.arange(30) % 2)) / np.arange(1, 31) ** 1.5
    return _RANDOM.choice(_LABELS, rows, p=weights / weights.sum())


# Each draws a sample. A change of 3 / sqrt(rows) is found about half of the time.
CHANGES: dict[str, Callable[[int, float], np.ndarray]] = {
    "shift": lambda rows, change: _RANDOM.normal(change, 1, rows),
    "spread": lambda rows, change: _RANDOM.normal(0, 1 + change, rows),
    "skewed": lambda rows, change: _RANDOM.lognormal(change, 1, rows),
    "heavy tails": lambda rows, change: _RANDOM.standard_t(3, rows) + 1.3 * change,
    "ties": lambda rows, change: _RANDOM.poisson(2 + 1.5 * change, rows),
    "rare labels": _labels,
}


def run(bench: Bench) -> None:
    warnings.simplefilter("ignore")
    for rows, trials in SIZES.items():
        simulate(bench, rows, trials)
    large_table(bench)


def scipy_alarm(before: np.ndarray, after: np.ndarray) -> bool:
    if before.dtype != object:
        return stats.ks_2samp(before, after).pvalue <= ALPHA
    sides = np.repeat([0, 1], [len(before), len(after)])
    codes = pd.factorize(np.concatenate([before, after]))[0]
    return stats.chi2_contingency(stats.contingency.crosstab(sides, codes).count).pvalue <= ALPHA


def evidently_alarm(before: np.ndarray, after: np.ndarray) -> bool:
    """Its default test for the column, without the cost of a report."""
    from evidently.legacy.calculations.stattests.registry import get_stattest
    from evidently.legacy.core import ColumnType

    kind = ColumnType.Categorical if before.dtype == object else ColumnType.Numerical
    sides = pd.Series(before), pd.Series(after)
    return get_stattest(*sides, kind, None)(*sides, kind, None).drifted


def alarms(bench: Bench, rows: int, trials: int, change: float) -> dict[str, float]:
    """Returns how often each method raises an alarm for one column, in percent."""
    found: dict[str, list[bool]] = {"Nearwise": [], "SciPy": [], "Evidently": []}
    for draw in CHANGES.values():
        before, after = ({str(n): draw(rows, by) for n in range(trials)} for by in (0, change))
        # Each column stands for a check of its own, so its p-value is taken unadjusted.
        report = bench.client.drift(before, after)
        found["Nearwise"] += [c.p_value <= ALPHA and c.score >= report.min_score for c in report]
        for name, alarm in ("SciPy", scipy_alarm), ("Evidently", evidently_alarm):
            found[name] += map(alarm, before.values(), after.values())
    return {name: 100 * float(np.mean(each)) for name, each in found.items()}


def simulate(bench: Bench, rows: int, trials: int) -> None:
    data = f"{rows:,} rows, {trials * len(CHANGES):,} generated columns"
    false = alarms(bench, rows, trials, 0)
    most = 100 * stats.binom.ppf(0.999, trials * len(CHANGES), ALPHA) / (trials * len(CHANGES))
    assert false["Nearwise"] <= most, false
    for name, rate in false.items():
        bench.report(f"False alarms at {ALPHA}, {name}", data, rate, unit="%")
    # In large tables a change at the edge of chance is negligible, so a larger one is made.
    found = alarms(bench, rows, trials, max(3 / rows**0.5, 0.05))
    missed = {name: 100 - rate for name, rate in found.items()}
    ours = missed.pop("Nearwise")
    peers = {name: rate for name, rate in missed.items() if false[name] <= most}
    if ours:
        bench.report("Changes missed, beside peers that keep to alpha", data, ours, peers, 1, "%")
    else:
        bench.report("Changes missed", data, ours, unit="%")


def large_table(bench: Bench) -> None:
    from evidently import Report
    from evidently.presets import DataDriftPreset

    kinds = ["shift", "skewed", "ties", "rare labels"]
    before, after = (
        pd.DataFrame(
            {f"c{n}": CHANGES[kinds[n % 4]](ROWS, by * (n % 5 == 0)) for n in range(COLUMNS)}
        )
        for by in (0, 0.3)
    )
    drifted = bench.client.drift(before, after).drifted
    assert drifted == [f"c{n}" for n in range(0, COLUMNS, 5)], drifted
    ours = bench.seconds(lambda: bench.client.drift(before, after), 3)
    sides, runs = [side.iloc[:, :PEER_COLUMNS] for side in (after, before)], []
    peer = bench.seconds(lambda: runs.append(Report([DataDriftPreset()]).run(*sides)), 1)
    count = runs[0].dict()["metrics"][0]["value"]["count"]
    assert count == len(set(drifted) & set(sides[0].columns))
    data = f"{ROWS:,} generated rows of {COLUMNS} columns"
    bench.report("Drift report", data, ours, {"Evidently": peer * COLUMNS / PEER_COLUMNS}, 5, "s")
