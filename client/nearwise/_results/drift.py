"""The result of `drift`, and the description of a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nearwise._results import plots
from nearwise._results.messages import read_into
from nearwise.v1 import drift_service_pb2 as pb

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

_MOVES_IN_WORDS = _LABELS_IN_WORDS = 3


@dataclass(frozen=True)
class ColumnSummary:
    """One column of one table."""

    name: str
    kind: str
    """One of "number", "timestamp", "date", "text", "flag", "list" and "empty"."""
    row_count: int
    missing_count: int


@dataclass(frozen=True)
class Histogram:
    """The counts of `before` and `after` in the same `bins`, with any missing values last."""

    bins: list[str]
    before: list[int]
    after: list[int]
    lows: list[float]
    """For numbers, where each range starts. Times are in microseconds since 1970."""
    highs: list[float]
    of_lengths: bool
    """Whether the bins are of the lengths of texts or lists, and not of their values."""


@dataclass(frozen=True)
class Move:
    """A label or a range of values, and the share of the rows that it held in each table."""

    bin: str
    before: float
    after: float


@dataclass(frozen=True)
class ColumnDrift:
    """The report on one column."""

    name: str
    verdict: str
    """One of "stable", "negligible", "drifted", "added", "removed" and "retyped"."""
    drifted: bool
    score: float
    """The size of the change: a Jensen-Shannon distance, from 0 to 1."""
    p_value: float
    adjusted_p_value: float
    """The p-value adjusted for the number of columns, which the verdict goes by."""
    before: ColumnSummary | None
    after: ColumnSummary | None
    histogram: Histogram
    moved: list[Move]
    """The bins whose shares changed most."""
    new_labels: list[str]
    """The commonest ten of the `new_label_count` labels that only `after` has."""
    new_label_count: int
    lost_labels: list[str]
    lost_label_count: int

    @property
    def change(self) -> str:
        """What changed, in words."""
        if not (self.before and self.after):
            return f"only in {'before' if self.before else 'after'}"
        if self.verdict == "retyped":
            return f"{self.before.kind} -> {self.after.kind}"
        subject = "length " * self.histogram.of_lengths
        parts = [
            f"{subject}{move.bin}: {_percent(move.before)} -> {_percent(move.after)}"
            for move in self.moved[:_MOVES_IN_WORDS]
        ]
        return "; ".join(filter(None, [*parts, self.news]))

    @property
    def news(self) -> str:
        """The new labels in words, which are of interest even if the column is stable."""
        if not self.new_labels or self.histogram.of_lengths:
            return ""
        more = self.new_label_count - _LABELS_IN_WORDS
        listed = ", ".join(self.new_labels[:_LABELS_IN_WORDS])
        return f"new: {listed}" + f" and {more:,} more" * (more > 0)


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 or not share else f"{100 * share:.1g}%"


@dataclass(frozen=True, repr=False)
class DriftReport:
    """One `ColumnDrift` a column. Iterate over them, or look one up by its name."""

    columns: list[ColumnDrift]
    drifted: list[str]
    """The names of the columns that drifted, or were added, removed or retyped."""
    alpha: float
    min_score: float

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[ColumnDrift]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> ColumnDrift:
        return {column.name: column for column in self.columns}[name]

    def __repr__(self) -> str:
        lines = [f"{len(self.drifted)} of {len(self)} columns drifted"]
        for column in self._worst_first():
            test = f"score {column.score:.2f}, p {column.adjusted_p_value:.1g}"
            figures = test if column.verdict == "drifted" else column.verdict
            lines.append(f"{column.name} ({figures}): {column.change}")
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)

    def _worst_first(self) -> list[ColumnDrift]:
        return sorted((each for each in self if each.drifted), key=lambda each: -each.score)

    def to_polars(self) -> "pl.DataFrame":
        """Returns one row a column: `column`, `score`, `p_value`, `drifted`, `verdict` and more."""
        import polars as pl

        def row(column: ColumnDrift) -> list[Any]:
            sides = column.before, column.after
            return [
                *(column.name, column.score, column.p_value, column.adjusted_p_value),
                *(column.drifted, column.verdict, column.change),
                *(side and side.kind for side in sides),
                *(side and side.missing_count / max(side.row_count, 1) for side in sides),
                *(column.new_labels, column.lost_labels),
            ]

        schema: dict[str, Any] = {
            "column": pl.String,
            **dict.fromkeys(["score", "p_value", "adjusted_p_value"], pl.Float64),
            "drifted": pl.Boolean,
            **dict.fromkeys(["verdict", "change", "kind_before", "kind_after"], pl.String),
            **dict.fromkeys(["missing_before", "missing_after"], pl.Float64),
            **dict.fromkeys(["new_labels", "lost_labels"], pl.List(pl.String)),
        }
        return pl.DataFrame([row(column) for column in self], schema, orient="row")

    def plot(self, path: plots.Destination = None, *, columns: list[str] | None = None) -> "Figure":
        """Draws before and after for the 12 columns that drifted most, or for `columns`."""
        chosen = self._worst_first() if columns is None else [self[name] for name in columns]
        panels = [
            plots.BeforeAndAfter(
                f"{each.name}{' (length)' * each.histogram.of_lengths}",
                f"score {each.score:.2f}" if each.histogram.bins else each.change,
                each.histogram.bins,
                each.histogram.before,
                each.histogram.after,
            )
            for each in chosen[: 12 if columns is None else None]
        ]
        return plots.drift(panels, repr(self).partition("\n")[0], path)


def read_report(reply: pb.CheckDriftResponse) -> DriftReport:
    columns = [_read_column(message) for message in reply.columns]
    drifted = [column.name for column in columns if column.drifted]
    return DriftReport(columns, drifted, reply.alpha, reply.min_score)


def _read_column(message: pb.ColumnDrift) -> ColumnDrift:
    bins = read_into(Histogram, message.histogram)
    totals = max(sum(bins.before), 1), max(sum(bins.after), 1)
    moved = [
        Move(bins.bins[at], bins.before[at] / totals[0], bins.after[at] / totals[1])
        for at in message.moved
    ]
    sides = {
        side: read_into(ColumnSummary, getattr(message, side)) if message.HasField(side) else None
        for side in ("before", "after")
    }
    return read_into(ColumnDrift, message, histogram=bins, moved=moved, **sides)


@dataclass(frozen=True)
class BaselineInfo:
    """A stored baseline."""

    name: str
    columns: list[ColumnSummary]
    stored_bytes: int
    revision: int

    @property
    def row_count(self) -> int:
        return max((column.row_count for column in self.columns), default=0)


def read_baseline(message: pb.BaselineInfo) -> BaselineInfo:
    columns = [read_into(ColumnSummary, column) for column in message.columns]
    return read_into(BaselineInfo, message, columns=columns)
