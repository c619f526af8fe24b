"""What goes into the store and comes out of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Thing(NamedTuple):
    """What never changes about a collection or a graph."""

    uid: str
    kind: str
    name: str
    settings: str  # JSON.


@dataclass(frozen=True, slots=True)
class Receipt:
    """The outcome of a write."""

    revision: int
    count: int


@dataclass
class StagedBatch:
    """Encoded chunks that no reader can see yet."""

    id: str
    chunks: int = 0
    size: int = 0
    # The last rows, if small, wait here for the transaction that publishes them.
    unwritten: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    """One revision. It creates if `before` is None, drops if `after` is, and may replace."""

    before: Thing | None
    after: Thing | None
    batch: StagedBatch
    request: bytes | None
    count: int
