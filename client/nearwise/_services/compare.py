"""Scores of given items, inline or stored."""

from collections.abc import Mapping
from typing import Any

from nearwise._errors import InvalidInput
from nearwise._inputs.fields import fill, write_measure
from nearwise._inputs.foreign import is_scipy
from nearwise._inputs.item import is_number_list, write_item
from nearwise._inputs.items import as_rows, one_item, refuse_rising_integers
from nearwise._inputs.keys import Keys, as_keys, one_key
from nearwise._inputs.options import Analyzer
from nearwise._inputs.rows import Rows
from nearwise._inputs.split import PAIRS_PER_CALL, spans
from nearwise._operation import D, Handle, numeric_operation, operation
from nearwise._results.details import Detailed, detached
from nearwise._results.explanation import Explanation
from nearwise._results.info import MeasureInfo
from nearwise._results.messages import read_into
from nearwise._services.collection_handle import CollectionHandle
from nearwise._services.common import gather_matrix, gather_values
from nearwise._transport.steps import Steps
from nearwise._types import Floats, ItemLike, ItemsLike, Key, KeysLike
from nearwise.v1 import compare_service_pb2 as pb
from nearwise.v1 import items_pb2


def write_operand(message: items_pb2.Operand, operand: Rows | Keys, span: slice) -> None:
    if isinstance(operand, Keys):
        operand.write(message.ids, span)
    else:
        operand.write(message.items, span)


def _request(
    kind: type[Any], measure: str | None, parameters: Mapping[str, Any], **fields: Any
) -> Any:
    request = fill(kind(), **fields)
    write_measure(request.measure, measure, parameters)
    return request


def _with_items(request: Any, left: ItemLike, right: ItemLike, measure: str) -> Any:
    if measure == "tanimoto":
        refuse_rising_integers([left], [right])
    _write_one(request.left, left, "left", is_record=measure == "gower")
    _write_one(request.right, right, "right", is_record=measure == "gower")
    return request


def _write_one(operand: items_pb2.Operand, item: ItemLike, field: str, is_record: bool) -> None:
    if is_scipy(item) or is_record:
        one_item(item, field, records=is_record).write(operand.items, slice(0, 1))
    else:
        write_item(operand.items.plain.add(), item, field)


def _rows(items: ItemsLike, field: str, measure: str) -> Rows:
    return as_rows(items, field, records=measure == "gower")


def _with_ids(request: Any, left: Key, right: Key) -> Any:
    one_key(left, "left").write(request.left.ids)
    one_key(right, "right").write(request.right.ids)
    return request


def _pairs(base: Any, lefts: Rows | Keys, rights: Rows | Keys) -> Steps[Detailed[Floats]]:
    def request_for(span: slice) -> Any:
        request = detached(base)
        write_operand(request.left, lefts, span)
        write_operand(request.right, rights, span)
        return request

    parts = spans(lefts=lefts, rights=rights, most_rows=PAIRS_PER_CALL)
    return gather_values(request_for, parts, "scores")


def _matrix(base: Any, rows: Rows | Keys, columns: Rows | Keys | None) -> Steps[Detailed[Floats]]:
    def request_for(down: slice, across: slice | None) -> Any:
        request = detached(base)
        write_operand(request.rows, rows, down)
        if across is not None:
            write_operand(request.columns, rows if columns is None else columns, across)
        return request

    return gather_matrix(request_for, rows, columns, "scores")


class InlineComparisons(Handle[D]):
    @numeric_operation
    def compare(
        self,
        /,
        left: ItemLike,
        right: ItemLike,
        measure: str = "cosine",
        *,
        analyzer: Analyzer | None = None,
        **parameters: Any,
    ) -> Steps[Detailed[float]]:
        """Scores two items. Other keywords are the measure's parameters.

        An undefined score is NaN. `details=True` returns the score with its conventions.
        """
        request = _request(pb.CompareRequest, measure, parameters, analyzer=analyzer)
        reply = yield _with_items(request, left, right, measure)
        return Detailed(reply.scores[0], reply.computed)

    @numeric_operation
    def compare_many(
        self,
        /,
        lefts: ItemsLike,
        rights: ItemsLike,
        measure: str = "cosine",
        *,
        analyzer: Analyzer | None = None,
        **parameters: Any,
    ) -> Steps[Detailed[Floats]]:
        """Scores each left item against the right item in the same position."""
        if measure == "tanimoto":
            refuse_rising_integers(lefts, rights)
        base = _request(pb.CompareRequest, measure, parameters, analyzer=analyzer)
        return (
            yield from _pairs(
                base, _rows(lefts, "lefts", measure), _rows(rights, "rights", measure)
            )
        )

    @numeric_operation
    def matrix(
        self,
        /,
        rows: ItemsLike,
        columns: ItemsLike = None,
        measure: str = "cosine",
        *,
        analyzer: Analyzer | None = None,
        **parameters: Any,
    ) -> Steps[Detailed[Floats]]:
        """Scores every row item against every column item, or against every row item."""
        if isinstance(columns, str):
            raise InvalidInput("columns must be a list of items; for a measure write measure=...")
        if measure == "tanimoto":
            refuse_rising_integers(rows, rows if columns is None else columns)
        base = _request(pb.MatrixRequest, measure, parameters, analyzer=analyzer)
        across = None if columns is None else _rows(columns, "columns", measure)
        return (yield from _matrix(base, _rows(rows, "rows", measure), across))

    @operation
    def explain(
        self,
        /,
        left: ItemLike,
        right: ItemLike,
        measure: str = "cosine",
        *,
        analyzer: Analyzer | None = None,
        **parameters: Any,
    ) -> Steps[Explanation]:
        """Splits the score of two items into each feature's contribution."""
        request = _request(pb.ExplainRequest, measure, parameters, analyzer=analyzer)
        return Explanation((yield _with_items(request, left, right, measure)))

    @operation
    def measures(self) -> Steps[list[MeasureInfo]]:
        """Describes every measure, at its default parameters."""
        reply = yield pb.ListMeasuresRequest()
        return [read_into(MeasureInfo, measure) for measure in reply.measures]

    @operation
    def measure(self, /, measure: str, **parameters: Any) -> Steps[MeasureInfo]:
        """Describes one measure, with the range and the laws that follow from its parameters."""
        reply = yield _request(pb.ListMeasuresRequest, measure, parameters)
        return read_into(MeasureInfo, reply.measures[0])


class StoredComparisons(CollectionHandle[D]):
    @numeric_operation
    def compare(
        self, /, left: Key, right: Key, measure: str | None = None, **parameters: Any
    ) -> Steps[Detailed[float]]:
        """Scores two stored items, by the collection's measure unless another is named."""
        request = _request(pb.CompareRequest, measure, parameters, collection=self.name)
        reply = yield _with_ids(request, left, right)
        return Detailed(reply.scores[0], reply.computed)

    @numeric_operation
    def compare_many(
        self, /, lefts: KeysLike, rights: KeysLike, measure: str | None = None, **parameters: Any
    ) -> Steps[Detailed[Floats]]:
        """Scores each left id against the right id in the same position."""
        base = _request(pb.CompareRequest, measure, parameters, collection=self.name)
        return (yield from _pairs(base, as_keys(lefts, "lefts"), as_keys(rights, "rights")))

    @numeric_operation
    def matrix(
        self,
        /,
        row_ids: KeysLike,
        column_ids: KeysLike | None = None,
        measure: str | None = None,
        **parameters: Any,
    ) -> Steps[Detailed[Floats]]:
        """Scores every row id against every column id, or against every row id."""
        base = _request(pb.MatrixRequest, measure, parameters, collection=self.name)
        across = None if column_ids is None else as_keys(column_ids, "column_ids")
        return (yield from _matrix(base, as_keys(row_ids, "row_ids"), across))

    @operation
    def explain(
        self, /, left: Key, right: Key, measure: str | None = None, **parameters: Any
    ) -> Steps[Explanation]:
        """Splits the score of two stored items into each feature's contribution."""
        request = _request(pb.ExplainRequest, measure, parameters, collection=self.name)
        return Explanation((yield _with_ids(request, left, right)))

    @operation
    def explain_hit(
        self, /, item: ItemLike, id: Key, measure: str | None = None, **parameters: Any
    ) -> Steps[Explanation]:
        """Splits by feature the score that `search(item)` gives the stored item `id`."""
        if is_number_list(item) and not self._holds_records:
            yield from self._check_number_lists("item")
        request = _request(pb.ExplainRequest, measure, parameters, collection=self.name)
        _write_one(request.left, item, "item", self._holds_records)
        one_key(id, "id").write(request.right.ids)
        return Explanation((yield request))
