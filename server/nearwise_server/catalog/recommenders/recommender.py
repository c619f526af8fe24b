"""A recommender in the catalog: its settings, and its events and items at one revision."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from nearwise_server.catalog.recommenders.log import (
    EVENT_BYTES,
    ITEM_BYTES,
    advance,
    checkpoint_chunks,
)
from nearwise_server.catalog.state import Chunk, Kind, Settings
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.parameters import Parameters

# Users and items that nothing names any more are forgotten once they outnumber the rest by this.
_SPARE_KEYS = 1024


@dataclass(frozen=True, eq=False)
class Recommender:
    min_rating: float | None  # An event with a lower rating is a dislike.
    data: Interactions = field(default_factory=Interactions)
    parameters: Parameters = field(default_factory=Parameters)
    time_type: str = ""  # "timestamp" or "number", once an event has had a time.

    @property
    def stored_bytes(self) -> int:
        data, listed = self.data, self.data.listings.snapshot
        events = (data.like_count + data.dislike_count) * EVENT_BYTES
        return events + len(listed) * ITEM_BYTES + self._other_bytes

    @property
    def memory_bytes(self) -> int:
        data = self.data
        parts = data.tastes.parts + data.listings.snapshot.parts
        rows = sum(int(part.segment.data_bytes * (1 - part.dead_share)) for part in parts)
        rows += data.likes.memory_bytes + data.dislikes.memory_bytes
        return rows + data.users.memory_bytes + data.items.memory_bytes

    @property
    def _other_bytes(self) -> int:
        data = self.data
        return data.listings.snapshot.metadata_bytes + data.users.key_bytes + data.items.key_bytes

    def checkpoint(self) -> Iterator[Chunk]:
        yield self.settings_chunk()
        yield from checkpoint_chunks(self.data)

    def settings_chunk(self) -> Chunk:
        parameters = json.dumps(asdict(self.parameters)).encode()
        return {"parameters": parameters, "time_type": self.time_type.encode()}

    def advanced(self, chunks: Iterable[Chunk]) -> Recommender:
        settings: list[dict[str, Any]] = []

        def noting_settings(chunk: Chunk) -> Chunk:
            settings.extend([chunk] * ("parameters" in chunk))
            return chunk

        state = self.holding(advance(self.data, map(noting_settings, chunks)))
        for chunk in settings:
            parameters = Parameters(**json.loads(chunk["parameters"]))
            state = replace(state, parameters=parameters, time_type=chunk["time_type"].decode())
            if state.time_type not in ("", "timestamp", "number"):
                raise ValueError("its type of time is unknown")
        return state

    def holding(self, data: Interactions) -> Recommender:
        """Returns the state after a write, numbered afresh if most of its keys are unused."""
        used = data.user_count + len(data.listings.snapshot) + data.dislike_count
        used += int(np.count_nonzero(data.popularity))
        if len(data.users) + len(data.items) > 2 * used + _SPARE_KEYS:
            data = advance(Interactions(), checkpoint_chunks(data))
        return replace(self, data=data)


def _restore(settings: Settings, log: Iterable[Chunk]) -> Recommender:
    min_rating = settings["min_rating"]
    return Recommender(None if min_rating is None else float(min_rating)).advanced(log)


RECOMMENDER = Kind("recommender", _restore)
