"""InformationService."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from nearwise.v1 import information_service_pb2 as pb
from nearwise.v1 import measure_pb2
from nearwise.wire import get_array, put_array
from nearwise_server.api.codecs.analyzers import decode_analyzer
from nearwise_server.api.codecs.enums import enum_name
from nearwise_server.api.codecs.items import decode_items
from nearwise_server.api.codecs.measures import decode_parameters, decode_smoothing
from nearwise_server.api.codecs.samples import decode_bins, decode_sample
from nearwise_server.api.codecs.tables import decode_table
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import PAIRS_PER_CALL, REPLY_PART_BYTES, check_limit
from nearwise_server.core.parallel import in_parallel, spans
from nearwise_server.information import mutual
from nearwise_server.information.independence import independence_p_value
from nearwise_server.information.joint import Joint, Variable
from nearwise_server.information.method import Estimation
from nearwise_server.items import samples, text
from nearwise_server.items.bins import Bins
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.compare import compare
from nearwise_server.measures.measure import Measure, resolve, unit_of
from nearwise_server.search.operands import Operand, bind

_VALUES_A_PART = REPLY_PART_BYTES // 8
# Fewer observations than this are coded faster than they are handed to another thread.
_WORTH_A_THREAD = 1 << 15


class Handler:
    def __init__(self, _: Catalog) -> None:
        pass

    def entropy(self, request: pb.EntropyRequest) -> pb.EntropyResponse:
        analyzer = decode_analyzer(request.analyzer)
        measure = _entropy_measure(request, analyzer)
        items = decode_items(request.items, analyzer)
        check_limit("the number of items", len(items), PAIRS_PER_CALL)
        bound = bind(None, measure, [Operand("item", items)])
        options = pb.InformationOptions(
            base=measure.parameters["base"], smoothing=request.smoothing
        )
        reply = pb.EntropyResponse(conventions=_conventions(options))
        put_array(reply, "values", compare(bound.scorer, bound.sides[0], bound.sides[0]))
        return reply

    def mutual_information(
        self, request: pb.MutualInformationRequest
    ) -> pb.MutualInformationResponse:
        method, bins, divisor = _decode_options(request.options)
        match [name for name in ("table", "x", "y") if request.HasField(name)]:
            case ["table"] if bins:
                raise InvalidInput("`bins` are for observations; a table is counted already")
            case ["table"]:
                table = _decode_joint(request)
                value, joint = mutual.of_table(table, method), partial(Joint.of_table, table)
                if request.with_p_value:
                    mutual.check_counts(table, "a p-value")
            case ["x", "y"]:
                pair = [decode_sample(request.x, "x"), decode_sample(request.y, "y")]
                x, y = _variables(pair, bins)
                value, joint = mutual.of_variables(x, y, method), partial(Joint.of_variables, x, y)
            case _:
                raise InvalidInput("give either `table`, or both `x` and `y`")
        conventions = _conventions(request.options)
        p_value = independence_p_value(joint()) if request.with_p_value else None
        return pb.MutualInformationResponse(
            value=value / divisor, conventions=conventions, p_value=p_value
        )

    def mutual_information_matrix(
        self, request: pb.MutualInformationMatrixRequest
    ) -> Iterator[pb.MutualInformationMatrixResponse]:
        method, bins, divisor = _decode_options(request.options)
        frame = decode_table(request.table, "table")
        observed = [samples.Sample(one, None, f"column {quote(one.name)}") for one in frame]
        values = mutual.of_all_pairs(_variables(observed, bins), method).ravel() / divisor
        conventions = _conventions(request.options)
        # The names go alone, as there can be a whole part's worth.
        yield pb.MutualInformationMatrixResponse(names=frame.columns, conventions=conventions)
        for start, stop in spans(len(values), _VALUES_A_PART):
            reply = pb.MutualInformationMatrixResponse(conventions=conventions)
            put_array(reply, "values", values[start:stop])
            yield reply


def _entropy_measure(request: pb.EntropyRequest, analyzer: Analyzer) -> Measure:
    """An item's entropy is its cross entropy against itself, smoothing and refusals included."""
    shared = ("base", "smoothing", "dimension")
    given = {field.name: value for field, value in request.ListFields() if field.name in shared}
    return _as_entropy(given, analyzer) if given else _PLAIN_ENTROPY


def _as_entropy(given: dict[str, Any], analyzer: Analyzer) -> Measure:
    parameters = decode_parameters(measure_pb2.Measure(**given), analyzer)
    measure = resolve(parameters | {"name": "cross_entropy"})
    return replace(measure, spec=replace(measure.spec, name="entropy"))


_PLAIN_ENTROPY = _as_entropy({}, Analyzer())


def _decode_options(options: pb.InformationOptions) -> tuple[Estimation, Bins | None, float]:
    """Returns the method, the default bins, and what to divide a value in nats by."""
    method = Estimation(
        enum_name(options, "estimator", "plugin"),
        enum_name(options, "normalize", "none"),
        decode_smoothing(options.smoothing, Analyzer()),
    )
    divisor = math.log(_base(options))
    return method, decode_bins(options.bins, "bins"), divisor if method.normalize == "none" else 1


def _base(options: pb.InformationOptions) -> float:
    """Returns the base, with the default and the range that the measures have."""
    return _checked_base(options.base if options.HasField("base") else None)


@lru_cache
def _checked_base(base: float | None) -> float:
    given = {} if base is None else {"base": base}
    return float(resolve(given | {"name": "cross_entropy"}).parameters["base"])


def _conventions(options: pb.InformationOptions) -> pb.Conventions:
    conventions = pb.Conventions(options=options)
    resolved = conventions.options
    resolved.base = _base(options)
    resolved.estimator = options.estimator or pb.ESTIMATOR_PLUGIN
    resolved.normalize = options.normalize or pb.NORMALIZATION_NONE
    resolved.smoothing.ClearField("background")
    if options.smoothing.WhichOneof("method") in (None, "none"):
        resolved.smoothing.none = True
    if resolved.normalize == pb.NORMALIZATION_NONE:
        conventions.unit = unit_of(resolved.base)
    return conventions


def _decode_joint(request: pb.MutualInformationRequest) -> Floats:
    values, width = get_array(request.table.values, np.float64), request.table.width
    if not 0 < width <= len(values) or len(values) % width:
        raise InvalidInput(f"table has {len(values)} values, not one or more rows of width {width}")
    return values.reshape(-1, width)


def _variables(observed: list[samples.Sample], bins: Bins | None) -> list[Variable]:
    long = any(len(sample.values) > _WORTH_A_THREAD for sample in observed)
    return list((in_parallel if long else map)(lambda sample: Variable.of(sample, bins), observed))


def warm_up() -> None:
    samples.warm_up()
    text.warm_up()
    variable = Variable.of(samples.Sample(pl.Series([0, 0, 1])), None)
    mutual.of_variables(variable, variable, Estimation(normalize="ami"))
