"""What search asks of a snapshot whose rows are in other processes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.ranking.hits import Hits
from nearwise_server.search.liked_items import Examples
from nearwise_server.search.plan import Plan
from nearwise_server.search.queries import Queries


class RemoteSnapshot(Snapshot, ABC):
    """It has no `parts`, so a plan for it checks and decides, but meets no segment."""

    @abstractmethod
    def search(
        self, plan: Plan, count: int, read: Callable[[int, int], Queries], only_later: bool
    ) -> Iterator[Hits]:
        """As `search_planned`."""

    @abstractmethod
    def recommender(self, plan: Plan) -> Callable[[Examples], Hits]:
        """Returns what stands for `recommend_like` under this plan."""
