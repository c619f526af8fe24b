"""The numbers that shape a recommender's scores."""

import math
from dataclasses import dataclass

from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import RECOMMENDER_NEIGHBOURS

# The default number of neighbours is this many times the fourth root of the number of users.
_NEIGHBOURS_FACTOR, _MOST_NEIGHBOURS = 12, 400
_RANGES = {
    "neighbours": (0, RECOMMENDER_NEIGHBOURS),
    "rarity": (0, 1),
    "recency": (0, 2),
    "sharpness": (0.5, 10),
    "damping": (0, 1),
}


@dataclass(frozen=True)
class Parameters:
    """Its fields, as JSON, are part of the stored format. All but the first are exponents."""

    neighbours: int | None = None  # How many users vote. With 0, only popularity is left.
    rarity: float = 0.25  # A shared like counts (the item's likes) ** -rarity,
    recency: float = 0.0  # times (1 + the user's later likes) ** -recency.
    sharpness: float = 3.0  # A neighbour's vote weighs its similarity ** sharpness.
    damping: float = 0.1  # An item's votes are multiplied by (its likes) ** -damping.

    def __post_init__(self) -> None:
        if not isinstance(self.neighbours, int | None):
            raise InvalidInput("`neighbours` must be a whole number")
        for name, (lowest, highest) in _RANGES.items():
            value = getattr(self, name)
            if (name, value) != ("neighbours", None) and not lowest <= value <= highest:
                raise InvalidInput(f"`{name}` is {value:g}; it must be from {lowest} to {highest}")

    def neighbours_among(self, user_count: int) -> int:
        if self.neighbours is not None:
            return self.neighbours
        return min(math.isqrt(math.isqrt(_NEIGHBOURS_FACTOR**4 * user_count)), _MOST_NEIGHBOURS)
