"""One run of k-means: greedy k-means++ seeding, then Lloyd's iterations.

A run is a generator that yields after each block of rows, so that it can share a core and be
cancelled. scikit-learn's cannot be interrupted.
"""

import math
from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from nearwise_server.analysis.points import Matrix
from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.parallel import spans

_Result = TypeVar("_Result")
Steps = Generator[None, None, _Result]

_MOST_ITERATIONS = 300
# A block's distances fit the core's cache, and its products take a fraction of a second.
_CELLS_A_BLOCK, _PRODUCTS_A_BLOCK = 1 << 17, 1 << 28


class Solution(NamedTuple):
    labels: Ints
    centres: Floats
    inertia: float


class Lloyd:
    """Distances come from dot products, so dense rows should be centred on their mean."""

    def __init__(self, matrix: Matrix, k: int) -> None:
        self._matrix, self._k, self._count = matrix, k, matrix.shape[0]
        self._is_dense = isinstance(matrix, np.ndarray)
        self._squares = _row_squares(matrix) if self._is_dense else matrix.power(2).sum(axis=1)
        self._trials = 2 + int(math.log(k))
        self._blocks, self._seeding_blocks = self._cut(k), self._cut(self._trials)

    def run(self, seed: int, tolerance: float) -> Steps[Solution]:
        centres = yield from self._seeded(np.random.RandomState(seed))
        return (yield from self.refine(centres, tolerance))

    def refine(self, centres: Floats, tolerance: float) -> Steps[Solution]:
        """Iterates until no row moves, or the centres' squared shifts total `tolerance` at most."""
        labels, sums = np.full(self._count, -1), np.zeros(centres.shape)
        for _ in range(_MOST_ITERATIONS):
            before, labels = labels, (yield from self._nearest(centres))
            if not len(moved := (labels != before).nonzero()[0]):
                break
            sums += self._transfers(moved, before[moved], labels[moved])
            sizes, previous = np.bincount(labels, minlength=self._k), centres
            centres = sums / np.maximum(sizes, 1)[:, None]
            if len(empty := (sizes == 0).nonzero()[0]):
                squares = yield from self._own_squares(centres, labels)
                centres[empty], sums[empty] = self._rows(squares.argsort()[-len(empty) :]), 0
            elif _row_squares(centres - previous).sum() <= tolerance:
                break
        squares = yield from self._own_squares(centres, labels)
        return Solution(labels, centres, float(squares.sum()))

    def _seeded(self, random: np.random.RandomState) -> Steps[Floats]:
        """Each centre is the best of a few rows, drawn by their squared distance from the rest."""
        chosen: list[int] = []
        closest, odds = np.full(self._count, np.inf), np.arange(1.0, self._count + 1)
        while len(chosen) < self._k:
            draws = random.uniform(size=self._trials if chosen else 1) * odds[-1]
            candidates = np.minimum(odds.searchsorted(draws), self._count - 1)
            doubled, squares = -2 * self._rows(candidates), np.empty((len(draws), self._count))
            for rows, block in self._seeding_blocks:
                own = doubled @ block.T
                own += self._squares[candidates, None]
                own += self._squares[rows]
                np.minimum(np.maximum(own, 0, out=own), closest[rows], out=squares[:, rows])
                yield
            best = squares.sum(axis=1).argmin()
            chosen.append(candidates[best])
            closest, odds = squares[best], squares[best].cumsum()
        return self._rows(np.array(chosen))

    def _nearest(self, centres: Floats) -> Steps[Ints]:
        labels, squares = np.empty(self._count, np.int64), _row_squares(centres)
        doubled = np.multiply(centres.T, -2, order="C")
        for rows, block in self._blocks:
            scores = block @ doubled
            scores += squares
            scores.argmin(axis=1, out=labels[rows])
            yield
        return labels

    def _transfers(self, rows: Ints, sources: Ints, targets: Ints) -> Floats:
        """Returns the change in each cluster's sum as rows move. A source of -1 is no cluster."""
        from scipy.sparse import csr_array

        left = sources >= 0
        signs = np.concatenate((np.ones(len(rows)), -np.ones(np.count_nonzero(left))))
        cells = np.concatenate((targets, sources[left])), np.concatenate((rows, rows[left]))
        places = tuple(each.astype(np.int32) for each in cells)
        change = csr_array((signs, places), (self._k, self._count)) @ self._matrix
        return change if self._is_dense else change.toarray()  # type: ignore[no-any-return]

    def _own_squares(self, centres: Floats, labels: Ints) -> Steps[Floats]:
        """Returns each row's squared distance from its own centre."""
        squares, centre_squares = np.empty(self._count), _row_squares(centres)
        for rows, block in self._blocks:
            own = labels[rows]
            if self._is_dense:
                squares[rows] = _row_squares(block - centres[own])
            else:
                owners = np.arange(len(own)).repeat(np.diff(block.indptr))
                met = centres[own[owners], block.indices]
                gaps = np.bincount(owners, block.data * (block.data - 2 * met), len(own))
                squares[rows] = np.maximum(gaps + centre_squares[own], 0)
            yield
        return squares

    def _rows(self, rows: Ints) -> Floats:
        taken = self._matrix[rows]
        return taken if self._is_dense else taken.toarray()  # type: ignore[no-any-return]

    def _cut(self, columns: int) -> list[tuple[slice, Matrix]]:
        products = columns * (self._matrix.size // self._count + 1)
        height = max(min(_CELLS_A_BLOCK // columns, _PRODUCTS_A_BLOCK // products), 1)
        blocks = (slice(*span) for span in spans(self._count, height))
        return [(rows, self._matrix[rows]) for rows in blocks]


def _row_squares(matrix: Floats) -> Floats:
    return np.einsum("ij,ij->i", matrix, matrix)  # type: ignore[no-any-return]
