"""Ranges, means and deviations of dense columns.

They are merged from blocks of rows, so a write costs only the blocks that it touches, and no sum
can drift. Each column is scaled by a power of two to about 1 and measured from its least value:
nothing overflows, and data far from the origin keeps its digits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bools, Floats
from nearwise_server.core.lazy import lazy
from nearwise_server.core.parallel import check_cancelled, spans
from nearwise_server.items.rows import Rows

_BLOCK_ROWS = 4096


def scales_for(magnitudes: Floats) -> Floats:
    """Returns the powers of two that bring magnitudes near 1."""
    scales: Floats = np.ldexp(1.0, -np.frexp(np.fmax(magnitudes, 2.0**-1000))[1])
    return scales


class Centre(NamedTuple):
    """Measures a value as x * scale - origin - offset."""

    scale: Floats
    origin: Floats
    offset: Floats = np.zeros(1)


class Block:
    """The live ones among some consecutive rows. Only `ends` and `distinct` allow for NaN.

    Its sums are about a `centre`: the scale, the origin and the offset of all the blocks.
    """

    def __init__(self, rows: Floats, live: Bools) -> None:
        self._rows, self.live, self.count = rows, live.copy(), int(np.count_nonzero(live))
        self._distinct: dict[int, Floats] = {}
        self._low, self._high = _ends(rows[live])
        self._scale = scales_for(np.maximum(-self._low, self._high))

    def ends(self) -> Floats:
        return np.array((self._low, self._high))

    def distinct(self, column: int) -> Floats:
        if column not in self._distinct:
            values = self._rows[self.live, column]
            self._distinct[column] = np.unique(values[~np.isnan(values)])
        return self._distinct[column]

    def sums(self, centre: Centre) -> Floats:
        return self.count * self._mean_from(centre)

    def squares(self, centre: Centre) -> Floats:
        own = self._mean_and_variance[1] * (centre.scale / self._scale) ** 2
        return self.count * (own + self._mean_from(centre) ** 2)

    def products(self, centre: Centre) -> Floats:
        ratio, apart = centre.scale / self._scale, self._mean_from(centre)
        return self._scatter * np.outer(ratio, ratio) + self.count * np.outer(apart, apart)

    def magnitudes(self, centre: Centre) -> Floats:
        """Unlike the other sums, this takes a pass over the rows each time."""
        shifted = self._shifted(centre)
        sums: Floats = np.abs(shifted, out=shifted).sum(axis=1)
        return sums

    def _mean_from(self, centre: Centre) -> Floats:
        own = self._mean_and_variance[0] * (centre.scale / self._scale)
        return (self._low * centre.scale - centre.origin) + own - centre.offset

    def _shifted(self, centre: Centre) -> Floats:
        """Returns a row for each column, along which numpy sums pairwise."""
        check_cancelled()
        shifted = np.multiply(self._rows[self.live].T, centre.scale[:, None], order="C")
        shifted -= centre.origin[:, None]
        shifted -= centre.offset[:, None]
        return shifted

    @lazy
    def _mean_and_variance(self) -> tuple[Floats, Floats]:
        shifted = self._shifted(Centre(self._scale, self._low * self._scale))
        return shifted.mean(axis=1), shifted.var(axis=1)

    @lazy
    def _scatter(self) -> Floats:
        mean, _ = self._mean_and_variance
        centred = self._shifted(Centre(self._scale, self._low * self._scale, mean))
        return centred @ centred.T


def _ends(rows: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(rows, initial=np.nan), np.fmax.reduce(rows, initial=np.nan)


class Blocks:
    """A segment's blocks, each kept until one of its rows is deleted."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._kept: dict[int, Block] = {}

    def of(self, live: Bools) -> list[Block]:
        matrix, blocks = self._rows.weights.reshape(len(live), -1), []
        for start, stop in spans(len(live), _BLOCK_ROWS):
            block = self._kept.get(start)
            if block is None or not np.array_equal(block.live, live[start:stop]):
                block = self._kept[start] = Block(matrix[start:stop], live[start:stop])
            blocks += [block] * bool(block.count)
        return blocks


class Moments:
    """The columns of all live rows, each times its `scale`. With no value, a column is all 0.

    `ask(method, *arguments)` calls a method of every block, in whichever process it is.
    """

    def __init__(self, ask: Callable[..., list[Floats]], count: int, width: int) -> None:
        self._ask, self.count = ask, count
        low, high = np.nan_to_num(_ends(np.vstack([np.empty((0, width)), *ask(Block.ends)])))
        self.largest: Floats = np.maximum(-low, high)  # Each column's largest magnitude, unscaled.
        self.scale = scales_for(self.largest)
        self.origin: Floats = low * self.scale
        self.span: Floats = high * self.scale - self.origin
        self._distinct: dict[int, Floats] = {}

    @lazy
    def offset(self) -> Floats:
        """The mean, from the origin."""
        return self._mean(Block.sums, Centre(self.scale, self.origin))

    @lazy
    def deviation(self) -> Floats:
        return np.sqrt(self._mean(Block.squares, self._centre))

    @lazy
    def absolute_deviation(self) -> Floats:
        return self._mean(Block.magnitudes, self._centre)

    @lazy
    def covariance(self) -> Floats:
        """The sample covariance, of two rows or more."""
        return self._mean(Block.products, self._centre) * (self.count / (self.count - 1))

    def distinct(self, column: int) -> Floats:
        """Returns a column's values in order, as they are stored."""
        if column not in self._distinct:
            parts = self._ask(Block.distinct, column)
            self._distinct[column] = np.unique(np.concatenate([np.empty(0), *parts]))
        return self._distinct[column]

    @property
    def _centre(self) -> Centre:
        return Centre(self.scale, self.origin, self.offset)

    def _mean(self, method: Callable[[Block, Centre], Floats], centre: Centre) -> Floats:
        return sum(self._ask(method, centre), np.zeros(len(self.scale))) / max(self.count, 1)
