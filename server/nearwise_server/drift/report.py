"""The verdict on every column of two tables."""

from dataclasses import dataclass

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import in_parallel
from nearwise_server.drift.comparison import Comparison, are_comparable, compare_column
from nearwise_server.drift.profile import ColumnProfile, Profile
from nearwise_server.information.permutation import USUAL_DRAWS

# A test draws enough shuffles for this many to reach a statistic that is just significant.
_DRAWS_AT_THE_LEVEL = 25
_MOST_DRAWS = 200_000
# A column that came, went or changed its kind needs no test.
_CERTAIN = Comparison(score=1.0, p_value=0.0)


@dataclass(frozen=True)
class Criteria:
    alpha: float = 0.05  # The chance of any false alarm in a table.
    min_score: float = 0.015  # A smaller change is negligible, however certain.

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise InvalidInput(f"`alpha` is {self.alpha:g}; it must be above 0 and below 1")
        if not 0 <= self.min_score <= 1:
            raise InvalidInput(f"`min_score` is {self.min_score:g}; it must be from 0 to 1")


@dataclass(frozen=True)
class ColumnDrift:
    name: str
    verdict: str  # stable, negligible, drifted, added, removed or retyped.
    before: ColumnProfile | None
    after: ColumnProfile | None
    comparison: Comparison
    adjusted_p_value: float

    @property
    def drifted(self) -> bool:
        return self.verdict not in ("stable", "negligible")


def check_drift(before: Profile, after: Profile, criteria: Criteria) -> list[ColumnDrift]:
    """Reports on the columns of `before` in their order, and then on the new ones."""
    shared = [n for n in before if n in after and are_comparable(before[n].kind, after[n].kind)]
    wanted_draws = _DRAWS_AT_THE_LEVEL * len(shared) / criteria.alpha
    most_draws = int(min(max(wanted_draws, USUAL_DRAWS), _MOST_DRAWS))
    results = in_parallel(
        lambda name: compare_column(before[name], after[name], most_draws), shared
    )
    compared = dict(zip(shared, results, strict=True))
    tested = {name: each.p_value for name, each in compared.items() if each.p_value is not None}
    adjusted = dict(zip(tested, _holm(np.array([*tested.values()])).tolist(), strict=True))

    def report_on(name: str) -> ColumnDrift:
        earlier, later = before.get(name), after.get(name)
        if name not in compared:
            verdict = "added" if not earlier else "retyped" if later else "removed"
            return ColumnDrift(name, verdict, earlier, later, _CERTAIN, 0.0)
        found, p_value = compared[name], adjusted.get(name, 1.0)
        verdict = "drifted" if found.score >= criteria.min_score else "negligible"
        verdict = verdict if p_value <= criteria.alpha else "stable"
        return ColumnDrift(name, verdict, earlier, later, found, p_value)

    return [report_on(name) for name in before | after]


def _holm(p_values: Floats) -> Floats:
    """Holm's adjustment, which holds however the columns depend on each other."""
    order, adjusted = p_values.argsort(), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
