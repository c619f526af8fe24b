"""Scores given items: pair by pair, all against all, or feature by feature."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nearwise_server.arrays import Floats, Ints
from nearwise_server.errors import InvalidInput
from nearwise_server.keys import Keys
from nearwise_server.limits import MATRIX_CELLS, REPLY_PART_BYTES, check_limit
from nearwise_server.measures.definition import score_pairs
from nearwise_server.measures.pair import new_pair
from nearwise_server.measures.scorer import NO_OVERLAPS, Scorer, Side, score
from nearwise_server.work import in_parallel, spans

# A chunk of about this many entries takes a few milliseconds.
_ENTRIES_PER_CHUNK = 1 << 20
_ENTRIES_PER_PAIR = 16  # The fixed cost of a pair, in entries.


@dataclass(frozen=True)
class Explanation:
    score: float
    features: Keys
    contributions: Floats
    left: Floats
    right: Floats
    rest: float


def compare(scorer: Scorer, left: Side, right: Side) -> Floats:
    """Returns the score of each left item against the right item in the same position."""
    if len(left) != len(right):
        raise InvalidInput(f"there are {len(left)} left items but {len(right)} right items")
    chunks = list(_score_chunks(scorer, left, right, len(left), lambda pairs: (pairs, pairs)))
    return chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0), *chunks])


def matrix(scorer: Scorer, left: Side, right: Side) -> Iterator[Floats]:
    """Yields the scores of all pairs, in row-major order."""
    cells = len(left) * len(right)
    check_limit("the number of matrix cells", cells, MATRIX_CELLS)
    return _score_chunks(scorer, left, right, cells, lambda cells: np.divmod(cells, len(right)))


def pairs_per_chunk(left: Side, right: Side) -> int:
    entries = sum(len(side.rows.weights) // max(len(side), 1) for side in (left, right))
    return min(_ENTRIES_PER_CHUNK // (entries + _ENTRIES_PER_PAIR) + 1, REPLY_PART_BYTES // 8)


def _score_chunks(
    scorer: Scorer,
    left: Side,
    right: Side,
    count: int,
    rows_of: Callable[[Ints], tuple[Ints, Ints]],
) -> Iterator[Floats]:
    scorer.check(left)
    scorer.check(right)

    def score_span(span: tuple[int, int]) -> Floats:
        left_rows, right_rows = rows_of(np.arange(*span))
        scorer.check_support(left, left_rows, right, right_rows)
        return score(scorer.formula, left, left_rows, right, right_rows)

    return in_parallel(score_span, spans(count, pairs_per_chunk(left, right)))


def explain(scorer: Scorer, left: Side, right: Side) -> Explanation:
    """Splits one pair's score by feature, largest contribution first and then by feature."""
    if len(left) != 1 or len(right) != 1:
        raise InvalidInput(f"explain takes one item a side, not {len(left)} and {len(right)}")
    scores = compare(scorer, left, right)
    pair, first = new_pair(left.longest + right.longest), np.zeros(1, np.int64)
    factor, count = score_pairs(
        scorer.formula, left.rows, first, right.rows, first, pair, scores, NO_OVERLAPS
    )
    terms = pair.terms[: count + 1]
    if np.isnan(scores[0]):
        contributions = np.full(count + 1, np.nan)
    else:
        with np.errstate(over="ignore"):
            contributions = np.multiply(terms, factor, out=np.zeros(count + 1), where=terms != 0)
    codes = pair.features[:count]
    features = codes.astype(np.int64) if scorer.formula.dense else scorer.space.keys_at(codes)
    order = features.argsort()
    order = order[np.argsort(-np.abs(contributions[order]), kind="stable")]
    return Explanation(
        float(scores[0]),
        features[order],
        contributions[order],
        pair.x[order],
        pair.y[order],
        float(contributions[count]),
    )
