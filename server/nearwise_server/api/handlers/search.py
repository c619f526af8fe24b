"""SearchService."""

from collections.abc import Iterator

import numpy as np

from nearwise.v1 import search_service_pb2 as pb
from nearwise.v1.measure_pb2 import Computed
from nearwise.wire import get_array
from nearwise_server.api.codecs.filters import report_fields
from nearwise_server.api.codecs.hits import stored_hit_rows
from nearwise_server.api.codecs.keys import decode_key, decode_keys
from nearwise_server.api.codecs.measures import decode_measure, encode_computed
from nearwise_server.api.codecs.operands import decode_operand
from nearwise_server.api.codecs.pairs import join_options, pair_parts
from nearwise_server.api.codecs.search_options import decode_search_options
from nearwise_server.api.handlers.single_searches import answer_searches
from nearwise_server.catalog.catalog import Catalog, Version
from nearwise_server.catalog.collections.collection import COLLECTION, Collection
from nearwise_server.catalog.graphs.stored_graph import nodes_within
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.event_loop import require_thread
from nearwise_server.core.keys import Keys
from nearwise_server.measures.measure import Measure
from nearwise_server.ranking.hits import Hits
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.join import join
from nearwise_server.search.nearest import search
from nearwise_server.search.operands import Operand, bind
from nearwise_server.search.recommend import Taste, recommend

_Request = pb.SearchRequest | pb.SearchBatchRequest | pb.RecommendRequest


class Handler:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        return self.search_each([request])[0]

    def search_each(self, requests: list[pb.SearchRequest]) -> list[pb.SearchResponse]:
        """Answers requests that have one collection, measure and form of query."""
        name, revision = requests[0].collection, max(each.min_revision for each in requests)
        if (version := self._catalog.read_if_current(COLLECTION, name, revision)) is None:
            require_thread()
            version = self._catalog.read(COLLECTION, name, revision)
        return answer_searches(version, requests, self._among)

    def search_batch(self, request: pb.SearchBatchRequest) -> Iterator[pb.SearchBatchResponse]:
        version, measure, wanted = self._read(request)
        queries = decode_operand(request.queries, version.state.config.analyzer, "query")
        chunks = _search(version.state.snapshot, measure, queries, wanted)
        for hits in stored_hit_rows(version.state.snapshot, chunks, request.options):
            reply = pb.SearchBatchResponse(hits=hits)
            _describe(reply.computed, version, measure, wanted)
            yield reply

    def recommend(self, request: pb.RecommendRequest) -> Iterator[pb.RecommendResponse]:
        version, measure, wanted = self._read(request)
        tastes = [_decode_taste(taste) for taste in request.tastes]
        chunks = recommend(version.state.snapshot, measure, tastes, wanted, request.ignore_missing)
        for hits in stored_hit_rows(version.state.snapshot, chunks, request.options):
            reply = pb.RecommendResponse(hits=hits)
            _describe(reply.computed, version, measure, wanted)
            yield reply

    def join(self, request: pb.JoinRequest) -> Iterator[pb.JoinResponse]:
        request.options.CopyFrom(join_options(request))
        left = right = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        if request.other not in ("", request.collection):
            right = self._catalog.read(COLLECTION, request.other, request.min_revision)
        measure = decode_measure(request.options.measure, right.state.config)
        snapshots = left.state.snapshot, right.state.snapshot
        wanted = decode_search_options(request.options, among=self._among(request))
        for pairs in join(*snapshots, measure, wanted, request.same):
            for reply in pair_parts(*snapshots, pairs, request.options):
                encode_computed(reply.computed, measure, max(left.revision, right.revision))
                report_fields(reply.computed, wanted.where, snapshots[1].schema)
                yield reply

    def _read(self, request: _Request) -> tuple[Version[Collection], Measure, SearchOptions]:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        wanted = decode_search_options(request.options, among=self._among(request))
        return version, decode_measure(request.options.measure, version.state.config), wanted

    def _among(self, request: _Request | pb.JoinRequest) -> Keys | None:
        """Returns the ids that `within` allows, if it is given."""
        if not request.options.HasField("within"):
            return None
        within, min_revision = request.options.within, request.min_revision
        if not within.HasField("radius"):
            raise InvalidInput("`within` needs a `radius`")
        source = decode_key(within.source, "the `source` of `within`")
        return nodes_within(
            self._catalog, within.graph, source, within.radius, within.hops, min_revision
        )


def _describe(
    computed: Computed, version: Version[Collection], measure: Measure, wanted: SearchOptions
) -> None:
    encode_computed(computed, measure, version.revision)
    report_fields(computed, wanted.where, version.state.snapshot.schema)


def _search(
    snapshot: Snapshot, measure: Measure, queries: Operand, wanted: SearchOptions
) -> Iterator[Hits]:
    bound = bind(snapshot, measure, [queries])
    return search(snapshot, bound.scorer, bound.sides[0], bound.ids[0], wanted)


def _decode_taste(message: pb.Taste) -> Taste:
    fields = []
    for name in ("positive", "negative"):
        ids = decode_keys(getattr(message, name), f"`{name}`")
        weights = getattr(message, f"{name}_weights")
        fields += [ids, get_array(weights, np.float64) if weights else np.ones(len(ids))]
    return Taste(*fields)
