"""The result of `evaluate`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from nearwise._results import plots
from nearwise._results.details import Details, read_details
from nearwise._results.messages import read_floats, read_into, read_keys
from nearwise._types import Floats, Ints
from nearwise.v1 import analysis_service_pb2 as pb
from nearwise.wire import get_array

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

# The fields are the ids a, b and c, and the distances by position.
_COUNTER_EXAMPLES = {
    "non_negativity": "d({a}, {b}) = {0} < 0",
    "identity": "d({a}, {a}) = {0}, not 0",
    "separation": "d({a}, {b}) = 0, but they differ",
    "symmetry": "d({a}, {b}) = {0}, but d({b}, {a}) = {1}",
    "triangle": "d({a}, {c}) = {0} > d({a}, {b}) + d({b}, {c}) = {1} + {2}",
}
_FIGURES = (
    "stability",
    "precision",
    "variation",
    "contrast",
    "undefined",
    "positive_semidefinite",
    "smallest_eigenvalue",
)


@dataclass(frozen=True)
class Violation:
    """A metric axiom that `count` cases break, and the worst of them. `str` spells it out."""

    axiom: str
    count: int
    ids: list[Any]
    distances: list[float]

    def __str__(self) -> str:
        ids = dict(zip("abc", map(repr, self.ids), strict=False))
        distances = (f"{distance:.6g}" for distance in self.distances)
        return f"{self.axiom}: {_COUNTER_EXAMPLES[self.axiom].format(*distances, **ids)}"


@dataclass(frozen=True)
class CandidateReport:
    """How one measure behaves on the data. A figure that does not apply is None."""

    details: Details
    stability: float | None
    """The share of neighbours that remain when features are dropped."""
    precision: float | None
    """The share of neighbours that have the query's label."""
    variation: float | None
    """The coefficient of variation of distances. Near 0, all pairs look alike."""
    contrast: float | None
    """The median over queries of (farthest - nearest) / nearest."""
    undefined: float | None
    """The share of pairs whose score is NaN or infinite."""
    positive_semidefinite: bool | None
    """Whether the Gram matrix of a symmetric similarity is so on the sample."""
    smallest_eigenvalue: float | None
    violations: dict[str, Violation]
    """The axioms that the distance, or 1 - similarity, breaks on the sample."""
    histogram: tuple[Ints, Floats] = field(repr=False, compare=False)
    """The counts and edges of the scores of pairs, as `numpy.histogram` gives them."""


def _read_report(message: pb.CandidateReport) -> CandidateReport:
    present = {described.name: value for described, value in message.ListFields()}
    violations = (
        read_into(Violation, each, ids=read_keys(each.ids).tolist()) for each in message.violations
    )
    counts = get_array(message.histogram_counts, np.int64)
    figures: dict[str, Any] = {name: present.get(name) for name in _FIGURES}
    return CandidateReport(
        details=read_details(message.computed),
        violations={violation.axiom: violation for violation in violations},
        histogram=(counts, read_floats(message.histogram_edges)),
        **figures,
    )


class Evaluation(Mapping[str, CandidateReport]):
    """A report for each candidate, by its name. `str` gives a summary.

    `overlap[i, j]` is the mean share of their `k` neighbours that candidates `names[i]` and
    `names[j]` have in common, over `query_count` queries.
    """

    def __init__(self, names: list[str], reply: pb.EvaluateResponse) -> None:
        self.names = names
        self.k: int = reply.k
        self.query_count: int = reply.query_count
        self.overlap: Floats = read_floats(reply.overlap).reshape(len(names), len(names))
        self._reports = dict(zip(names, map(_read_report, reply.reports), strict=True))

    def __getitem__(self, name: str) -> CandidateReport:
        return self._reports[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        lines = [f"The top {self.k} of {self.query_count:,} queries"]
        for (name, report), shares in zip(self.items(), self.overlap, strict=True):
            figures = ((figure, getattr(report, figure)) for figure in _FIGURES)
            shown = [f"{figure}: {_shown(value)}" for figure, value in figures if value is not None]
            others = zip(self.names, shares, strict=True)
            shown += [f"overlap with {other}: {s:.3g}" for other, s in others if other != name]
            shown += [f"breaks {violation}" for violation in report.violations.values()]
            lines += [name, *(f"  {line}" for line in shown)]
        return "\n".join(lines)

    def to_polars(self) -> "pl.DataFrame":
        """Returns a row a candidate: its figures, `violations`, and its `overlap` with each."""
        import polars as pl

        reports = list(self.values())
        figures = {name: [getattr(report, name) for report in reports] for name in _FIGURES}
        broken = ["; ".join(map(str, report.violations.values())) for report in reports]
        shares = {f"overlap {name}": self.overlap[:, n] for n, name in enumerate(self.names)}
        return pl.DataFrame({"candidate": self.names, **figures, **shares, "violations": broken})

    def plot(self, path: plots.Destination = None) -> "Figure":
        """Draws the overlap beside the histograms, and saves that if `path` is given."""
        return plots.evaluation(self.names, self.k, self.overlap, self._histograms(), path)

    def plot_overlap(self, path: plots.Destination = None) -> "Figure":
        """Draws the heat map of `overlap` alone."""
        return plots.evaluation(self.names, self.k, self.overlap, None, path)

    def plot_scores(self, path: plots.Destination = None) -> "Figure":
        """Draws each candidate's histogram of scores alone."""
        return plots.evaluation(self.names, self.k, None, self._histograms(), path)

    def _histograms(self) -> list[tuple[Ints, Floats]]:
        return [report.histogram for report in self.values()]


def _shown(value: float | bool) -> str:
    return str(value) if isinstance(value, bool) else f"{value:.3g}"
