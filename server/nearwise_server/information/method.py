"""The choices in computing mutual information, and the smoothing of a table that they imply."""

from dataclasses import dataclass

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput
from nearwise_server.items.rows import NO_FEATURES, PROPORTIONS, Rows
from nearwise_server.measures.smoothing import Smoothing, proportions_refusal


@dataclass(frozen=True)
class Estimation:
    estimator: str = "plugin"  # Or "miller_madow" or "shrinkage".
    normalize: str = "none"  # Or "nmi" or "ami".
    smoothing: Smoothing = Smoothing("none")  # noqa: RUF009 - it is frozen.

    def __post_init__(self) -> None:
        if self.smoothing.strength and self.estimator != "plugin":
            raise InvalidInput(
                f"smoothing and the {self.estimator} estimator correct the same bias; choose one"
            )
        if self.normalize == "ami" and (self.smoothing.strength or self.estimator != "plugin"):
            raise InvalidInput("ami corrects for chance itself; leave out smoothing and estimator")

    @property
    def needs_counts(self) -> bool:
        return self.estimator != "plugin" or self.normalize == "ami"

    @property
    def fills_cells(self) -> bool:
        """Whether cells that were never observed get a share."""
        return self.estimator == "shrinkage" or self.smoothing.strength > 0

    def filled(self, table: Floats, scale: float = 1.0) -> Floats:
        """Returns smoothed or shrunken probabilities. `table` holds the weights times `scale`."""
        total, strength = float(table.sum()), self.smoothing.strength
        if self.estimator == "shrinkage":
            weight = _shrinkage_weight(table, total)
        elif self.smoothing.method == "jelinek_mercer":
            weight = strength
        else:
            self._check_counts(table, scale)
            prior = strength * (table.size if self.smoothing.method == "additive" else 1) * scale
            return table + prior * self._background(table)
        return table / total * (1 - weight) + weight * self._background(table) if total else table

    def _check_counts(self, table: Floats, scale: float) -> None:
        cells = Rows(np.array([0, table.size]), NO_FEATURES, table.ravel())
        swamps = scale == 1 and self.smoothing.swamps_proportions(table.size)
        if swamps and cells.traits()[0] & PROPORTIONS:
            raise proportions_refusal("table")

    def _background(self, table: Floats) -> Floats | float:
        if (given := self.smoothing.background) is None:
            return 1 / max(table.size, 1)
        if given["features"] != list(range(table.size)):
            raise InvalidInput(f"the background must be a vector of the {table.size} cells")
        shares = np.array(given["weights"], np.float64) / max(given["weights"])
        background: Floats = (shares / shares.sum()).reshape(table.shape)
        return background


def _shrinkage_weight(counts: Floats, total: float) -> float:
    """The James-Stein weight of uniform: the shares' variance over their distance from it."""
    if total <= 1:
        return 1.0
    shares = counts / total
    variance = float((shares * ((total - counts) / total)).sum()) / (total - 1)
    distance = float(np.square(shares - 1 / counts.size).sum())
    return variance / distance if variance < distance else 1.0
