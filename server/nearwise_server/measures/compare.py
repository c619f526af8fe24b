"""Scores given items: pair by pair, all against all, or feature by feature."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import Keys, string_keys
from nearwise_server.core.limits import MATRIX_CELLS, REPLY_PART_BYTES, check_limit
from nearwise_server.core.parallel import in_parallel, spans
from nearwise_server.measures.blocks import blocks_for
from nearwise_server.measures.definition import score_pairs
from nearwise_server.measures.pair import new_pair
from nearwise_server.measures.scorer import NO_OVERLAPS, Scorer, Side, score

# A chunk of about this many entries takes a few milliseconds.
_ENTRIES_PER_CHUNK = 1 << 20
_ENTRIES_PER_PAIR = 16  # The fixed cost of a pair, in entries.
# With fewer rows or columns, laying the items out for blocks costs more than it saves.
_LEAST_BLOCK_SIDE = 8
_CELLS_PER_BLOCK = REPLY_PART_BYTES // 16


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
    fits = min(len(left), len(right)) >= _LEAST_BLOCK_SIDE and len(right) <= _CELLS_PER_BLOCK
    if fits and (blocks := blocks_for(scorer.formula, left, right)):
        scorer.check(left)
        scorer.check(right)
        height = _CELLS_PER_BLOCK // len(right)
        bands, columns = starmap(slice, spans(len(left), height)), slice(0, len(right))
        return in_parallel(lambda rows: blocks.scores(rows, columns).ravel(), bands)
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
    if scorer.formula.dense:
        features, lefts, rights = _columns(scorer, left, right)
    else:
        features, lefts, rights = scorer.space.keys_at(pair.features[:count]), pair.x, pair.y
    order = features.argsort()
    order = order[np.argsort(-np.abs(contributions[order]), kind="stable")]
    return Explanation(
        float(scores[0]),
        features[order],
        contributions[order],
        lefts[order],
        rights[order],
        float(contributions[count]),
    )


def _columns(scorer: Scorer, left: Side, right: Side) -> tuple[Keys, Floats, Floats]:
    """Returns the features of two dense rows and their raw values, without the codes of text."""
    values = np.array([left.rows.weights, right.rows.weights])
    if not scorer.attributes:
        return np.arange(values.shape[1]), values[0], values[1]
    for column, attribute in zip(values.T, scorer.attributes, strict=True):
        if attribute.holds == "text":
            column[:] = np.nan
        elif attribute.levels is not None:
            column[:] = [np.nan if np.isnan(at) else attribute.levels[int(at)] for at in column]
    return string_keys([attribute.name for attribute in scorer.attributes]), values[0], values[1]
