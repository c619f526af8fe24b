"""Running counts over a collection's live items."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from nearwise_server.collection.items import Items
from nearwise_server.core.arrays import Codes
from nearwise_server.items.rows import TRAITS
from nearwise_server.measures.recent_writes import Journal


@dataclass(frozen=True, eq=False)
class Counts:
    """Counts over the live items, which each write moves by its own items alone."""

    items: int = 0
    entries: int = 0
    frequencies: Codes = field(default_factory=lambda: np.zeros(0, np.int32))
    traits: Counter[int] = field(default_factory=Counter)
    fields: Counter[str] = field(default_factory=Counter)
    text_bytes: int = 0
    journal: Journal = field(default_factory=Journal)

    def moved(self, items: Items, step: int, feature_count: int) -> Counts:
        """Returns the counts once items are added (step 1) or removed (step -1)."""
        rows, frequencies = items.rows, np.zeros(feature_count, np.int32)
        frequencies[: len(self.frequencies)] = self.frequencies
        if len(rows.features):
            np.add.at(frequencies, rows.features, np.int32(step))
        elif len(rows.weights):
            frequencies += step * np.count_nonzero(rows.weights.reshape(len(items), -1), axis=0)
        traits = rows.traits()
        with_trait = {trait: step * int(np.count_nonzero(traits & trait)) for trait in TRAITS}
        return Counts(
            self.items + step * len(items),
            self.entries + step * len(rows.weights),
            frequencies,
            self.traits + Counter(with_trait),
            *self._annotations_moved(items, step),
            self.journal.extended(rows, step),
        )

    def reannotated(self, items: Items, step: int) -> Counts:
        """As `moved`, for the items' annotations alone."""
        fields, text_bytes = self._annotations_moved(items, step)
        return replace(self, fields=fields, text_bytes=text_bytes)

    def _annotations_moved(self, items: Items, step: int) -> tuple[Counter[str], int]:
        with_field = {column.name: step * column.count() for column in items.metadata}
        text_bytes = 0 if items.texts is None else int(items.text_sizes.sum())
        return self.fields + Counter(with_field), self.text_bytes + step * text_bytes
