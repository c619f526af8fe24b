"""What the catalog needs from anything that it keeps: a collection or a graph."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

from nearwise_server.core.arrays import Array

# One piece of a logged write, about CHUNK_BYTES at most unless a single item is larger. Arrays
# are one-dimensional and hold numbers or `str` objects.
Chunk = dict[str, Array | bytes]
CHUNK_BYTES = 8 << 20

# What was fixed at creation, as JSON values.
Settings = dict[str, Any]


class State(Protocol):
    """An immutable snapshot. A write makes a new one."""

    @property
    def stored_bytes(self) -> int:
        """Roughly what `checkpoint` would write. Cheap: it is read after every write."""

    @property
    def memory_bytes(self) -> int:
        """Roughly the memory that it holds, derived data included."""

    def checkpoint(self) -> Iterable[Chunk]:
        """Yields chunks that can stand for the whole log up to this snapshot."""

    def advanced(self, chunks: Iterable[Chunk]) -> Self:
        """Returns the snapshot after the log's next chunks, which another server wrote."""


S = TypeVar("S", bound=State)


@dataclass(frozen=True)
class Kind(Generic[S]):
    """A kind of resource in the catalog. Each kind has its own names."""

    noun: str
    # Replays chunks in log order. With no chunks it gives the empty state.
    restore: Callable[[Settings, Iterable[Chunk]], S]


@dataclass(frozen=True)
class Edit(Generic[S]):
    """A validated write: the next snapshot, and the chunks that lead to it."""

    state: S
    chunks: Iterable[Chunk]
    count: int  # Reported to the caller, and again if the request is repeated.
