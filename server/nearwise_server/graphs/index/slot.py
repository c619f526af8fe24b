"""Where a version of a graph keeps its distance index."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto

from nearwise_server.graphs.index.labels import Labels
from nearwise_server.graphs.structure.edges import Edges
from nearwise_server.graphs.structure.network import Network


class IndexState(StrEnum):
    PENDING = auto()
    BUILDING = auto()
    READY = auto()
    OVER_BUDGET = auto()
    DISABLED = auto()


@dataclass
class IndexSlot:
    """The one part of a version that is filled in later."""

    budget: int
    state: IndexState = IndexState.PENDING
    labels: Labels | None = None
    build_seconds: float = 0.0
    requested: bool = False

    def __post_init__(self) -> None:
        if not self.budget:
            self.state = IndexState.DISABLED

    @property
    def memory_bytes(self) -> int:
        return self.labels.memory_bytes if self.labels else 0

    def fill(self, labels: Labels, build_seconds: float) -> None:
        self.labels, self.build_seconds, self.state = labels, build_seconds, IndexState.READY

    def after(self, network: Network, edit: Edges) -> IndexSlot:
        return IndexSlot(self.budget)
