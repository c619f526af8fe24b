"""DuplicateService."""

from collections.abc import Iterator

from nearwise.v1 import duplicate_service_pb2 as pb
from nearwise.wire import put_array
from nearwise_server.api.codecs.analyzers import decode_analyzer
from nearwise_server.api.codecs.filters import decode_filter, report_fields
from nearwise_server.api.codecs.keys import encode_keys, encoded_sizes_at
from nearwise_server.api.codecs.measures import decode_measure, decode_parameters, encode_computed
from nearwise_server.api.codecs.tables import decode_table
from nearwise_server.api.handlers.heartbeat import with_heartbeat
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.collections.collection import COLLECTION
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import REPLY_PART_BYTES
from nearwise_server.items.metadata import blank
from nearwise_server.measures.measure import Measure, resolve
from nearwise_server.search.duplicates import find_duplicates
from nearwise_server.search.names import NAME_ANALYZER, NAME_MEASURE, name_threshold, snapshot_of

_USUAL_THRESHOLD = 0.8
_BYTES_A_MEMBER = 16  # Beside its id.


class Handler:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def find_duplicates(
        self, request: pb.FindDuplicatesRequest
    ) -> Iterator[pb.FindDuplicatesResponse]:
        where = decode_filter(request.where) if request.HasField("where") else None
        if request.HasField("names"):
            (snapshot, measure), revision = _decode_names(request), 0
            threshold = _threshold(request, measure, name_threshold(len(snapshot)))
        else:
            version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
            snapshot, revision = version.state.snapshot, version.revision
            measure = decode_measure(request.measure, version.state.config)
            threshold = _threshold(request, measure, _USUAL_THRESHOLD)
        found = yield from with_heartbeat(
            lambda: find_duplicates(snapshot, measure, threshold, where, request.same),
            pb.FindDuplicatesResponse(),
        )
        sizes = encoded_sizes_at(snapshot.ids, found.ids) + _BYTES_A_MEMBER
        for start, stop in list(cut_by_size(sizes, REPLY_PART_BYTES)) or [(0, 0)]:
            reply = pb.FindDuplicatesResponse(threshold=threshold)
            encode_keys(reply.ids, snapshot.ids.keys[found.ids[start:stop]])
            put_array(reply, "groups", found.groups[start:stop])
            put_array(reply, "scores", found.scores[start:stop])
            encode_computed(reply.computed, measure, revision)
            report_fields(reply.computed, where, snapshot.schema)
            yield reply


def _decode_names(request: pb.FindDuplicatesRequest) -> tuple[Snapshot, Measure]:
    names, count = request.names, len(request.names.texts)
    analyzer = decode_analyzer(names.analyzer) if names.HasField("analyzer") else NAME_ANALYZER
    measure = resolve(NAME_MEASURE | decode_parameters(request.measure, analyzer))
    frame = decode_table(names.metadata, "metadata") if names.HasField("metadata") else blank(count)
    if frame.height != count:
        raise InvalidInput(f"there are {count} texts but {frame.height} rows of metadata")
    return snapshot_of(
        names.texts[:], frame, analyzer, discounts_common=not request.measure.ListFields()
    ), measure


def _threshold(request: pb.FindDuplicatesRequest, measure: Measure, usual: float) -> float:
    if request.HasField("threshold"):
        return request.threshold
    if not (measure.larger_is_nearer and (measure.formula.transform or measure.raw_range[1] == 1)):
        raise InvalidInput(f"duplicates need a `threshold`, as {measure.name} has no usual one")
    return usual
