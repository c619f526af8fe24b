"""The distances among some items or nodes, a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from nearwise_server.analysis.points import Points, points_of, takes_means
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys
from nearwise_server.core.parallel import check_cancelled, in_parallel, spans
from nearwise_server.graphs.queries import Router
from nearwise_server.measures.blocks import blocks_for
from nearwise_server.measures.compare import compare, matrix
from nearwise_server.measures.definition import reported
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Scorer, Side

_CELLS_A_BLOCK = 1 << 21
# A block of the upper triangle also covers a corner below the diagonal, which this keeps small.
_LEAST_BLOCKS = 16
_SYMMETRIZERS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "min": np.minimum,
    "max": np.maximum,
    "mean": lambda there, back: there / 2 + back / 2,
}


class Distances(ABC):
    def __init__(self, keys: Keys, name: str, is_symmetric: bool, symmetrize: str) -> None:
        self.keys, self.name = keys, name
        self._is_symmetric, self._symmetrize = is_symmetric, symmetrize

    def __len__(self) -> int:
        return len(self.keys)

    @abstractmethod
    def _directed(self, rows: slice, columns: slice) -> Floats: ...

    def _spreads_its_blocks(self) -> bool:
        """Says whether `_directed` uses all the cores by itself."""
        return True

    def takes_means(self, method: str) -> bool:
        return False

    def points(self) -> Points:
        """Returns the members as points, if `takes_means`."""
        raise NotImplementedError

    def check_takes_means(self, method: str) -> None:
        if not self.takes_means(method):
            also = ", or cosine without `shrink`" * (method == "kmeans")
            raise InvalidInput(
                f"{method} takes means, so it needs a Euclidean distance (euclidean or mahalanobis "
                f"without `transform`{also}), not {self.name}; "
                "use single, complete or average linkage"
            )

    def check_symmetric(self) -> None:
        if not (self._is_symmetric or self._symmetrize):
            raise InvalidInput(
                f"{self.name} depends on the direction, and clustering needs one distance a pair; "
                'pass symmetrize="min", "max" or "mean"'
            )

    def across(self, split: int) -> Iterator[Floats]:
        """Yields the distances from the members before `split` to the rest."""
        columns = slice(split, len(self))

        def rectangle(rows: slice) -> Floats:
            return self._defined(self._block(rows, columns), rows, columns)

        return self._by_rows(rectangle, split, _CELLS_A_BLOCK // (len(self) - split))

    def condensed(self) -> Iterator[Floats]:
        """Yields the upper triangle, row after row."""
        count = len(self)

        def triangle(rows: slice) -> Floats:
            columns = slice(rows.start, count)
            block = self._block(rows, columns)
            np.fill_diagonal(block, 0)
            self._defined(block, rows, columns)
            return np.concatenate([row[position + 1 :] for position, row in enumerate(block)])

        height = min(_CELLS_A_BLOCK // count, count // _LEAST_BLOCKS)
        return self._by_rows(triangle, count - 1, height)

    def _by_rows(
        self, task: Callable[[slice], Floats], count: int, height: int
    ) -> Iterator[Floats]:
        blocks = (slice(*span) for span in spans(count, max(height, 1)))
        return map(task, blocks) if self._spreads_its_blocks() else in_parallel(task, blocks)

    def _block(self, rows: slice, columns: slice) -> Floats:
        check_cancelled()
        block = self._directed(rows, columns)
        if self._is_symmetric or not self._symmetrize:
            return block
        return _SYMMETRIZERS[self._symmetrize](block, self._directed(columns, rows).T)

    def _defined(self, block: Floats, rows: slice, columns: slice) -> Floats:
        if np.isnan(block.min()):
            row, column = np.argwhere(np.isnan(block))[0]
            left, right = self.keys[rows][row], self.keys[columns][column]
            raise InvalidInput(
                f"{self.name} is undefined (NaN) between {quote(left)} and {quote(right)}; "
                "leave out the item at fault, such as an empty one"
            )
        return block


class NodeDistances(Distances):
    def __init__(self, router: Router, keys: Keys, symmetrize: str) -> None:
        directed = router.graph.directed
        name = "distance in a directed graph" if directed else "distance in a graph"
        super().__init__(keys, name, not directed, symmetrize)
        self._router, self._nodes = router, router.graph.find(keys, "the nodes")

    def _directed(self, rows: slice, columns: slice) -> Floats:
        return self._router.matrix(self._nodes[rows], self._nodes[columns])


class ItemDistances(Distances):
    """It reads no item until it must, so that a job that is too large is refused at once."""

    def __init__(self, snapshot: Snapshot, measure: Measure, keys: Keys, symmetrize: str) -> None:
        super().__init__(keys, measure.name, measure.symmetric, symmetrize)
        self._snapshot, self._measure = snapshot, measure

    def takes_means(self, method: str) -> bool:
        return takes_means(self._measure, method)

    def points(self) -> Points:
        return points_of(self._scorer, self._side)

    @cached_property
    def _scorer(self) -> Scorer:
        return self._snapshot.scorer(self._measure, self._snapshot.space)

    @cached_property
    def _side(self) -> Side:
        side = self._snapshot.side(self._snapshot.get(self.keys))
        self._scorer.check(side)
        return side

    @cached_property
    def _best(self) -> float:
        return best_score(self._scorer, self._side)

    @cached_property
    def _shortcut(self) -> Callable[[slice, slice], Floats] | None:
        """Scores a block on the calling thread, from a layout that is made once."""
        formula = self._scorer.formula
        if blocks := blocks_for(formula, self._side, self._side):
            return blocks.scores
        if not (formula.dense and self.takes_means("ward")):
            return None
        from scipy.spatial.distance import cdist

        points = self.points()
        return lambda *block: cdist(*(points.matrix[each] for each in block)) / points.scale

    def _spreads_its_blocks(self) -> bool:
        return self._shortcut is None

    def _directed(self, rows: slice, columns: slice) -> Floats:
        if self._shortcut:
            scores = self._shortcut(rows, columns)
        else:
            left, right = (self._side.between(each.start, each.stop) for each in (rows, columns))
            scores = score_matrix(self._scorer, left, right)
        distances = as_distances(self._measure, scores, self._best)
        self._part_empty_items(distances, rows, columns)
        return distances

    def _part_empty_items(self, distances: Floats, rows: slice, columns: slice) -> None:
        """Two empty items, such as texts with no word, are no duplicates, as in a join.

        Under a measure with no far end, such as a norm, they are both at the origin.
        """
        ends = [reported(self._measure.formula, end) for end in self._measure.raw_range]
        farthest, is_empty = abs(ends[1] - ends[0]), self._side.rows.lengths == 0
        if np.isfinite(farthest) and is_empty[rows].any():
            pairs = np.outer(is_empty[rows], is_empty[columns]) & (distances == 0)
            distances[pairs & (self.keys[rows, None] != self.keys[columns])] = farthest


def score_matrix(scorer: Scorer, left: Side, right: Side) -> Floats:
    scores = np.concatenate([np.empty(0), *matrix(scorer, left, right)])
    return scores.reshape(len(left), len(right))


def best_score(scorer: Scorer, side: Side) -> float:
    """Returns the score that counts as distance 0: the near end of the range, if it has one."""
    measure = scorer.measure
    best = np.max if measure.larger_is_nearer else np.min
    end = best([reported(measure.formula, end) for end in measure.raw_range])
    if np.isfinite(end):
        return float(end)
    own = compare(scorer, side, side)
    return float(best(own[np.isfinite(own)])) if np.isfinite(own).any() else 0.0


def as_distances(measure: Measure, scores: Floats, best: float) -> Floats:
    distances = best - scores if measure.larger_is_nearer else scores - best
    return np.maximum(distances, 0, out=distances)
