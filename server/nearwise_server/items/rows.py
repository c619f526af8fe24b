"""Items as kernels read them: coded features in ascending order, with their weights."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bytes, Codes, Floats, Ints, offsets_of
from nearwise_server.jit.decorators import helper, inline, kernel

# Names a row in a refusal, such as "item 3" or "id 'd1'".
Describe = Callable[[int], str]

NO_FEATURES: Codes = np.empty(0, np.int32)

# What a row's weights are like, as bits. Measures use them to refuse rows and to pick shortcuts.
NEGATIVE = 1
NOT_BINARY = 2
SMALL = 4  # Between 0 and 1 / e, where 1 + ln(tf) is negative.
PROPORTIONS = 8  # Fractions that total about 1.
ABOVE_ONE = 16
TRAITS = (NEGATIVE, NOT_BINARY, SMALL, PROPORTIONS, ABOVE_ONE)


class Rows(NamedTuple):
    """Compressed rows. Dense rows have no features: an entry's feature is its position."""

    offsets: Ints
    features: Codes
    weights: Floats

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def longest(self) -> int:
        return len(self.weights) if self.height < 2 else int(self.lengths.max())

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.features.nbytes + self.weights.nbytes

    def between(self, start: int, stop: int) -> "Rows":
        """Returns consecutive rows without copying their entries."""
        first, last = self.offsets[start], self.offsets[stop]
        offsets = self.offsets[start : stop + 1] - first
        return Rows(offsets, self.features[first:last], self.weights[first:last])

    def take(self, rows: Array) -> "Rows":
        starts = self.offsets[rows]
        offsets = offsets_of(self.offsets[rows + 1] - starts)
        count = offsets[-1]
        features = np.empty(count, np.int32) if len(self.features) else NO_FEATURES
        taken = Rows(offsets, features, np.empty(count))
        _copy_rows(self, starts, taken)
        return taken

    def traits(self) -> Bytes:
        return self.survey()[0]

    def survey(self) -> tuple[Bytes, int, int]:
        """Returns each row's traits, those that any row has, and the greatest length."""
        traits = np.empty(self.height, np.uint8)
        return traits, *_survey(self.offsets, self.weights, traits)


NO_ROWS = Rows(np.zeros(1, np.int64), NO_FEATURES, np.empty(0))


def concatenate_rows(parts: list[Rows]) -> Rows:
    if len(parts) < 2:
        return parts[0] if parts else NO_ROWS
    return Rows(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.features for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )


@inline
def _copy(source: Array, target: Array) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def _copy_rows(source: Rows, starts: Ints, target: Rows) -> None:
    for row in range(len(starts)):
        first, last = target.offsets[row], target.offsets[row + 1]
        _copy(source.weights[starts[row] :], target.weights[first:last])
        _copy(source.features[starts[row] :], target.features[first:last])


@helper
def _traits_of(weights: Floats) -> int:
    traits, total, fractional = 0, 0.0, False
    for weight in weights:
        traits |= NEGATIVE * (weight < 0) | NOT_BINARY * ((weight != 0) & (weight != 1))
        traits |= SMALL * ((weight > 0) & (weight < 1 / math.e)) | ABOVE_ONE * (weight > 1)
        fractional |= weight != np.floor(weight)
        total += weight
    return traits | PROPORTIONS * (fractional and abs(total - 1) <= 0.02)


@kernel
def _survey(offsets: Ints, weights: Floats, traits: Bytes) -> tuple[int, int]:
    any_traits = longest = 0
    for row in range(len(traits)):
        traits[row] = _traits_of(weights[offsets[row] : offsets[row + 1]])
        any_traits, longest = (
            any_traits | traits[row],
            max(longest, offsets[row + 1] - offsets[row]),
        )
    return any_traits, longest
