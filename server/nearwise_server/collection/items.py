"""A run of items, as they are held and passed around."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearwise_server.collection.text_file import no_extents
from nearwise_server.core.arrays import Codes, Ints
from nearwise_server.items import metadata
from nearwise_server.items.rows import NO_ROWS, Rows, concatenate_rows


@dataclass(frozen=True, eq=False)
class Items:
    """Rows with their id codes and annotations, which are their metadata and their text.

    Where only annotations are read or changed, `rows` is NO_ROWS.
    """

    ids: Codes
    rows: Rows
    metadata: pl.DataFrame
    texts: Ints | None = None  # Extents in the collection's `TextFile`, if any item has one.

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def nbytes(self) -> int:
        return self.ids.nbytes + self.rows.nbytes + int(self.metadata.estimated_size())

    @property
    def has_rows(self) -> bool:
        return self.rows.height == len(self.ids)

    @property
    def extents(self) -> Ints:
        return no_extents(len(self)) if self.texts is None else self.texts

    @property
    def text_sizes(self) -> Ints:
        sizes: Ints = np.maximum(self.extents[:, 1], 0)
        return sizes

    def without_rows(self) -> Items:
        return Items(self.ids, NO_ROWS, self.metadata, self.texts)

    def take(self, rows: Ints) -> Items:
        return Items(
            self.ids[rows],
            self.rows.take(rows) if self.has_rows else NO_ROWS,
            metadata.take(self.metadata, rows),
            None if self.texts is None else self.texts[rows],
        )

    def between(self, start: int, stop: int) -> Items:
        if stop - start == len(self):
            return self
        return Items(
            self.ids[start:stop],
            self.rows.between(start, stop) if self.has_rows else NO_ROWS,
            self.metadata.slice(start, stop - start),
            None if self.texts is None else self.texts[start:stop],
        )


def concatenate_items(runs: list[Items]) -> Items:
    if len(runs) == 1:
        return runs[0]
    has_text = any(run.texts is not None for run in runs)
    return Items(
        np.concatenate([np.empty(0, np.int32), *(run.ids for run in runs)]),
        concatenate_rows([run.rows for run in runs]),
        metadata.stack([run.metadata for run in runs]),
        np.concatenate([run.extents for run in runs]) if has_text else None,
    )
