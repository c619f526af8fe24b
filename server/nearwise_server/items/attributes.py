"""The columns of records: how each is compared, and the type of the values that it holds."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import check_limit

RECORD_COLUMNS = 1024
LEVELS_PER_COLUMN = 10_000

# Between these, no weight can overflow a definition or vanish from one.
SMALLEST_WEIGHT, LARGEST_WEIGHT = 1e-50, 1e50


@dataclass(frozen=True)
class Attribute:
    """One column. Its fields, as JSON, are part of the stored format."""

    name: str
    kind: str = ""  # Empty until a value decides it.
    weight: float = 1.0
    range: float | None = None
    levels: list[Any] | None = None
    positions: list[float] | None = None
    holds: str = ""  # A key of `records.TYPES`, once there has been a value.

    @property
    def ticks(self) -> float:
        """How many stored units make one of `range`."""
        return 1e6 if self.holds == "timestamp" else 1.0

    @property
    def is_coded(self) -> bool:
        """Whether its values are stored as codes of the vocabulary."""
        return self.holds == "text" and self.levels is None

    def check(self) -> None:
        column = f"column {quote(self.name)}"
        check_weight(f"the weight of {column}", self.weight)
        if self.range is not None and not (self.kind == "numeric" and 0 < self.range <= 1e300):
            raise InvalidInput(f"the `range` of {column} needs it numeric, and from 0 to 1e300")
        if self.levels is not None:
            check_limit(f"the number of levels of {column}", len(self.levels), LEVELS_PER_COLUMN)
            if self.kind != "ordinal" or not self.levels or None in self.levels:
                raise InvalidInput(f"the `levels` of {column} need it ordinal, and must be values")
            if len(set(self.levels)) < len(self.levels):
                raise InvalidInput(f"{column} lists a level twice")
        if self.positions is not None:
            fit = len(self.positions) == len(self.levels or ())
            if not fit or not all(abs(position) <= 1e300 for position in self.positions):
                raise InvalidInput(f"{column} needs one finite position for each of its levels")


Attributes = tuple[Attribute, ...]


def check_weight(what: str, weight: float) -> None:
    if weight != 0 and not SMALLEST_WEIGHT <= weight <= LARGEST_WEIGHT:
        raise InvalidInput(
            f"{what} is {weight:g}; it must be 0, or from {SMALLEST_WEIGHT:g} to {LARGEST_WEIGHT:g}"
        )


def from_json(columns: list[dict[str, Any]]) -> Attributes:
    return tuple(Attribute(**column) for column in columns)


def to_json(attributes: Attributes) -> list[dict[str, Any]]:
    return [asdict(attribute) for attribute in attributes]
