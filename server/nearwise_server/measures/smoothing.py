"""A choice of smoothing, checked."""

from dataclasses import dataclass
from typing import Any

from nearwise_server.core.errors import InvalidInput
from nearwise_server.measures import formula as f

_CODES = {
    "none": f.NO_SMOOTHING,
    "additive": f.ADDITIVE,
    "dirichlet": f.DIRICHLET,
    "jelinek_mercer": f.JELINEK_MERCER,
}
_WEAKEST, _STRONGEST = 1e-50, 1e50
_MOST_MOVED = 0.01


@dataclass(frozen=True)
class Smoothing:
    method: str
    strength: float = 0.0
    # The caller's background: `features` and their `weights`, as lists.
    background: dict[str, list[Any]] | None = None

    def __post_init__(self) -> None:
        strongest = 1 if self.method == "jelinek_mercer" else _STRONGEST
        if self.strength != 0 and not _WEAKEST <= self.strength <= strongest:
            raise InvalidInput(
                f"the strength of {self.method} smoothing is {self.strength:g}; "
                f"it must be 0, or from {_WEAKEST:g} to {strongest:g}"
            )
        if self.background is None:
            return
        if self.method in ("none", "additive"):
            raise InvalidInput("a background needs Dirichlet or Jelinek-Mercer smoothing")
        weights = self.background["weights"]
        if not any(weights) or min(weights) < 0:
            raise InvalidInput("the background needs a positive weight, and no negative one")

    @property
    def code(self) -> int:
        return _CODES[self.method] if self.strength else f.NO_SMOOTHING

    def swamps_proportions(self, support: Any) -> Any:
        """Says whether it would move over 1% of a total of 1, for one support size or many."""
        added = {f.ADDITIVE: support, f.DIRICHLET: 1}.get(self.code, 0) * self.strength
        return added / (1 + added) > _MOST_MOVED


def proportions_refusal(item: str) -> InvalidInput:
    return InvalidInput(
        f"{item} holds proportions, and this smoothing adds counts that would move over 1% of "
        "its mass; pass the raw counts, a far smaller strength, or Jelinek-Mercer smoothing"
    )
