"""How much the choice of a measure matters on a collection."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from nearwise_server.analysis.distances import as_distances, best_score, score_matrix
from nearwise_server.analysis.members import check_distinct, live_ids
from nearwise_server.analysis.metric_axioms import Violation, definiteness, violations
from nearwise_server.analysis.query_sample import (
    Neighbours,
    QuerySample,
    check_labels,
    labels_of,
    overlap,
)
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys
from nearwise_server.core.limits import EVALUATED_NEIGHBOURS, EVALUATED_QUERIES, check_limit
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items.batch import Batch
from nearwise_server.measures.measure import Measure, check_range
from nearwise_server.measures.scorer import Side
from nearwise_server.ranking.options import DEFAULT_K
from nearwise_server.search.operands import Operand, bind

# Checking every triangle takes time in the cube of this.
_MOST_PAIRED = 500
_DROPS = 3  # How often features are dropped, to measure stability.
_BINS = 40


@dataclass(frozen=True)
class Study:
    measures: list[Measure]
    queries: Operand | None
    label: str
    query_labels: pl.Series | None
    seed: int
    k: int = DEFAULT_K
    sample: int = 200
    drop: float = 0.1

    def __post_init__(self) -> None:
        if not self.measures:
            raise InvalidInput("`candidates` is empty; name at least one measure")
        check_range("k", self.k, 1, EVALUATED_NEIGHBOURS)
        check_range("sample", self.sample, 1, EVALUATED_QUERIES)
        check_range("seed", self.seed, 0, np.inf)
        if not 0 <= self.drop < 1:
            raise InvalidInput(f"`drop` is {self.drop:g}; it must be at least 0 and below 1")
        if self.queries:
            check_limit("the number of queries", len(self.queries.source), EVALUATED_QUERIES)
            if not len(self.queries.source):
                raise InvalidInput("`queries` is empty")
        is_inline = self.queries is not None and isinstance(self.queries.source, Batch)
        if (self.query_labels is not None) != (is_inline and bool(self.label)):
            raise InvalidInput("`query_labels` is needed with `queries` and `label`, and only then")


@dataclass
class Report:
    figures: dict[str, float | bool | None] = field(default_factory=dict)
    violations: list[Violation] = field(default_factory=list)
    histogram: tuple[Ints, Floats] = (np.zeros(1, np.int64), np.arange(2.0))


@dataclass(frozen=True)
class Evaluation:
    reports: list[Report]
    overlap: Floats
    query_count: int
    sampled: Keys  # The ids that violations refer to by position.


def evaluate(stored: Snapshot, study: Study) -> Evaluation:
    snapshot, random = _without_held_out(stored, study), np.random.default_rng(study.seed)
    sampled = snapshot.ids.keys[random.permutation(live_ids(snapshot))[: study.sample]]
    bound = bind(stored, study.measures[0], [study.queries or Operand("query", sampled)])
    own_ids = None if study.queries else bound.ids[0]
    sample = QuerySample(snapshot, bound.scorer.space, bound.sides[0], own_ids, study.k)
    labels = study.query_labels
    if labels is not None:
        _check_query_labels(sample, study.label, labels)
    elif study.label and bound.ids[0] is not None:
        labels = labels_of(stored, bound.ids[0], study.label)
    found = [sample.neighbours(measure) for measure in study.measures]
    paired = snapshot.side(snapshot.get(sampled[:_MOST_PAIRED]))
    reports = [_report_on_pairs(sample, measure, paired) for measure in study.measures]
    stabilities = _stabilities(sample, study, found, random)
    for report, neighbours, stability in zip(reports, found, stabilities, strict=True):
        report.figures["stability"] = stability
        if labels is not None:
            report.figures["precision"] = sample.precision(neighbours, study.label, labels)
    shares = np.array([[overlap(left, right) for right in found] for left in found])
    return Evaluation(reports, shares, len(sample.queries), sampled)


def _without_held_out(snapshot: Snapshot, study: Study) -> Snapshot:
    if study.queries and not isinstance(study.queries.source, Batch):
        check_distinct(study.queries.source, "`query_ids`")
        snapshot = snapshot.without(snapshot.get(study.queries.source).ids).tidied()
    if not len(snapshot):
        raise InvalidInput("there are no items to evaluate the measures on")
    if study.label and study.label not in snapshot.schema:
        raise InvalidInput(f"`label` is {quote(study.label)}, a metadata field that no item has")
    return snapshot


def _check_query_labels(sample: QuerySample, name: str, labels: pl.Series) -> None:
    if len(labels) != len(sample.queries):
        raise InvalidInput(f"there are {len(sample.queries)} queries but {len(labels)} labels")
    check_labels(sample.snapshot, name, labels)


def _stabilities(
    sample: QuerySample, study: Study, found: list[Neighbours], random: np.random.Generator
) -> list[float | None]:
    features = sample.features()
    count = min(max(round(study.drop * len(features)), 1), len(features) - 1)
    if not study.drop or count < 1:
        return [None] * len(found)
    shares = []
    for _ in range(_DROPS):
        check_cancelled()
        narrowed = sample.without(random.choice(features, count, replace=False))
        shares.append([*map(overlap, found, map(narrowed.neighbours, study.measures))])
    return [None if np.isnan(share) else share for share in np.mean(shares, axis=0)]


def _report_on_pairs(sample: QuerySample, measure: Measure, paired: Side) -> Report:
    """Tries the laws among the `paired` items. Other figures go from the queries to those items."""
    check_cancelled()
    scorer, report = sample.scorer(measure), Report()
    scores = score_matrix(scorer, paired, paired)
    report.violations = violations(1 - scores if measure.larger_is_nearer else scores, paired.rows)
    if measure.larger_is_nearer and measure.symmetric and (verdict := definiteness(scores)):
        report.figures["positive_semidefinite"], report.figures["smallest_eigenvalue"] = verdict
    if sample.own_ids is None:
        queries = sample.queries.between(0, min(len(sample.queries), _MOST_PAIRED))
        scores = score_matrix(scorer, queries, paired)
    else:
        scores = scores[~np.eye(len(scores), dtype=np.bool_)].reshape(len(scores), -1)
    finite = np.isfinite(scores)
    if scores.size:
        report.figures["undefined"] = 1 - finite.mean()
    if finite.any():
        distances = as_distances(measure, scores, best_score(scorer, paired))
        report.figures |= _concentration(np.where(finite, distances, np.nan))
        report.histogram = _histogram(scores[finite])
    return report


def _concentration(distances: Floats) -> dict[str, float]:
    """Takes a row a query. NaN stands for a pair that does not count."""
    if not (distances > 0).any():
        return {}
    distances = distances / np.nanmax(distances)
    apart = np.where(distances > 0, distances, np.nan)[(distances > 0).any(axis=1)]
    nearest, farthest = np.nanmin(apart, axis=1), np.nanmax(apart, axis=1)
    return {
        "variation": float(np.nanstd(distances) / np.nanmean(distances)),
        "contrast": float(np.median((farthest - nearest) / nearest)),
    }


def _histogram(scores: Floats) -> tuple[Ints, Floats]:
    lowest, highest = scores.min(), scores.max()
    if lowest == highest:
        lowest, highest = lowest - 0.5, highest + 0.5
    # Given as edges, bins may be as narrow as rounding makes them.
    shares = np.linspace(0, 1, _BINS + 1)
    return np.histogram(scores, np.sort(lowest * (1 - shares) + highest * shares))
