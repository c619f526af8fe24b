"""Hits on the wire, in parts that any client accepts."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from nearwise.v1 import search_service_pb2 as pb
from nearwise.wire import put_array
from nearwise_server.api.codecs.keys import encode_keys, encoded_sizes_at
from nearwise_server.api.codecs.tables import encode_records, encode_table
from nearwise_server.api.codecs.texts import encode_texts, encoded_text_sizes
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, cut_by_size, offsets_of, row_of
from nearwise_server.core.errors import LimitExceeded
from nearwise_server.core.keys import KeyIndex
from nearwise_server.core.limits import REPLY_PART_BYTES
from nearwise_server.core.parallel import spans
from nearwise_server.items.metadata import blank, row_sizes
from nearwise_server.ranking.hits import Hits

_SCORE_BYTES = 8
_DEFAULT_CLIENT_LIMIT = (4 << 20) - 4096
# Metadata is looked up for this many hits at a time, which bounds the memory that it takes.
_HITS_PER_LOOKUP = 4096

# Cuts hits into spans that fit a reply, each with a part that lacks only its ids and scores.
_Parts = Callable[[Codes], Iterator[tuple[int, int, pb.HitRows]]]


def encode_hits(reply: Any, snapshot: Snapshot, hits: Hits, options: pb.SearchOptions) -> None:
    """Writes one query's hits in the plain form, into a reply's `hits`."""
    _check_fits(len(hits.ids) * _SCORE_BYTES)
    field = "text" if snapshot.ids.order.are_strings else "integer"
    for key, score in zip(snapshot.ids.keys[hits.ids].tolist(), hits.scores.tolist(), strict=True):
        setattr(reply.hits.add(score=score).id, field, key)
    if wants_metadata(options) or options.with_text:
        items = snapshot.annotations_of(hits.ids)
        if wants_metadata(options):
            encode_records(
                [hit.metadata for hit in reply.hits], chosen_metadata(items.metadata, options)
            )
        if options.with_text and items.texts is not None:
            _check_fits(int(items.text_sizes.sum()))
            encode_texts([hit.text for hit in reply.hits], snapshot, items.texts)
    _check_fits(reply.ByteSize())


def stored_hit_rows(
    snapshot: Snapshot, chunks: Iterable[Hits], options: pb.SearchOptions
) -> Iterator[pb.HitRows]:
    """As `hit_rows`, with what the options ask to have returned of each stored item."""

    def annotated_parts(codes: Codes) -> Iterator[tuple[int, int, pb.HitRows]]:
        for first, last in spans(len(codes), _HITS_PER_LOOKUP):
            items = snapshot.annotations_of(codes[first:last])
            frame = chosen_metadata(items.metadata, options)
            sizes = encoded_sizes_at(snapshot.ids, items.ids) + _SCORE_BYTES + row_sizes(frame)
            if options.with_text:
                sizes += encoded_text_sizes(snapshot, items.extents)
            for start, stop in cut_by_size(sizes, REPLY_PART_BYTES):
                part = pb.HitRows()
                if wants_metadata(options):
                    encode_table(part.metadata, frame.slice(start, stop - start))
                if options.with_text:
                    messages = [part.texts.add() for _ in range(start, stop)]
                    encode_texts(messages, snapshot, items.extents[start:stop])
                yield first + start, first + stop, part

    is_annotated = wants_metadata(options) or options.with_text
    return hit_rows(snapshot.ids, chunks, annotated_parts if is_annotated else None)


def wants_metadata(options: pb.SearchOptions) -> bool:
    return options.with_metadata or bool(options.metadata_fields)


def chosen_metadata(frame: pl.DataFrame, options: pb.SearchOptions) -> pl.DataFrame:
    if options.with_metadata and not options.metadata_fields:
        return frame
    chosen = [frame[name] for name in dict.fromkeys(options.metadata_fields) if name in frame]
    return pl.DataFrame(chosen) if chosen else blank(frame.height)


def _check_fits(size: int) -> None:
    if size > _DEFAULT_CLIENT_LIMIT:
        raise LimitExceeded("the hits would pass 4 MiB; ask SearchBatch, which streams them")


def hit_rows(
    ids: KeyIndex, chunks: Iterable[Hits], parts_of: _Parts | None = None
) -> Iterator[pb.HitRows]:
    """Yields at least one part, and covers every query."""
    first_query = 0
    for hits in chunks:
        offsets, low = offsets_of(hits.counts), 0
        parts = parts_of(hits.ids) if parts_of else _bare_parts(ids, hits.ids)
        for start, stop, part in parts if offsets[-1] else [(0, 0, pb.HitRows())]:
            high = len(hits.counts) if stop == offsets[-1] else row_of(offsets, stop) + 1
            part.first_query = first_query + low
            put_array(part, "counts", np.diff(offsets[low : high + 1].clip(start, stop)))
            encode_keys(part.ids, ids.keys.take(hits.ids[start:stop]))
            put_array(part, "scores", hits.scores[start:stop])
            yield part
            low = high - 1
        first_query += len(hits.counts)
    if not first_query:
        yield pb.HitRows()


def _bare_parts(ids: KeyIndex, codes: Codes) -> Iterator[tuple[int, int, pb.HitRows]]:
    if ids.order.are_strings:
        cuts = cut_by_size(encoded_sizes_at(ids, codes) + _SCORE_BYTES, REPLY_PART_BYTES)
    else:
        cuts = spans(len(codes), REPLY_PART_BYTES // (2 * _SCORE_BYTES))
    return ((start, stop, pb.HitRows()) for start, stop in cuts)
