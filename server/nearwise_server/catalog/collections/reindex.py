"""Tokenises a collection's kept text afresh, under another analyser."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nearwise_server.catalog.collections.collection import Collection
from nearwise_server.catalog.collections.log import checkpoint_chunks, put_chunks
from nearwise_server.catalog.collections.replay import replay
from nearwise_server.catalog.state import Chunk, Edit
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.collection.text_file import NO_TEXT
from nearwise_server.core.arrays import Codes, cut_by_size
from nearwise_server.core.errors import InvalidInput, Unavailable
from nearwise_server.core.keys import KeyIndex
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items.coding import sparse_rows
from nearwise_server.items.text import Analyzer

_TEXT_BYTES_PER_STEP = 2 << 20


class Reindex:
    """Does nearly all the work on a snapshot, while writes go on. `apply` catches up with them."""

    def __init__(self, collection: Collection, analyzer: Analyzer) -> None:
        if collection.snapshot.dense:
            raise InvalidInput("reindex is for collections of text, and this one is not sparse")
        self._began, self._analyzer = collection, analyzer
        chunks = self._chunks(collection.snapshot, collection.snapshot.live_ids())
        self._rebuilt = collection.replay(collection.config.empty(), _typed(collection, chunks))

    def apply(self, collection: Collection) -> Edit[Collection]:
        if collection.config.to_settings() != self._began.config.to_settings():
            raise Unavailable("the collection's settings changed during reindex; send it again")
        now = collection.snapshot
        snapshot = self._rebuilt if now is self._began.snapshot else self._caught_up(now)
        config = replace(collection.config, analyzer=self._analyzer)
        snapshot.check(snapshot.checker(config.measure))
        after = replace(collection, config=config, snapshot=snapshot)
        return Edit(after, after.checkpoint(), len(snapshot))

    def _caught_up(self, now: Snapshot) -> Snapshot:
        then, rebuilt = self._began.snapshot, self._rebuilt
        items = now.annotations_of(now.live_ids())
        keys = now.ids.keys[items.ids]
        # Text is only ever appended, so an item that has the same extent has the same text.
        same = (then.annotations_of(then.ids.find(keys)).extents == items.extents).all(axis=1)
        same &= (items.extents[:, 1] != NO_TEXT) & (now.texts is then.texts)
        kept = replace(items.take(same.nonzero()[0]), ids=rebuilt.ids.find(keys[same]), texts=None)
        rebuilt = rebuilt.without(np.setdiff1d(rebuilt.live_ids(), kept.ids)).tidied()
        return replay(rebuilt.annotated(kept), self._chunks(now, items.ids[~same]))

    def _chunks(self, snapshot: Snapshot, ids: Codes) -> Iterator[Chunk]:
        items = snapshot.annotations_of(ids)
        _check_has_text(snapshot, items)
        for start, stop in cut_by_size(items.text_sizes + 64, _TEXT_BYTES_PER_STEP):
            check_cancelled()
            run = items.between(start, stop)
            texts: list[Any] = snapshot.texts.texts(run.extents)
            batch = self._analyzer.retokenize(texts)
            (rows,), space = sparse_rows([(batch, str)], KeyIndex("feature"), keep_zeros=False)
            numbering = replace(snapshot, vocabulary=space.vocabulary.extended(space.unknown))
            yield from put_chunks(numbering, replace(run, rows=rows))


def _typed(collection: Collection, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Opens the chunks as a checkpoint opens, so that the types of keys stay fixed."""
    yield next(checkpoint_chunks(collection.snapshot))
    yield from chunks


def _check_has_text(snapshot: Snapshot, items: Items) -> None:
    if len(lacking := (items.extents[:, 1] == NO_TEXT).nonzero()[0]):
        raise InvalidInput(
            f"reindex needs the text of every item, but there is none for {len(lacking):,} of "
            f"them, such as {snapshot.describer(items.ids)(lacking[0])}; upsert those as text "
            "into a collection that has `store_text`, or delete them"
        )
