"""Hits and pairs on the wire, in parts that any client accepts."""

from collections.abc import Iterable, Iterator

import numpy as np

from nearwise.v1 import search_service_pb2 as pb
from nearwise.wire import put_array
from nearwise_server.arrays import cut_by_size, offsets_of, row_of
from nearwise_server.errors import LimitExceeded
from nearwise_server.items.metadata import row_sizes, take
from nearwise_server.limits import REPLY_PART_BYTES
from nearwise_server.rpc.key_codec import encode_keys, encoded_sizes_at
from nearwise_server.rpc.table_codec import encode_records, encode_table
from nearwise_server.search.join import Pairs
from nearwise_server.search.nearest import Hits
from nearwise_server.search.snapshot import Snapshot
from nearwise_server.work import spans

_SCORE_BYTES = 8
_DEFAULT_CLIENT_LIMIT = (4 << 20) - 4096
# Metadata is looked up for this many hits at a time, which bounds the memory that it takes.
_HITS_PER_LOOKUP = 4096


def encode_hits(
    reply: pb.SearchResponse, snapshot: Snapshot, hits: Hits, with_metadata: bool
) -> None:
    """Writes one query's hits in the plain form."""
    _check_fits(len(hits.ids) * _SCORE_BYTES)
    field = "text" if snapshot.ids.order.are_strings else "integer"
    for key, score in zip(snapshot.ids.keys[hits.ids].tolist(), hits.scores.tolist(), strict=True):
        setattr(reply.hits.add(score=score).id, field, key)
    if with_metadata:
        frame = snapshot.metadata_of(hits.ids)
        encode_records([hit.metadata for hit in reply.hits], frame)
    _check_fits(reply.ByteSize())


def _check_fits(size: int) -> None:
    if size > _DEFAULT_CLIENT_LIMIT:
        raise LimitExceeded("the hits would pass 4 MiB; ask SearchBatch, which streams them")


def hit_rows(
    snapshot: Snapshot, chunks: Iterable[Hits], with_metadata: bool
) -> Iterator[pb.HitRows]:
    """Yields at least one part, and covers every query."""
    first_query = 0
    for hits in chunks:
        yield from _hit_parts(snapshot, hits, first_query, with_metadata)
        first_query += len(hits.counts)
    if not first_query:
        yield pb.HitRows()


def _hit_parts(
    snapshot: Snapshot, hits: Hits, first_query: int, with_metadata: bool
) -> Iterator[pb.HitRows]:
    offsets, total, low = offsets_of(hits.counts), len(hits.ids), 0
    for first, last in list(spans(total, _HITS_PER_LOOKUP if with_metadata else total or 1)) or [
        (0, 0)
    ]:
        sizes = encoded_sizes_at(snapshot.ids, hits.ids[first:last]) + _SCORE_BYTES
        frame = snapshot.metadata_of(hits.ids[first:last]) if with_metadata else None
        sizes += 0 if frame is None else row_sizes(frame)
        for start, stop in list(cut_by_size(sizes, REPLY_PART_BYTES)) or [(0, 0)]:
            begin, end = first + start, first + stop
            high = len(hits.counts) if end == total else row_of(offsets, end) + 1
            part = pb.HitRows(first_query=first_query + low)
            put_array(part, "counts", np.diff(offsets[low : high + 1].clip(begin, end)))
            encode_keys(part.ids, snapshot.ids.keys[hits.ids[begin:end]])
            put_array(part, "scores", hits.scores[begin:end])
            if frame is not None:
                encode_table(part.metadata, take(frame, np.arange(start, stop)))
            yield part
            low = high - 1


def pair_parts(left: Snapshot, right: Snapshot, pairs: Pairs) -> Iterator[pb.JoinResponse]:
    sizes = encoded_sizes_at(left.ids, pairs.left) + encoded_sizes_at(right.ids, pairs.right)
    for start, stop in list(cut_by_size(sizes + _SCORE_BYTES, REPLY_PART_BYTES)) or [(0, 0)]:
        part = pb.JoinResponse(done=pairs.done, total=pairs.total)
        encode_keys(part.left, left.ids.keys[pairs.left[start:stop]])
        encode_keys(part.right, right.ids.keys[pairs.right[start:stop]])
        put_array(part, "scores", pairs.scores[start:stop])
        yield part
