"""Plans kept between calls, so that a repeated kind of search goes straight to its kernel."""

from collections.abc import Hashable
from dataclasses import dataclass
from weakref import WeakSet

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Scorer
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.plan import Plan, QueryStats
from nearwise_server.search.remote_snapshot import RemoteSnapshot

# A plan is made again after this many queries, then after four times as many, and so on. By then
# they may have repaid an index of a filter's rows, or fresh norms.
_FIRST_RENEWAL, _GROWTH = 64, 4
# Beyond these, an index of a filter's rows saves a query more than sharing a kernel call does.
_MOST_SHARED_ENTRIES, _MOST_PASSED_OVER = 1 << 24, 100


@dataclass(slots=True)
class _Kept:
    plan: Plan
    queries_served: int = 0

    @property
    def nbytes(self) -> int:
        return self.plan.nbytes

    def is_fresh(self) -> bool:
        return self.queries_served < max(_FIRST_RENEWAL, _GROWTH * self.plan.load.queries)


class KeptPlans:
    """Those of one snapshot. They refer to it, so it must not refer to them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._plans: Cache[_Kept] = Cache()
        self._fitted: WeakSet[Measure] = WeakSet()

    def is_fitted(self, measure: Measure) -> bool:
        """Says whether a measure's statistics are at hand, so that binding queries is quick."""
        return measure in self._fitted

    def may_share_plan(self, options: SearchOptions) -> bool:
        """Says whether a filter is best tested row by row, under the plan of no filter.

        Otherwise it has a plan of its own, which may come to index the passing rows alone.
        """
        snapshot, where = self._snapshot, options.where
        if where is None or not where.may_recur or options.boost is not None:
            return False
        if snapshot.dense or not snapshot.parts or snapshot.tally.entries > _MOST_SHARED_ENTRIES:
            return False
        largest = snapshot.parts[0].segment
        passed_over = len(largest.items) / (largest.passing(where).count + 1)
        return passed_over <= _MOST_PASSED_OVER

    def plan(
        self, scorer: Scorer, options: SearchOptions, key: Hashable | None, load: QueryStats
    ) -> Plan:
        """`key` stands for the options. Without one, the plan is not kept."""
        if key is None or not self._may_keep(scorer):
            return Plan(self._snapshot, scorer, options, load)
        key = scorer.measure, load.traits, key

        def make() -> _Kept:
            stale = self._plans.find(key)
            queries = max(load.queries, stale.queries_served if stale else 0)
            return _Kept(Plan(self._snapshot, scorer, options, load._replace(queries=queries)))

        kept = self._plans.get(key, make, _Kept.is_fresh)
        kept.queries_served += load.queries
        self._fitted.add(scorer.measure)
        return kept.plan

    def _may_keep(self, scorer: Scorer) -> bool:
        """Some formulas have a number for each feature or label of the call's own queries."""
        snapshot, measure = self._snapshot, scorer.measure
        if isinstance(snapshot, RemoteSnapshot) or snapshot.attributes is not None:
            return False
        if snapshot.dense:
            return snapshot.width > 0
        has_background = bool(measure.smoothing and measure.smoothing.background)
        return not (has_background or "weights" in measure.parameters)
