"""CompareService."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nearwise.v1 import compare_service_pb2 as pb
from nearwise.v1 import items_pb2
from nearwise.wire import put_array
from nearwise_server.api.codecs.analyzers import decode_analyzer
from nearwise_server.api.codecs.enums import set_enum
from nearwise_server.api.codecs.keys import encode_keys, encoded_sizes
from nearwise_server.api.codecs.measures import decode_measure, encode_computed
from nearwise_server.api.codecs.operands import decode_operand, decode_samples, holds_samples
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.collections.collection import COLLECTION
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Floats, cut_by_size
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import MATRIX_CELLS, PAIRS_PER_CALL, REPLY_PART_BYTES, check_limit
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items.samples import Sample, count_pair, raw_numbers
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.compare import compare, explain, matrix
from nearwise_server.measures.definition import reported
from nearwise_server.measures.measure import Measure, resolve
from nearwise_server.measures.registry import SPECS
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.search.operands import Operand, bind

_Request = pb.CompareRequest | pb.MatrixRequest | pb.ExplainRequest
_Pair = tuple[Scorer, Side, Side]
_LEFT, _RIGHT = "left item", "right item"
_NUMBERS_PER_FEATURE = 3


@dataclass(frozen=True)
class _Context:
    """What a request's items are read and scored under."""

    measure: Measure
    analyzer: Analyzer
    snapshot: Snapshot | None = None
    revision: int = 0

    def bind(self, left: items_pb2.Operand, right: items_pb2.Operand | None) -> _Pair:
        """With no right operand, the left one serves twice."""
        operands = [decode_operand(left, self.analyzer, _LEFT)]
        if right is not None:
            operands.append(decode_operand(right, self.analyzer, _RIGHT))
        return self._bound(operands)

    def bind_samples(self, left: Sample, right: Sample) -> _Pair:
        check_cancelled()
        return self._bound(list(map(Operand, (_LEFT, _RIGHT), count_pair(left, right))))

    def score_samples(self, lefts: Iterable[Sample], rights: Iterable[Sample]) -> Floats:
        """Scores pair by pair, as each pair has bins of its own."""
        return np.fromiter(map(self._score_samples, lefts, rights), np.float64)

    def _score_samples(self, left: Sample, right: Sample) -> float:
        if not (definition := self.measure.spec.of_samples):
            return float(compare(*self.bind_samples(left, right))[0])
        check_cancelled()
        x, y = raw_numbers(left, right, self.measure.name)
        return reported(self.measure.formula, definition(x, y)) if len(x) and len(y) else np.nan

    def _bound(self, operands: list[Operand]) -> _Pair:
        bound = bind(self.snapshot, self.measure, operands)
        return bound.scorer, bound.sides[0], bound.sides[-1]


class Handler:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def compare(self, request: pb.CompareRequest) -> pb.CompareResponse:
        context = self._context(request)
        if samples := _paired_samples(request.left, request.right):
            scores = context.score_samples(*samples)
        else:
            scorer, left, right = context.bind(request.left, request.right)
            check_limit("the number of pairs", len(left), PAIRS_PER_CALL)
            scores = compare(scorer, left, right)
        reply = pb.CompareResponse()
        put_array(reply, "scores", scores)
        encode_computed(reply.computed, context.measure, context.revision)
        return reply

    def matrix(self, request: pb.MatrixRequest) -> Iterator[pb.MatrixResponse]:
        context = self._context(request)
        columns = request.columns if request.HasField("columns") else None
        parts: Iterator[Floats]
        if holds_samples(request.rows) and holds_samples(columns or request.rows):
            lefts = decode_samples(request.rows, _LEFT)
            rights = lefts if columns is None else decode_samples(columns, _RIGHT)
            shape = len(lefts), len(rights)
            check_limit("the number of matrix cells", shape[0] * shape[1], MATRIX_CELLS)
            check_limit("the number of right samples", shape[1], PAIRS_PER_CALL)
            parts = (context.score_samples([left] * len(rights), rights) for left in lefts)
        else:
            scorer, left, right = context.bind(request.rows, columns)
            shape, parts = (len(left), len(right)), matrix(scorer, left, right)
        for scores in chain([next(parts, np.empty(0))], parts):
            reply = pb.MatrixResponse(row_count=shape[0], column_count=shape[1])
            put_array(reply, "scores", scores)
            encode_computed(reply.computed, context.measure, context.revision)
            yield reply

    def explain(self, request: pb.ExplainRequest) -> Iterator[pb.ExplainResponse]:
        context = self._context(request)
        if context.measure.spec.of_samples:
            raise InvalidInput(f"{context.measure.name} has no features to explain a score by")
        samples = _paired_samples(request.left, request.right)
        if samples and len(samples[0]) == 1:
            found = explain(*context.bind_samples(samples[0][0], samples[1][0]))
        else:
            found = explain(*context.bind(request.left, request.right))
        sizes = encoded_sizes(found.features) + 8 * _NUMBERS_PER_FEATURE
        for start, stop in list(cut_by_size(sizes, REPLY_PART_BYTES)) or [(0, 0)]:
            reply = pb.ExplainResponse(score=found.score, rest=found.rest)
            encode_keys(reply.features, found.features[start:stop])
            for field in ("contributions", "left", "right"):
                put_array(reply, field, getattr(found, field)[start:stop])
            encode_computed(reply.computed, context.measure, context.revision)
            yield reply

    def list_measures(self, request: pb.ListMeasuresRequest) -> pb.ListMeasuresResponse:
        if request.HasField("measure"):
            measures = [decode_measure(request.measure)]
        else:
            measures = [resolve({"name": name}) for name in SPECS]
        return pb.ListMeasuresResponse(measures=map(_describe, measures))

    def _context(self, request: _Request) -> _Context:
        if not request.collection:
            return _Context(decode_measure(request.measure), decode_analyzer(request.analyzer))
        if request.analyzer.ListFields():
            raise InvalidInput("`analyzer` cannot be given with a collection, which has its own")
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        config, snapshot = version.state.config, version.state.snapshot
        measure = decode_measure(request.measure, config)
        return _Context(measure, config.analyzer, snapshot, version.revision)


def _paired_samples(
    left: items_pb2.Operand, right: items_pb2.Operand
) -> tuple[list[Sample], list[Sample]] | None:
    if not (holds_samples(left) and holds_samples(right)):
        return None
    lefts, rights = decode_samples(left, _LEFT), decode_samples(right, _RIGHT)
    if len(lefts) != len(rights):
        raise InvalidInput(f"there are {len(lefts)} left items but {len(rights)} right items")
    check_limit("the number of pairs", len(lefts), PAIRS_PER_CALL)
    return lefts, rights


def _describe(measure: Measure) -> pb.MeasureInfo:
    lowest, highest = sorted(reported(measure.formula, end) for end in measure.raw_range)
    info = pb.MeasureInfo(
        formula=measure.spec.formula,
        larger_is_nearer=measure.larger_is_nearer,
        lowest=lowest,
        highest=highest,
        unit=measure.unit,
        symmetric=measure.symmetric,
        identity=measure.identity,
        metric=measure.metric,
        parameters=measure.spec.parameters,
    )
    set_enum(info, "name", measure.name)
    return info
