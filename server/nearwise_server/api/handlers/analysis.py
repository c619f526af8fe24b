"""AnalysisService."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from nearwise.v1 import analysis_service_pb2 as pb
from nearwise.v1.filter_pb2 import Filter
from nearwise.v1.graph_service_pb2 import Routed
from nearwise.v1.measure_pb2 import Computed
from nearwise.wire import put_array
from nearwise_server.analysis.clustering import Clusters, Goal, cluster
from nearwise_server.analysis.distances import Distances, ItemDistances, NodeDistances
from nearwise_server.analysis.evaluation import Evaluation, Study, evaluate
from nearwise_server.analysis.linkage import group_distance
from nearwise_server.analysis.members import check_distinct, chosen_ids, without
from nearwise_server.api.codecs.columns import decode_column
from nearwise_server.api.codecs.enums import enum_name, set_enum
from nearwise_server.api.codecs.filters import decode_filter, report_fields
from nearwise_server.api.codecs.keys import decode_keys, encode_keys, encoded_sizes
from nearwise_server.api.codecs.measures import decode_measure, encode_computed
from nearwise_server.api.codecs.operands import decode_operand
from nearwise_server.api.handlers.heartbeat import with_heartbeat
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.collections.collection import COLLECTION, Config
from nearwise_server.catalog.graphs.stored_graph import GRAPH
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import NO_KEYS, Keys, concatenate_keys, factorize
from nearwise_server.core.limits import EVALUATED_MEASURES, REPLY_PART_BYTES, check_limit
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import spans
from nearwise_server.graphs.queries import Router

_Request = pb.ClusterRequest | pb.GroupDistanceRequest
_Reply = pb.ClusterResponse | pb.GroupDistanceResponse
# The test of stability holds a second copy of the collection, and more while it makes it.
_COPIES_TO_EVALUATE = 3


class _Members(NamedTuple):
    ids: Keys | None  # None for all.
    excluded: Keys = NO_KEYS
    where: Filter | None = None


class Handler:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def cluster(self, request: pb.ClusterRequest) -> Iterator[pb.ClusterResponse]:
        distance, restarts = (_optional(request, name) for name in ("distance", "restarts"))
        goal = Goal(enum_name(request, "method"), request.k[:], distance, restarts, request.seed)
        ids = _distinct_keys(request, "ids") if request.HasField("ids") else None
        members = _Members(
            ids, decode_keys(request.exclude, "`exclude`"), _optional(request, "where")
        )
        reply = pb.ClusterResponse()
        distances = self._distances(request, reply, members)
        found = yield from with_heartbeat(lambda: cluster(distances, goal), pb.ClusterResponse())
        set_enum(reply, "method", found.method)
        reply.fits.extend(pb.KMeansFit(**vars(fit)) for fit in found.fits)
        yield reply
        yield from _cluster_parts(distances.keys, found)

    def group_distance(self, request: pb.GroupDistanceRequest) -> pb.GroupDistanceResponse:
        left, right = _distinct_keys(request, "left"), _distinct_keys(request, "right")
        if not (len(left) and len(right)):
            raise InvalidInput(f"`{'right' if len(left) else 'left'}` is empty")
        reply, members = pb.GroupDistanceResponse(), _Members(concatenate_keys([left, right], "id"))
        distances = self._distances(request, reply, members)
        linkage = enum_name(request, "linkage", "average")
        reply.distance = group_distance(distances, len(left), linkage)
        return reply

    def evaluate(self, request: pb.EvaluateRequest) -> Iterator[pb.EvaluateResponse]:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        study = _decode_study(request, version.state.config)
        size = version.state.stored_bytes * _COPIES_TO_EVALUATE if study.drop else 0
        with budget.reserved(size, "the test of stability, which drop=0 skips,"):
            found = yield from with_heartbeat(
                lambda: evaluate(version.state.snapshot, study), pb.EvaluateResponse()
            )
        yield _encode_evaluation(found, study, version.revision)

    def _distances(self, request: _Request, reply: _Reply, members: _Members) -> Distances:
        """Returns the distances among the members, and describes them in the reply."""
        if request.space.HasField("graph"):
            return self._node_distances(request, reply.routed, members)
        return self._item_distances(request, reply.computed, members)

    def _item_distances(
        self, request: _Request, computed: Computed, members: _Members
    ) -> Distances:
        space = request.space
        if space.hops:
            raise InvalidInput("`hops` is for graphs, not collections")
        version = self._catalog.read(COLLECTION, space.collection, request.min_revision)
        snapshot = version.state.snapshot
        measure = decode_measure(space.measure, version.state.config)
        encode_computed(computed, measure, version.revision)
        where = decode_filter(members.where) if members.where else None
        report_fields(computed, where, snapshot.schema)
        ids = without(snapshot.ids, chosen_ids(snapshot, members.ids, where), members.excluded)
        return ItemDistances(snapshot, measure, ids, enum_name(space, "symmetrize"))

    def _node_distances(self, request: _Request, routed: Routed, members: _Members) -> Distances:
        space = request.space
        if space.measure.ListFields() or members.where:
            raise InvalidInput("`measure` and `where` are for collections, not graphs")
        version = self._catalog.read(GRAPH, space.graph, request.min_revision)
        router, nodes = Router.of(version.state.graph, space.hops), version.state.graph.nodes
        routed.hops, routed.revision = space.hops, version.revision
        routed.indexed = router.labels is not None
        ids = members.ids
        if ids is None:
            ids = factorize(nodes.keys[router.graph.live_nodes()])[0]
        ids = without(nodes, ids, members.excluded)
        return NodeDistances(router, ids, enum_name(space, "symmetrize"))


def _distinct_keys(request: _Request, field: str) -> Keys:
    keys = decode_keys(getattr(request, field), f"`{field}`")
    check_distinct(keys, f"`{field}`")
    return keys


def _optional(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def _cluster_parts(ids: Keys, found: Clusters) -> Iterator[pb.ClusterResponse]:
    for field, keys in (("ids", ids), ("features", found.features)):
        for start, stop in cut_by_size(encoded_sizes(keys), REPLY_PART_BYTES):
            part = pb.ClusterResponse()
            encode_keys(getattr(part, field), keys[start:stop])
            yield part
    for field in ("labels", "tree", "centroids"):
        numbers = getattr(found, field).reshape(-1)
        for start, stop in spans(len(numbers), REPLY_PART_BYTES // numbers.itemsize):
            part = pb.ClusterResponse()
            put_array(part, field, numbers[start:stop])
            yield part


def _decode_study(request: pb.EvaluateRequest, config: Config) -> Study:
    check_limit("the number of candidates", len(request.candidates), EVALUATED_MEASURES)
    measures = [decode_measure(candidate, config) for candidate in request.candidates]
    queries = labels = None
    if request.HasField("queries"):
        queries = decode_operand(request.queries, config.analyzer, "query")
    if request.HasField("query_labels"):
        labels = decode_column(request.query_labels, "`query_labels`")
    given = (name for name in ("k", "sample", "drop") if request.HasField(name))
    options = {name: getattr(request, name) for name in given}
    return Study(measures, queries, request.label, labels, request.seed, **options)


def _encode_evaluation(found: Evaluation, study: Study, revision: int) -> pb.EvaluateResponse:
    reply = pb.EvaluateResponse(query_count=found.query_count, k=study.k)
    put_array(reply, "overlap", found.overlap)
    for measure, report in zip(study.measures, found.reports, strict=True):
        message = reply.reports.add(**report.figures)
        encode_computed(message.computed, measure, revision)
        put_array(message, "histogram_counts", report.histogram[0])
        put_array(message, "histogram_edges", report.histogram[1])
        for violation in report.violations:
            encoded = message.violations.add(count=violation.count, distances=violation.distances)
            set_enum(encoded, "axiom", violation.axiom)
            encode_keys(encoded.ids, found.sampled[violation.members])
    return reply
