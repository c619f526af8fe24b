"""Turns a log into a version."""

import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from nearwise_server.catalog.commit_queue import Version
from nearwise_server.catalog.maintenance import replay_cost
from nearwise_server.catalog.state import Chunk, Kind
from nearwise_server.core.array_allocator import never_refused
from nearwise_server.core.errors import Damaged, quote
from nearwise_server.store.replay import History

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Unreadable:
    """The state of a resource whose log is damaged. It can only be dropped or replaced."""

    fault: str
    stored_bytes = memory_bytes = 0

    def checkpoint(self) -> Iterable[Chunk]:
        raise Damaged(self.fault)

    def advanced(self, chunks: Iterable[Chunk]) -> Self:
        return self


@never_refused()
def load(
    kinds: Mapping[str, Kind[Any]], history: History, old: Version[Any] | None = None
) -> Version[Any]:
    """`old` is the version that had the name, which a partial history must follow."""
    resource = history.resource
    try:
        chunks = history.chunks()
        settings = json.loads(resource.settings)
        if old and history.is_partial:
            state = old.state.advanced(chunks)
        else:
            state = kinds[resource.kind].restore(settings, chunks)
    except Damaged as error:
        fault = f"{resource.kind} {quote(resource.name)} is damaged: {error}"
        _log.error("%s", fault)
        return Version(resource, {}, Unreadable(fault), history.revision)
    earlier = old.log_cost if old and old.uid == resource.uid else 0
    cost = earlier + replay_cost(history.size, history.batches)
    return Version(resource, settings, state, history.revision, cost)
