"""The distances among some items or nodes, a block at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from nearwise_server.analysis.points import Points, points_of, takes_means
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys
from nearwise_server.core.parallel import check_cancelled, in_parallel, spans
from nearwise_server.graphs.queries import Router
from nearwise_server.measures.blocks import blocks_for
from nearwise_server.measures.compare import compare, matrix
from nearwise_server.measures.definition import reported
from nearwise_server.measures.measure import Measure, resolve
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.search.components import Components
from nearwise_server.search.duplicates import linked_groups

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

    def _is_parallel(self) -> bool:
        """Says whether `_directed` uses all the cores by itself."""
        return True

    def takes_means(self, method: str) -> bool:
        return False

    def points(self) -> Points:
        """Returns the members as points, if `takes_means`."""
        raise NotImplementedError

    def groups_within(self, distance: float) -> Codes | None:
        """Labels members alike if steps of at most `distance` join them, if it needs no matrix."""
        return None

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
        return map(task, blocks) if self._is_parallel() else in_parallel(task, blocks)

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

    def groups_within(self, distance: float) -> Codes | None:
        if not self._measure.symmetric:
            return None
        is_empty, components = self._side.rows.lengths == 0, Components(len(self))
        filled, empty = np.flatnonzero(~is_empty), np.flatnonzero(is_empty)
        # A search never finds an empty item, or one at the very worst score. If `distance` reaches
        # either, the distances from one member of each kind show it.
        for first in (*filled[:1], *empty[:1]):
            rows, everyone = slice(first, first + 1), slice(0, len(self))
            scores = score_matrix(self._scorer, self._side.between(first, first + 1), self._side)
            row = self._defined(self._from_scores(scores, rows, everyone), rows, everyone)[0]
            near = np.flatnonzero(np.isfinite(row) & (row <= distance))
            near = np.append(near, empty) if is_empty[first] and (near != first).any() else near
            components.link(np.full(len(near), first), near)
        ids, blocks = self._snapshot.ids.find(self.keys[filled]), np.zeros(len(filled), np.int64)
        threshold = _worst_score_within(self._measure, self._best, distance)
        labels = linked_groups(self._snapshot, self._scorer, ids, blocks, threshold)
        _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
        components.link(filled, filled[firsts[places]])
        return components.settled()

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
    def _block_scorer(self) -> Callable[[slice, slice], Floats] | None:
        """Scores a block on the calling thread, from a layout that is made once."""
        formula = self._scorer.formula
        if blocks := blocks_for(formula, self._side, self._side):
            return blocks.scores
        if not (formula.dense and self.takes_means("ward")):
            return None
        # Scaled and weighted distances are plain ones between the items' coordinates.
        points = self.points()
        side = Side(self._side.rows._replace(weights=points.matrix.ravel()), str)
        plain = blocks_for(resolve({"name": "euclidean"}).formula._replace(dense=True), side, side)
        return (lambda *block: plain.scores(*block) / points.scale) if plain else None

    def _is_parallel(self) -> bool:
        return self._block_scorer is None

    def _directed(self, rows: slice, columns: slice) -> Floats:
        if self._block_scorer:
            scores = self._block_scorer(rows, columns)
        else:
            left, right = (self._side.between(each.start, each.stop) for each in (rows, columns))
            scores = score_matrix(self._scorer, left, right)
        return self._from_scores(scores, rows, columns)

    def _from_scores(self, scores: Floats, rows: slice, columns: slice) -> Floats:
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


def _worst_score_within(measure: Measure, best: float, distance: float) -> float:
    """Bisects for the last score whose distance, once rounded, is still within the given one."""
    direction = -1 if measure.larger_is_nearer else 1
    inside, outside = best, best + direction * (2 * distance + 4 * math.ulp(best))
    while math.isfinite(outside) and (middle := inside / 2 + outside / 2) not in (inside, outside):
        is_within = direction * (middle - best) <= distance
        inside, outside = (middle, outside) if is_within else (inside, middle)
    return inside if math.isfinite(outside) else best + direction * distance
