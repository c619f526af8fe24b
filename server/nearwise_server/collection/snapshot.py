"""A collection's items at one revision. A query holds one of these and takes no lock.

Only the search of segments reads `parts`. All else reaches rows through the methods, which a
snapshot whose rows are in other processes overrides.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from nearwise_server.collection.counts import Counts
from nearwise_server.collection.items import Items, concatenate_items
from nearwise_server.collection.segments import LiveSegment, parts_of, tidied
from nearwise_server.collection.text_file import TextFile
from nearwise_server.core.arrays import Codes, Ints
from nearwise_server.core.errors import NotFound, quote
from nearwise_server.core.keys import NO_KEYS, KeyIndex, Keys
from nearwise_server.core.lazy import lazy
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items import metadata
from nearwise_server.items.attributes import Attributes
from nearwise_server.items.batch import Names
from nearwise_server.items.coding import FeatureSpace
from nearwise_server.items.filters import Where
from nearwise_server.items.layout import ItemLayout
from nearwise_server.items.rows import NO_FEATURES, NO_ROWS, TRAITS, Describe, Rows
from nearwise_server.measures.fitting import fit
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.recent_writes import Journal
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.measures.statistics import LocalShares, Shares, Statistics


@dataclass(frozen=True, eq=False)
class Snapshot:
    dense: bool
    width: int = 0  # The length of dense rows, once a write has fixed it.
    ids: KeyIndex = field(default_factory=lambda: KeyIndex("id"))
    vocabulary: KeyIndex = field(default_factory=lambda: KeyIndex("feature"))
    parts: tuple[LiveSegment, ...] = ()
    tally: Counts = field(default_factory=Counts)
    schema: metadata.Schema = field(default_factory=dict)
    # The columns of records, which are dense rows whose text is coded in the vocabulary.
    attributes: Attributes | None = None
    names: Names = ()  # Of the positions of vectors, from the first write that gave them.
    texts: TextFile = field(default_factory=TextFile)

    def __len__(self) -> int:
        return self.tally.items

    @property
    def feature_count(self) -> int:
        return self.width or len(self.vocabulary)

    @property
    def layout(self) -> ItemLayout:
        return ItemLayout(self.dense, self.width, self.attributes)

    @property
    def shares(self) -> Shares:
        return LocalShares(self.parts)

    @property
    def metadata_bytes(self) -> int:
        return sum(part.segment.metadata_bytes for part in self.parts)

    @lazy
    def statistics(self) -> Statistics:
        tally = self.tally
        return Statistics(len(self), tally.frequencies, self.width, self.shares, tally.journal)

    @lazy
    def traits(self) -> int:
        """The traits that some live row has."""
        return sum(self.tally.traits)

    @lazy
    def longest(self) -> int:
        return max((part.segment.longest for part in self.parts), default=0)

    @lazy
    def space(self) -> FeatureSpace:
        return FeatureSpace(self.vocabulary, NO_KEYS)

    def scorer(self, measure: Measure, space: FeatureSpace, width: int = 0) -> Scorer:
        return fit(
            measure, self.statistics, space, self.dense, self.width or width, self.attributes
        )

    def checker(self, measure: Measure) -> Scorer:
        """Returns a scorer that is good only for checking items."""
        return fit(
            measure,
            self.statistics,
            self.space,
            self.dense,
            self.width,
            self.attributes,
            checks_only=True,
        )

    def describer(self, ids: Codes) -> Describe:
        index = self.ids  # Not `self`, which a cached side would then keep in a cycle.
        return lambda row: f"id {quote(index.keys[ids[row]])}"

    def side(self, items: Items) -> Side:
        return Side(items.rows, self.describer(items.ids))

    def check(self, scorer: Scorer) -> None:
        """Refuses a measure that cannot read every live item."""
        for trait in TRAITS:
            if trait & self.traits & scorer.suspect_traits:
                example, first = self._examples[trait], np.zeros(1, np.int64)
                scorer.check(example)
                scorer.check_support(example, first, example, first)

    def locate(self, ids: Codes) -> Iterator[tuple[LiveSegment, Ints, Ints]]:
        """Yields each part that holds some of the id codes, their positions and their rows."""
        left = len(ids)
        for part in self.parts:
            if not left:
                return
            rows, there = part.segment.rows_of(ids)
            positions = (there & part.live[rows]).nonzero()[0]
            if len(positions):
                left -= len(positions)
                yield part, positions, rows[positions]

    def live_ids(self, where: Where | None = None, *, skip_empty: bool = False) -> Codes:
        """Returns the codes of the items that pass a filter, in no set order."""
        chosen = [np.empty(0, np.int32)]
        for part in self.parts:
            mask = part.passing(where) & (part.rows.lengths > 0 if skip_empty else True)
            chosen.append(part.segment.items.ids[mask])
        return np.concatenate(chosen)

    def live_items(self) -> Iterator[Items]:
        """Yields every item, a run at a time."""
        return (part.live_items() for part in self.parts)

    def get(self, keys: Keys, *, with_rows: bool = True) -> Items:
        """Returns stored items in the order asked."""
        items, missing = self.gather(self.ids.find(keys), with_rows=with_rows)
        if len(missing):
            raise NotFound(f"id {quote(keys[missing[0]])} is not in the collection")
        return items

    def gather(self, ids: Codes, *, with_rows: bool = True) -> tuple[Items, Ints]:
        """Returns an item for each id code, empty if it is not stored, and where those are."""
        found, missing, order = self._find(ids, with_rows)
        runs = [(items if with_rows else items.without_rows()).take(rows) for items, rows in found]
        if len(missing):
            empty = Rows(np.zeros(len(missing) + 1, np.int64), NO_FEATURES, np.empty(0))
            blank = metadata.blank(len(missing))
            runs.append(Items(ids[missing], empty if with_rows else NO_ROWS, blank))
        items = concatenate_items(runs)
        return items.take(order) if len(runs) > 1 else items, missing

    def annotations_of(self, ids: Codes) -> Items:
        """As `gather`, without rows."""
        return self.gather(ids, with_rows=False)[0]

    def metadata_of(self, ids: Codes) -> pl.DataFrame:
        return self.annotations_of(ids).metadata if self.schema else metadata.blank(len(ids))

    def _sources(self, ids: Codes, with_rows: bool) -> Iterator[tuple[Items, Ints, Ints]]:
        """As `locate`, with runs of items. Their rows are read only if `with_rows`."""
        return ((part.segment.items, positions, rows) for part, positions, rows in self.locate(ids))

    def _find(self, ids: Codes, with_rows: bool) -> tuple[list[tuple[Items, Ints]], Ints, Ints]:
        """Returns each source's rows, the missing positions, and how to reorder all of those."""
        found, order, start = [], np.full(len(ids), -1), 0
        for items, positions, rows in self._sources(ids, with_rows):
            found.append((items, rows))
            order[positions] = np.arange(start, start + len(rows))
            start += len(rows)
        missing = (order < 0).nonzero()[0]
        order[missing] = np.arange(start, len(ids))
        return found, missing, order

    def without(self, ids: Codes) -> Self:
        """Removes the items that have these distinct id codes. `tidied` should follow."""
        tally = self.tally
        for items in self._stored_among(ids):
            tally = tally.moved(items, -1, len(tally.frequencies))
        if tally is self.tally:
            return self
        return replace(self._dropping(ids), tally=tally, schema=self._schema_left(tally))

    def _stored_among(self, ids: Codes) -> Iterator[Items]:
        return (items.take(rows) for items, _, rows in self._sources(ids, with_rows=True))

    def _dropping(self, ids: Codes) -> Self:
        changed = {part: part.without(rows) for part, _, rows in self.locate(ids)}
        return replace(self, parts=tuple(changed.get(part, part) for part in self.parts))

    def annotated(self, items: Items) -> Self:
        """Replaces the metadata of distinct stored items, and their text if `items` has any.

        No row is read or copied, and every index stays.
        """
        old = self.annotations_of(items.ids)
        tally = self.tally.reannotated(replace(old, texts=None) if items.texts is None else old, -1)
        held, describe = self._schema_left(tally), self.describer(items.ids)
        schema = metadata.merged_schema(held, items.metadata, describe)
        return replace(self._annotating(items), tally=tally.reannotated(items, 1), schema=schema)

    def _annotating(self, items: Items) -> Self:
        found = self.locate(items.ids)
        changed = {part: part.annotated(rows, items.take(at)) for part, at, rows in found}
        return replace(self, parts=tuple(changed.get(part, part) for part in self.parts))

    def _schema_left(self, tally: Counts) -> metadata.Schema:
        return {name: kind for name, kind in self.schema.items() if name in tally.fields}

    def with_items(self, items: Items) -> Self:
        """Adds or replaces items, which are coded in this snapshot's ids and vocabulary."""
        rest = self.without(items.ids)
        schema = metadata.merged_schema(rest.schema, items.metadata, self.describer(items.ids))
        tally = rest.tally.moved(items, 1, self.feature_count)
        return replace(rest, schema=schema, tally=tally)._holding(items)

    def _holding(self, items: Items) -> Self:
        return replace(self, parts=tidied([*self.parts, *parts_of(items)]))

    def refilled(self, runs: Iterable[Items], width: int) -> Self:
        """Returns a snapshot of other items, which have the same numbering."""
        filled = replace(self, parts=(), tally=Counts(), width=width)
        for items in runs:
            check_cancelled()
            filled = filled.with_items(items)
        return filled

    def renumbered(self) -> Self:
        """Forgets dead rows, and the ids and features that no item uses. Not for records.

        The codes that remain keep their order, so no row has to be sorted again.
        """
        ids = np.zeros(len(self.ids), np.bool_)
        ids[self.live_ids()] = True
        features = (self.tally.frequencies > 0) | self.dense
        id_codes, feature_codes = (used.cumsum(dtype=np.int32) - 1 for used in (ids, features))
        parts = []
        for items in self.live_items():
            rows = items.rows._replace(features=feature_codes[items.rows.features])
            parts.append(LiveSegment.of(replace(items, ids=id_codes[items.ids], rows=rows)))
        return replace(
            self,
            ids=self.ids.only(ids),
            vocabulary=self.vocabulary if self.dense else self.vocabulary.only(features),
            parts=tidied(parts),
            tally=replace(
                self.tally, frequencies=self.tally.frequencies[features], journal=Journal()
            ),
        )

    def tidied(self) -> Self:
        return replace(self, parts=tidied(list(self.parts)))

    def examples(self) -> dict[int, Items]:
        """Returns one live item for each trait that any has."""
        examples = {}
        for trait in self.tally.traits:
            for part in self.parts:
                rows = (part.live & (part.segment.traits & trait != 0)).nonzero()[0]
                if len(rows):
                    examples[trait] = part.segment.items.take(rows[:1])
                    break
        return examples

    @lazy
    def _examples(self) -> dict[int, Side]:
        return {trait: self.side(items) for trait, items in self.examples().items()}
