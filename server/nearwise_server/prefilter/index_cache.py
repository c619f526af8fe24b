"""Indexes that are built on demand, and renewed when the statistics have moved too far."""

from collections.abc import Hashable

from nearwise_server.core.arrays import Ints
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.items.rows import Rows
from nearwise_server.measures import bounds
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.recent_writes import Journal
from nearwise_server.prefilter.dense_distances import CentredEntry, CentredIndex
from nearwise_server.prefilter.index import build_index, resized
from nearwise_server.prefilter.staleness import Kept, Usable, kind_for


class IndexCache:
    """The indexes of some rows of one segment."""

    def __init__(self, rows: Rows, chosen: Ints | None = None) -> None:
        self._rows, self._chosen = rows, chosen
        self._entries: Cache[Kept] = Cache()
        self._centred: Cache[CentredEntry] = Cache()

    @property
    def nbytes(self) -> int:
        return self._entries.nbytes + self._centred.nbytes

    def centred(self, formula: Formula, geometry: Hashable) -> CentredIndex:
        """As `usable`, for a distance between dense rows."""
        return self._centred.get(
            geometry,
            lambda: CentredEntry(formula, self._rows, self._chosen),
            lambda entry: entry.is_fresh(formula),
        ).usable(formula)

    def usable(
        self, formula: Formula, projection: int, batch: int, journal: Journal | None = None
    ) -> Usable:
        """Returns an index whose bounds hold under a formula, for `batch` queries to come."""
        key = _identity(formula, projection)
        return self._entries.get(
            key,
            lambda: self._renewed(self._entries.find(key), formula, projection),
            lambda kept: not (kept.is_spoilt(formula) or kept.needs_sizes(formula, journal, batch)),
        ).usable(formula, journal)

    def _renewed(self, stale: Kept | None, formula: Formula, projection: int) -> Kept:
        kind = kind_for(formula, projection)
        basis = kind.basis_for(formula)
        if stale is None or stale.is_spoilt(formula):
            index = build_index(basis, projection, self._rows, self._chosen)
        else:
            index = resized(stale.index, basis, projection, self._rows)
        return kind(index, projection, basis)


def _identity(formula: Formula, projection: int) -> tuple[object, ...]:
    """Returns the parameters that stored vectors and sizes depend on."""
    if projection in (bounds.UNBOUNDED, bounds.PRESENCE):
        return (projection,)
    if projection in (bounds.VALUES, bounds.ROOTS):
        weighting = formula.binary, formula.sublinear, len(formula.feature_weights) > 0
        scaled = len(formula.table) > f.SCALE
        centred = formula.code == f.PEARSON and formula.dimension
        return projection, weighting, scaled, centred, bounds.divides_by_size(formula)
    smoothing = formula.smoothing and (formula.smoothing, formula.strength, formula.dimension)
    if projection == bounds.GAPS:
        same_as = {f.JS_DISTANCE: f.JS, f.PSI: f.HELLINGER}
        return projection, smoothing, same_as.get(formula.code, formula.code)
    return projection, smoothing, formula.alpha, formula.beta
