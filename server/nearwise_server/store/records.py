"""What goes into the store and comes out of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nearwise_server.core.errors import Unavailable

Key = tuple[str, str]  # A kind's noun, and a name.


class Conflict(Unavailable):
    """Another server got in the way of the changes to some names, so nothing was committed."""

    def __init__(self, keys: set[Key]) -> None:
        super().__init__(keys)
        self.keys = keys


class Diverged(Unavailable):
    """The database lacks commits that this server has seen, so what the server holds is wrong."""

    def __str__(self) -> str:
        return "the database has lost writes that this server held, so the server is reloading"


class Resource(NamedTuple):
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


@dataclass(slots=True)
class Transition:
    """One revision. It creates if `before` is None, drops if `after` is, and may replace."""

    key: Key
    before: Resource | None
    after: Resource | None
    batch: StagedBatch
    requests: dict[bytes, int]  # The count to report, by the digest of each request id.
    is_claimed: bool = False  # Whether its writer holds a shared store's claim on the name.
    base: int = 0  # The revision that the name must have when the commit starts; 0 if it is free.
