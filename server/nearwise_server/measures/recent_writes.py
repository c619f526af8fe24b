"""The entries that recent writes added and removed, which bring statistics up to date."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nearwise_server.core.arrays import Array
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.items.rows import Rows

_ENTRY = np.dtype([("feature", np.int32), ("weight", np.float64)])
_MOST_ENTRIES = 8192


@dataclass(frozen=True, eq=False)
class Journal:
    """Each snapshot has one. A write that would make it too long starts a new epoch."""

    epoch: int = field(default_factory=lambda: secrets.randbits(64))
    entries: bytes = b""
    cache: Cache[Any] = field(default_factory=Cache)  # Shared by the journals of an epoch.

    def extended(self, rows: Rows, step: int) -> Journal:
        """Records sparse rows that are added (step 1) or removed (step -1)."""
        count = len(rows.weights)
        if (
            len(rows.features) < count
            or len(self.entries) // _ENTRY.itemsize + count > _MOST_ENTRIES
        ):
            return Journal()
        entries = np.empty(count, _ENTRY)
        entries["feature"], entries["weight"] = rows.features, rows.weights * step
        return replace(self, entries=self.entries + entries.tobytes())

    @property
    def mark(self) -> Mark:
        return self.epoch, self.entries

    def since(self, mark: Mark) -> Array | None:
        """Returns each later entry's "feature" and signed "weight", or None if they are unknown."""
        epoch, entries = mark
        if epoch != self.epoch or not self.entries.startswith(entries):
            return None
        return np.frombuffer(self.entries, _ENTRY, offset=len(entries))


# A place in a journal.
Mark = tuple[int, bytes]
