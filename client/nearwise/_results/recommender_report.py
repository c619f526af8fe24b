"""How well a recommender finds likes that were hidden from it, beside popularity."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nearwise._results import plots
from nearwise._results.recommendations import StoredEvents
from nearwise.v1 import recommender_service_pb2 as pb

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

Interval = tuple[float, float]


@dataclass(frozen=True)
class RankingQuality:
    """Means over users with their 95% confidence intervals, and the share of items shown."""

    recall: float
    recall_interval: Interval
    ndcg: float
    ndcg_interval: Interval
    coverage: float


@dataclass(frozen=True)
class RecommenderReport(RankingQuality):
    """The recommender's quality at `k`, and as `popularity` that of the most liked items.

    `ndcg_gain` is the difference between the two, user by user: if its interval is above 0, the
    recommender is better beyond chance. `by_time` says whether the latest likes were hidden.
    """

    popularity: RankingQuality
    ndcg_gain: float
    ndcg_gain_interval: Interval
    k: int
    user_count: int
    hidden_count: int
    by_time: bool
    revision: int
    hidden: StoredEvents | None = field(default=None, repr=False, compare=False)

    @property
    def _models(self) -> dict[str, RankingQuality]:
        return {"recommender": self, "popularity": self.popularity}

    def to_polars(self) -> "pl.DataFrame":
        """Returns a row for the recommender and one for popularity."""
        import polars as pl

        rows = [
            (name, of.recall, *of.recall_interval, of.ndcg, *of.ndcg_interval, of.coverage)
            for name, of in self._models.items()
        ]
        measures = (f"{name}{end}" for name in ("recall", "ndcg") for end in ("", "_low", "_high"))
        return pl.DataFrame(rows, ["model", *measures, "coverage"], orient="row")

    def plot(self, path: plots.Destination = None) -> "Figure":
        """Draws each measure beside popularity's, and saves the figure if there is a `path`."""
        models = self._models.values()
        panels = {
            f"Recall@{self.k}": [(of.recall, *of.recall_interval) for of in models],
            f"NDCG@{self.k}": [(of.ndcg, *of.ndcg_interval) for of in models],
            "Coverage": [(of.coverage,) * 3 for of in models],
        }
        return plots.bars_with_intervals(list(self._models), panels, self._protocol(), path)

    def __str__(self) -> str:
        lines = [self._protocol(), f"{'':13}{f'recall@{self.k}':25}{f'NDCG@{self.k}':25}coverage"]
        for name, of in self._models.items():
            recall, ndcg = _shown(of.recall, of.recall_interval), _shown(of.ndcg, of.ndcg_interval)
            lines.append(f"{name:13}{recall:25}{ndcg:25}{of.coverage:.3f}")
        gain = _shown(self.ndcg_gain, self.ndcg_gain_interval)
        return "\n".join([*lines, f"NDCG gain over popularity: {gain}"])

    def _protocol(self) -> str:
        which = "latest" if self.by_time else "random"
        hidden = f"{self.hidden_count:,} {which} likes hidden"
        return f"{hidden}, {self.user_count:,} users scored; 95% intervals"


@dataclass(frozen=True)
class Tuning:
    """The parameters that `tune` stored, and NDCG on its validation split with and without them."""

    parameters: dict[str, Any]
    ndcg: float
    default_ndcg: float


def read_report(message: pb.RecommenderReport, hidden: StoredEvents | None) -> RecommenderReport:
    return RecommenderReport(
        *_quality(message.recommender),
        RankingQuality(*_quality(message.popularity)),
        *_estimate(message.ndcg_gain),
        message.k,
        message.user_count,
        message.hidden_count,
        message.by_time,
        message.revision,
        hidden,
    )


def _quality(message: pb.RankingQuality) -> tuple[float, Interval, float, Interval, float]:
    return *_estimate(message.recall), *_estimate(message.ndcg), message.coverage


def _estimate(message: pb.MeanEstimate) -> tuple[float, Interval]:
    return message.mean, (message.low, message.high)


def _shown(mean: float, interval: Interval) -> str:
    return f"{mean:.3f} ({interval[0]:.3f} to {interval[1]:.3f})"
