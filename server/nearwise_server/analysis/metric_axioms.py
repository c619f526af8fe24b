"""Looks in a sample for counter-examples to the laws of metrics and of kernels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearwise_server.core.arrays import Array, Floats, Ints
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items.rows import Rows

# Rounding is no violation. The first share is of a typical distance, and covers the least
# accurate measure; the second is of the distance or eigenvalue at hand.
_TYPICAL_SLACK, _RELATIVE_SLACK = 1e-7, 1e-10


@dataclass(frozen=True)
class Violation:
    axiom: str
    count: int
    members: list[int]  # Positions in the sample.
    distances: list[float]


def violations(distances: Floats, rows: Rows) -> list[Violation]:
    """Returns the worst case of each broken axiom. An undefined distance breaks none."""
    sizes = np.abs(distances[np.isfinite(distances) & (distances != 0)])
    slack = _TYPICAL_SLACK * float(np.median(sizes)) if len(sizes) else 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        return [*_among_pairs(distances, rows, slack), *_among_triples(distances, slack)]


def _among_pairs(distances: Floats, rows: Rows, slack: float) -> Iterator[Violation]:
    contents, shorter = _content_codes(rows), np.minimum(distances, distances.T)
    at_zero = (contents[:, None] != contents) & (distances == 0)
    excesses: dict[str, Array] = {
        "non_negativity": -distances - slack,
        "identity": np.diag(np.abs(distances.diagonal()) - slack),
        "separation": at_zero & ~np.tril(at_zero.T),  # Each pair once.
        "symmetry": distances - shorter - slack - _RELATIVE_SLACK * np.abs(shorter),
    }
    for axiom, excess in excesses.items():
        if count := np.count_nonzero(excess > 0):
            a, b = divmod(int(np.nanargmax(excess)), len(distances))
            shown = [distances[a, b], distances[b, a]][: 1 + (axiom == "symmetry")]
            yield Violation(axiom, int(count), [a] if axiom == "identity" else [a, b], shown)


def _among_triples(distances: Floats, slack: float) -> Iterator[Violation]:
    direct = distances * (1 - _RELATIVE_SLACK * np.sign(distances)) - slack
    np.fill_diagonal(direct, np.nan)
    count, worst, (a, b, c) = 0, 0.0, (0, 0, 0)
    for via in range(len(distances)):
        check_cancelled()
        excess = direct - distances[:, via, None] - distances[via]
        excess[via] = excess[:, via] = 0
        count += int(np.count_nonzero(excess > 0))
        if (largest := np.fmax.reduce(excess, axis=None)) > worst:
            worst, b = largest, via
            a, c = divmod(int(np.nanargmax(excess)), len(distances))
    if count:
        shown = [distances[a, c], distances[a, b], distances[b, c]]
        yield Violation("triangle", count, [a, b, c], shown)


def _content_codes(rows: Rows) -> Ints:
    """Returns numbers that are equal for equal rows."""
    seen: dict[bytes, int] = {}
    items = (rows.between(row, row + 1) for row in range(rows.height))
    contents = (item.features.tobytes() + (item.weights + 0.0).tobytes() for item in items)
    return np.array([seen.setdefault(content, len(seen)) for content in contents])


def definiteness(gram: Floats) -> tuple[bool, float] | None:
    """Returns whether a matrix is positive semi-definite, and its smallest eigenvalue."""
    undefined, kept = ~np.isfinite(gram), np.ones(len(gram), np.bool_)
    while undefined.any():  # The item with the most undefined scores is left out.
        worst = undefined.sum(axis=1).argmax()
        kept[worst] = undefined[worst] = undefined[:, worst] = False
    if not kept.any():
        return None
    eigenvalues = np.linalg.eigvalsh(gram[np.ix_(kept, kept)])
    return bool(eigenvalues[0] >= -_RELATIVE_SLACK * eigenvalues[-1]), float(eigenvalues[0])
