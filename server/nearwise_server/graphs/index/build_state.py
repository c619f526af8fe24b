"""Where a version of a graph keeps its distance index, and how the next version inherits it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum, auto

from nearwise_server.core.errors import LimitExceeded, Overloaded
from nearwise_server.graphs.index.build import DistanceIndex
from nearwise_server.graphs.index.errors import Outdated, OverBudget
from nearwise_server.graphs.index.labels import Labels
from nearwise_server.graphs.index.landmark_index import LandmarkIndex
from nearwise_server.graphs.structure.edges import Edges
from nearwise_server.graphs.structure.network import Network

# A write of more edges does not wait for landmark labels to follow it.
MOST_LANDMARK_EDGES = 2000
OUT_OF_MEMORY = (MemoryError, LimitExceeded, Overloaded)


class IndexState(StrEnum):
    PENDING = auto()
    BUILDING = auto()
    READY = auto()
    OVER_BUDGET = auto()
    DISABLED = auto()


@dataclass
class Builds:
    """What all versions of a graph know of its builds."""

    is_running: bool = False
    last_seconds: float = 0.0


@dataclass
class IndexSlot:
    """The one part of a version that may be filled in later."""

    budget: int
    builds: Builds = field(default_factory=Builds)
    current: DistanceIndex | None = None
    reason: str = ""  # Why there is no index, if one was given up.
    is_over_budget: bool = False
    is_noticed: bool = False  # Whether the indexer has seen this version.

    @property
    def state(self) -> IndexState:
        if not self.budget:
            return IndexState.DISABLED
        # Read first: the indexer fills the slot before it says that it has stopped.
        is_building = self.builds.is_running
        if self.current:
            return IndexState.READY
        if self.is_over_budget:
            return IndexState.OVER_BUDGET
        return IndexState.BUILDING if is_building else IndexState.PENDING

    @property
    def labels(self) -> Labels | None:
        return self.current.labels if self.current else None

    @property
    def memory_bytes(self) -> int:
        return self.current.memory_bytes if self.current else 0

    @property
    def wants_build(self) -> bool:
        if not self.budget or self.is_over_budget:
            return False
        return not self.current or self.current.is_worn

    def after(self, network: Network, edit: Edges) -> IndexSlot:
        """Returns the slot of the next version. An edit stands even if no index can follow it."""
        slot = IndexSlot(self.budget, self.builds)
        try:
            if self.current:
                slot.current = repaired(self.current, network, edit)
        except (Outdated, OverBudget, *OUT_OF_MEMORY) as error:
            slot.reason = reason_for(error)
        return slot


def repaired(index: DistanceIndex, network: Network, edit: Edges) -> DistanceIndex:
    """Updates an index while writes wait, or raises `Outdated` if that would take too long."""
    if isinstance(index, LandmarkIndex) and len(edit.sources) > MOST_LANDMARK_EDGES:
        raise Outdated(f"{len(edit.sources):,} edges changed, over {MOST_LANDMARK_EDGES:,}")
    return index.updated(network, edit)


def reason_for(error: Exception) -> str:
    if isinstance(error, OUT_OF_MEMORY):
        return "the labels would not fit under the server's memory limit"
    text = str(error)
    return f"the labels {text}" if text.startswith("need ") else text
