"""SciPy's linkage, extended to infinite distances.

Run as a module, it reads the condensed distances from its input and writes the tree.
"""

import math
import sys

import numpy as np

from nearwise_server.core.arrays import Floats

# Squares of distances up to this, and their sums, neither overflow nor vanish.
_LARGEST_EXPONENT = 200


def merge(distances: Floats, count: int, method: str) -> Floats:
    """Returns the linkage matrix, and overwrites the distances."""
    from scipy.cluster.hierarchy import linkage

    largest = distances.max()
    is_split = math.isinf(largest)
    if is_split:
        largest = distances.max(where=distances < math.inf, initial=0)
    exponent = math.frexp(largest)[1]
    shift = exponent if abs(exponent) > _LARGEST_EXPONENT else 0
    if shift:
        np.ldexp(distances, -shift, out=distances)
    ceiling = 2 * math.ldexp(largest, -shift) + 1
    if is_split:
        # So large that an average over any two groups that includes it is above the ceiling.
        np.minimum(distances, ceiling * count**2, out=distances)
    tree: Floats = linkage(distances, method)
    heights = tree[:, 2]
    if is_split:
        heights[heights > ceiling] = math.inf
    with np.errstate(over="ignore"):
        np.ldexp(heights, shift, out=heights)
    return tree


def _main(method: str, count: int) -> None:
    distances = np.empty(count * (count - 1) // 2)
    if sys.stdin.buffer.readinto(distances.data) == distances.nbytes:  # type: ignore[union-attr]
        sys.stdout.buffer.write(merge(distances, count, method).tobytes())


if __name__ == "__main__":
    _main(sys.argv[1], int(sys.argv[2]))
