"""Entropy and mutual information."""

import itertools
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from nearwise._errors import InvalidInput
from nearwise._inputs.fields import fill
from nearwise._inputs.foreign import is_scipy
from nearwise._inputs.item import Sample, write_sample
from nearwise._inputs.items import as_rows, one_item
from nearwise._inputs.options import Analyzer, Smoothing
from nearwise._inputs.rows import Rows, VectorRows
from nearwise._inputs.split import PAIRS_PER_CALL, cut, spans
from nearwise._inputs.tables import Table, as_table
from nearwise._operation import D, Handle, numeric_operation, operation
from nearwise._results.details import Detailed
from nearwise._results.messages import joined, read_floats
from nearwise._services.common import first_value, gather_values
from nearwise._transport.steps import Steps
from nearwise._types import Floats, ItemLike, ItemsLike, TableLike
from nearwise.v1 import information_service_pb2 as pb
from nearwise.wire import put_array


class EntropyOptions(TypedDict, total=False):
    base: float | None
    smoothing: Smoothing | None
    dimension: int | None
    analyzer: Analyzer | None


class InformationOptions(TypedDict, total=False):
    base: float | None
    smoothing: Smoothing | None
    estimator: Literal["plugin", "miller_madow", "shrinkage"] | None
    normalize: Literal["none", "nmi", "ami"] | None
    bins: Any


@dataclass(frozen=True)
class Dependence:
    """The mutual information of two variables, and the p-value of their being independent."""

    value: float
    p_value: float


def _entropies(rows: Rows, options: EntropyOptions) -> Steps[Detailed[Floats]]:
    def request_for(span: slice) -> Any:
        request = fill(pb.EntropyRequest(), **options)
        rows.write(request.items, span)
        return request

    return gather_values(request_for, spans(items=rows, most_rows=PAIRS_PER_CALL), "values")


def _mutual_request(x: Any, y: Any, table: Any, options: InformationOptions) -> Any:
    request = pb.MutualInformationRequest()
    fill(request.options, **options)
    if (x is None) != (y is None) or (x is None) == (table is None):
        raise InvalidInput("give either table, or both x and y")
    if table is None:
        for name, values in (("x", x), ("y", y)):
            sample = values if isinstance(values, Sample) else Sample(values)
            write_sample(getattr(request, name), sample, name)
    else:
        rows = as_rows(table.toarray() if is_scipy(table) else table, "table")
        if not isinstance(rows, VectorRows):
            raise InvalidInput("table must be rows of numbers, one row a value of x")
        request.table.width = rows.matrix.shape[1]
        put_array(request.table, "values", rows.matrix)
    return request


def _column_groups(table: Table) -> list[list[int]]:
    """Returns groups of columns that each fit a request, with every pair together in some group."""
    sizes = np.array([column.nbytes for column in table.columns.values()], np.int64)
    blocks = [list(range(span.start, span.stop)) for span in cut(sizes, len(sizes))]
    return [first + second for first, second in itertools.combinations(blocks, 2)] or blocks


class Information(Handle[D]):
    @numeric_operation
    def entropy(self, item: ItemLike, **options: Unpack[EntropyOptions]) -> Steps[Detailed[float]]:
        """Returns the entropy of counts or probabilities, in bits unless `base` says otherwise.

        `dimension` is the size of the support that `smoothing` spreads over.
        """
        return first_value((yield from _entropies(one_item(item, "item"), options)))

    @numeric_operation
    def entropy_many(
        self, items: ItemsLike, **options: Unpack[EntropyOptions]
    ) -> Steps[Detailed[Floats]]:
        """Returns the entropy of each item."""
        return (yield from _entropies(as_rows(items, "items"), options))

    @numeric_operation
    def mutual_information(
        self,
        x: Any = None,
        y: Any = None,
        *,
        table: Any = None,
        **options: Unpack[InformationOptions],
    ) -> Steps[Detailed[float]]:
        """Returns the mutual information of paired observations `x` and `y`, or of a joint `table`.

        Continuous values need `bins`: a count or rising edges, here or in a `nw.Sample` for each.
        """
        reply = yield _mutual_request(x, y, table, options)
        return Detailed(reply.value, reply.conventions)

    @operation
    def mutual_information_test(
        self,
        x: Any = None,
        y: Any = None,
        *,
        table: Any = None,
        **options: Unpack[InformationOptions],
    ) -> Steps[Dependence]:
        """As `mutual_information`, with the chance that independent variables share as much."""
        reply = yield fill(_mutual_request(x, y, table, options), with_p_value=True)
        return Dependence(reply.value, reply.p_value)

    @numeric_operation
    def mutual_information_matrix(
        self, frame: TableLike, **options: Unpack[InformationOptions]
    ) -> Steps[Detailed[Floats]]:
        """Returns the mutual information of every pair of a frame's columns, in their order."""
        table = as_table(frame, "frame")
        names = list(table.columns)
        matrix = np.empty((len(names), len(names)))
        for chosen in _column_groups(table):
            request = pb.MutualInformationMatrixRequest()
            fill(request.options, **options)
            Table({names[i]: table.columns[names[i]] for i in chosen}, len(table)).write(
                request.table
            )
            replies = yield request
            values = joined(read_floats(reply.values) for reply in replies)
            matrix[np.ix_(chosen, chosen)] = values.reshape(len(chosen), len(chosen))
        return Detailed(matrix, replies[0].conventions)
