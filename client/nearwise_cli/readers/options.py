"""What a caller can say about a file. Each field is the `nearwise load` option of that name."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import nearwise as nw

REPEATS = "sum", "mean", "max", "last"
_FILE_TYPES = (
    "csv excel parquet arrow jsonl lines texts baskets svmlight mtx npz fps "
    "dimacs edgelist adjlist pajek graphml gexf gml"
)
_CHOICES = {
    "file_type": _FILE_TYPES.split(),
    "kind": ("sparse", "dense", "records"),
    "decimal": (".", ","),
    "repeats": REPEATS,
    "dates": ("dmy", "mdy", "ymd"),
}
_COLUMN_TYPES = "text", "numeric", "nominal", "ordinal", "binary", "asymmetric"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Anything left out is worked out from the file, and reported with the result."""

    file_type: str | None = None
    encoding: str | None = None
    part: str | None = None  # A workbook's sheet, an archive's file, or a list in JSON.
    graph: bool = False
    directed: bool | None = None
    default_weight: float | None = None

    # The parts that columns play. Names match in any letter case.
    id: str | None = None
    text: str | Sequence[str] | None = None
    field: Mapping[str, float] = dataclasses.field(default_factory=dict)  # Texts, with weights.
    feature: str | None = None
    weight: str | None = None
    vector: str | None = None
    source: str | None = None
    target: str | None = None
    label: Sequence[str] = ()
    kind: str | None = None
    metadata: str | Path | None = None

    # How cells are read.
    split: Mapping[str, str] = dataclasses.field(default_factory=dict)
    type: Mapping[str, str] = dataclasses.field(default_factory=dict)
    missing: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    repeats: str | None = None

    # How delimited text is laid out.
    separator: str | None = None
    quotes: bool | None = None
    skip: int | None = None
    header: bool | None = None
    columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        chosen = [(name, getattr(self, name), choices) for name, choices in _CHOICES.items()]
        types = (re.sub("^ordinal:.+", "ordinal", value) for value in self.type.values())
        chosen += [("type", value, _COLUMN_TYPES) for value in types]
        for name, value, choices in chosen:
            if value is not None and value not in choices:
                allowed = ", ".join(map(repr, choices))
                raise nw.InvalidInput(f"{flag(name)} takes one of {allowed}, not {value!r}")
        if sum(map(bool, (self.text, self.field, self.feature, self.vector))) > 1:
            raise nw.InvalidInput("pass only one of --text, --field, --feature and --vector")
        if self.skip is not None and self.skip < 0:
            raise nw.InvalidInput("--skip cannot be negative")

    @property
    def texts(self) -> list[str]:
        """The columns of text to search by."""
        return [self.text] if isinstance(self.text, str) else list(self.text or self.field)

    def given(self) -> set[str]:
        """Returns the names of the fields that are not at their defaults."""
        given = {name for name, value in vars(self).items() if value not in (None, (), [], {})}
        return given if self.graph else given - {"graph"}

    def named_columns(self) -> list[str]:
        """Returns the columns that the file itself must have."""
        parts = (
            self.id,
            *self.texts,
            self.feature,
            self.weight,
            self.vector,
            self.source,
            self.target,
        )
        return [name for name in (*parts, *self.label) if name and name != "none"]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
