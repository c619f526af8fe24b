"""A join's options and pairs on the wire."""

from collections.abc import Iterator

from nearwise.v1 import search_service_pb2 as pb
from nearwise.wire import put_array
from nearwise_server.api.codecs.hits import chosen_metadata, wants_metadata
from nearwise_server.api.codecs.keys import encode_keys, encoded_sizes_at
from nearwise_server.api.codecs.tables import encode_table
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import REPLY_PART_BYTES
from nearwise_server.core.parallel import spans
from nearwise_server.items.metadata import row_sizes
from nearwise_server.search.join import Pairs

_SCORE_BYTES = 8
# Metadata is looked up for this many pairs at a time, which bounds the memory that it takes.
_PAIRS_PER_LOOKUP = 4096


def join_options(request: pb.JoinRequest) -> pb.SearchOptions:
    """Returns `options`, with the four that a request can also hold in fields of its own."""
    names = ("measure", "k", "threshold", "where")
    options = pb.SearchOptions(**{n: getattr(request, n) for n in names if request.HasField(n)})
    options.MergeFrom(request.options)
    if not (options.HasField("k") or options.HasField("threshold")):
        raise InvalidInput("a join needs `k` or `threshold`")
    if options.with_text:
        raise InvalidInput("a join cannot return text; get it by the pairs' ids")
    return options


def pair_parts(
    left: Snapshot, right: Snapshot, pairs: Pairs, options: pb.SearchOptions
) -> Iterator[pb.JoinResponse]:
    """Yields at least one part, which shows the progress."""
    count, sides = len(pairs.scores), (("left", left), ("right", right))
    if not count:
        yield pb.JoinResponse(done=pairs.done, total=pairs.total)
    for first, last in spans(count, _PAIRS_PER_LOOKUP if wants_metadata(options) else count + 1):
        ids = {name: getattr(pairs, name)[first:last] for name, _ in sides}
        frames = {
            f"{name}_metadata": chosen_metadata(side.metadata_of(ids[name]), options)
            for name, side in (sides if wants_metadata(options) else ())
        }
        sizes = encoded_sizes_at(left.ids, ids["left"]) + encoded_sizes_at(right.ids, ids["right"])
        sizes = sum(map(row_sizes, frames.values()), sizes + _SCORE_BYTES)
        for start, stop in cut_by_size(sizes, REPLY_PART_BYTES):
            part = pb.JoinResponse(done=pairs.done, total=pairs.total)
            for name, side in sides:
                encode_keys(getattr(part, name), side.ids.keys[ids[name][start:stop]])
            for name, frame in frames.items():
                encode_table(getattr(part, name), frame.slice(start, stop - start))
            put_array(part, "scores", pairs.scores[first + start : first + stop])
            yield part
