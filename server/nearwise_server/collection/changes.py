"""Turns a stream of changes into segments, holding little more than the items that survive."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from nearwise_server.collection.items import Items, concatenate_items
from nearwise_server.collection.segments import SEGMENT_ROWS, segment_entries
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Ints, offsets_of
from nearwise_server.core.errors import Damaged
from nearwise_server.core.keys import factorize
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items import metadata
from nearwise_server.items.rows import NO_ROWS

# Items that were put, new metadata (items without rows), or the ids that were deleted.
Change = Items | Codes
_Snapshot = TypeVar("_Snapshot", bound=Snapshot)

# Superseded entries are dropped whenever the changes have grown by this factor and these bytes.
_GROWTH, _SLACK_BYTES = 1.25, 8 << 20


class Changes:
    """Keeps each id's last change. Applied one by one, changes could clash in their metadata."""

    def __init__(self) -> None:
        self._changes: list[Change] = []
        self._bytes = self._bytes_when_pruned = 0

    def extend(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._changes.append(change)
            self._bytes += change.nbytes
            if self._bytes > _GROWTH * self._bytes_when_pruned + _SLACK_BYTES:
                self._prune()

    def applied_to(self, snapshot: _Snapshot) -> _Snapshot:
        """Uses the changes up, so that each is freed once its segment is made."""
        self._prune()
        puts = deque(each for each in self._changes if isinstance(each, Items) and each.has_rows)
        labels = [each for each in self._changes if _is_relabel(each) and isinstance(each, Items)]
        if len(snapshot) and (replaced := [_ids(c) for c in self._changes if not _is_relabel(c)]):
            snapshot = snapshot.without(np.concatenate(replaced)).tidied()
        self._changes = []
        relabelled = concatenate_items(labels) if labels else None
        if relabelled and puts and len(snapshot):
            # The metadata that is to go could clash in type with that of the new items.
            stored = np.delete(relabelled.ids, snapshot.gather(relabelled.ids, with_rows=False)[1])
            snapshot = snapshot.annotated(Items(stored, NO_ROWS, metadata.blank(len(stored))))
        if not puts and len(snapshot.tally.frequencies) < snapshot.feature_count:
            snapshot = snapshot.with_items(concatenate_items([]))  # Counts the new features.
        while puts:
            check_cancelled()
            snapshot = snapshot.with_items(concatenate_items(list(_one_segment(puts))))
        if relabelled and len(snapshot.gather(relabelled.ids, with_rows=False)[1]):
            raise Damaged("the log gives metadata to an item that is not stored")
        return snapshot.annotated(relabelled) if relabelled else snapshot

    def _prune(self) -> None:
        changes, self._changes = deque(self._changes), []
        for whole, bare in list(_surviving(changes)) if changes else ():
            change = changes.popleft()
            if len(whole):
                self._changes.append(change if len(whole) == len(change) else change.take(whole))
            if len(bare):
                kept = change.take(bare)
                blank = metadata.blank(len(bare))
                self._changes.append(
                    replace(kept, metadata=blank) if isinstance(kept, Items) else kept
                )
        self._bytes = self._bytes_when_pruned = sum(each.nbytes for each in self._changes)


def _ids(change: Change) -> Codes:
    return change.ids if isinstance(change, Items) else change


def _is_relabel(change: Change) -> bool:
    return isinstance(change, Items) and not change.has_rows


def _surviving(changes: deque[Change]) -> Iterator[tuple[Ints, Ints]]:
    """Yields for each change the positions of two kinds of entry.

    First come those that no later change touches, then those whose metadata alone is replaced.
    """
    distinct, codes = factorize(np.concatenate(list(map(_ids, changes)), dtype=np.int64))
    lengths, positions = np.array(list(map(len, changes))), np.arange(len(codes))
    is_whole = ~np.array(list(map(_is_relabel, changes))).repeat(lengths)
    last, last_whole = np.full((2, len(distinct)), -1)
    np.maximum.at(last, codes, positions)
    np.maximum.at(last_whole, codes[is_whole], positions[is_whole])
    is_last = last[codes] == positions
    is_bare = (last_whole[codes] == positions) & ~is_last
    for start, stop in pairwise(offsets_of(lengths).tolist()):
        yield is_last[start:stop].nonzero()[0], is_bare[start:stop].nonzero()[0]


def _one_segment(runs: deque[Items]) -> Iterator[Items]:
    """Takes from the front of the runs as many items as fill a segment."""
    rows, entries = SEGMENT_ROWS, segment_entries()
    while runs:
        run = runs.popleft()
        fitting = min(int(run.rows.offsets.searchsorted(entries, "right")) - 1, rows)
        if fitting < len(run):
            fitting = max(fitting, int(rows == SEGMENT_ROWS))  # One item may exceed a segment.
            if fitting < len(run):
                runs.appendleft(run.between(fitting, len(run)))
            yield from [run.between(0, fitting)] * bool(fitting)
            return
        rows, entries = rows - len(run), entries - len(run.rows.weights)
        yield run
