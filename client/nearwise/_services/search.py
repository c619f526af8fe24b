"""Searches and recommendations."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput, LimitExceeded
from nearwise._inputs.fields import fill, write_measure
from nearwise._inputs.foreign import is_scipy
from nearwise._inputs.item import is_number_list, write_item
from nearwise._inputs.items import as_rows, one_item
from nearwise._inputs.keys import Keys, as_keys, one_key, write_key
from nearwise._inputs.options import Within
from nearwise._inputs.rows import Rows
from nearwise._inputs.split import spans
from nearwise._inputs.tastes import Opinions, Tastes, as_taste, as_tastes
from nearwise._operation import D, operation
from nearwise._results.hits import Hits, HitsBatch
from nearwise._results.metadata import read_record
from nearwise._results.texts import read_text
from nearwise._services.collection_handle import CollectionHandle
from nearwise._services.common import gather_hits
from nearwise._services.compare import write_operand
from nearwise._transport.steps import Steps
from nearwise._types import ItemLike, ItemsLike, Key, KeysLike, Where
from nearwise.v1 import search_service_pb2 as pb

# Up to this many hits, a message for each costs less than a stream of columns.
FEW_HITS = 100
_OPTIONS = set(pb.SearchOptions.DESCRIPTOR.fields_by_name) - {"measure"}


def write_options(message: pb.SearchOptions, measure: str | None, keywords: dict[str, Any]) -> Any:
    """Fills the options that `keywords` names. The other keywords are the measure's."""
    parameters = {name: keywords.pop(name) for name in keywords.keys() - _OPTIONS}
    if measure is not None or parameters:
        write_measure(message.measure, measure, parameters)
    fields = keywords.get("with_metadata")
    if not (fields is None or isinstance(fields, bool | np.bool_)):
        fill(message, metadata_fields=[fields] if isinstance(fields, str) else fields)
        keywords["with_metadata"] = bool(message.metadata_fields)
    return fill(message, **keywords)


def _read_hits(reply: pb.SearchResponse, options: pb.SearchOptions) -> Hits:
    ids: list[Any] = reply.ids.strings[:] or reply.ids.integers[:]
    if ids:
        return Hits(ids, np.array(reply.scores[:]), None, reply.computed)
    hits = reply.hits[:]
    if hits and hits[0].id.HasField("text"):
        ids = [hit.id.text for hit in hits]
    else:
        ids = [hit.id.integer for hit in hits]
    metadata = [read_record(hit.metadata) for hit in hits] if options.with_metadata else None
    texts = [read_text(hit.text) for hit in hits] if options.with_text else None
    scores = np.array([hit.score for hit in hits], np.float64)
    return Hits(ids, scores, metadata, reply.computed, texts)


def _gather(
    request_for: Callable[[slice], Any], parts: list[slice], options: pb.SearchOptions
) -> Steps[HitsBatch]:
    return gather_hits(
        request_for, parts, with_metadata=options.with_metadata, with_text=options.with_text
    )


class Searches(CollectionHandle[D]):
    @operation
    def search(
        self,
        /,
        item: ItemLike = None,
        k: int | None = None,
        *,
        id: Key | None = None,
        measure: str | None = None,
        threshold: float | None = None,
        where: Where | None = None,
        exclude: KeysLike | None = None,
        within: Within | None = None,
        offset: int | None = None,
        boost: str | None = None,
        group_by: str | None = None,
        per_group: int | None = None,
        with_metadata: bool | Sequence[str] = False,
        with_text: bool = False,
        **parameters: Any,
    ) -> Steps[Hits]:
        """Finds the stored items nearest to `item`, or to the stored item `id`, which is left out.

        It returns the best `k`, by default 10; a `threshold` without `k` returns all that reach
        it. `where` filters by metadata, `exclude` by id and `within` by distance in a graph, all
        before the best are chosen. `boost` names a numeric field that multiplies each score,
        `group_by` keeps the best `per_group` hits (by default 1) with each value of a field, and
        `offset` then passes over so many hits. `with_metadata` is True or a list of fields.
        Other keywords are the measure's parameters.
        """
        if (item is None) == (id is None):
            raise InvalidInput("give either an item to search for, or the id of a stored one")
        records = self._holds_records
        if is_number_list(item) and not records:
            yield from self._check_number_lists("item")
        request = pb.SearchRequest(collection=self.name, columnar=True)
        given = {
            "k": k,
            "threshold": threshold,
            "where": where,
            "exclude": exclude,
            "within": within,
            "offset": offset,
            "boost": boost,
            "group_by": group_by,
            "per_group": per_group,
            "with_metadata": None if with_metadata is False else with_metadata,
            "with_text": None if with_text is False else with_text,
        }
        parameters |= {name: value for name, value in given.items() if value is not None}
        options = request.options
        if parameters or measure is not None:
            write_options(options, measure, parameters)
        is_columnar = is_scipy(item) or (records and id is None)
        if (threshold is None if k is None else k <= FEW_HITS) and not is_columnar:
            if id is None:
                write_item(request.item, item, "item")
            else:
                write_key(request.id, id, "id")
            try:
                return _read_hits((yield request), options)
            except LimitExceeded:
                # Bulky metadata or text can overflow one reply, but not a stream.
                if not (options.with_metadata or with_text):
                    raise
        query = one_item(item, "item", records=records) if id is None else one_key(id, "id")
        return (yield from self._search_batch(query, options))[0]

    @operation
    def search_many(
        self,
        /,
        items: ItemsLike = None,
        k: int | None = None,
        *,
        ids: KeysLike | None = None,
        measure: str | None = None,
        **options: Any,
    ) -> Steps[HitsBatch]:
        """Searches for each of many `items` or stored `ids`, with the options of `search`."""
        if (items is None) == (ids is None):
            raise InvalidInput("give either items to search for, or the ids of stored ones")
        records = self._holds_records
        queries = as_rows(items, "items", records=records) if ids is None else as_keys(ids, "ids")
        if isinstance(queries, Rows) and queries.has_number_lists:
            yield from self._check_number_lists("items")
        chosen = write_options(pb.SearchOptions(), measure, {"k": k, **options})
        return (yield from self._search_batch(queries, chosen))

    def _search_batch(self, queries: Rows | Keys, options: pb.SearchOptions) -> Steps[HitsBatch]:
        def request_for(span: slice) -> pb.SearchBatchRequest:
            request = pb.SearchBatchRequest(collection=self.name, options=options)
            write_operand(request.queries, queries, span)
            return request

        return _gather(request_for, spans(queries=queries), options)

    @operation
    def recommend(
        self,
        /,
        positive: Opinions,
        negative: Opinions | None = None,
        k: int | None = None,
        *,
        measure: str | None = None,
        **options: Any,
    ) -> Steps[Hits]:
        """Ranks items by summed similarity to the `positive` ids, less that to the `negative` ones.

        Each is a list of ids or a dict from id to weight, and none of them is recommended. It takes
        the options of `search`, and a measure under which larger is nearer. An id that is not
        stored raises `NotFound`, or with `ignore_missing=True` is passed over.
        """
        tastes = Tastes([as_taste(positive, negative)])
        return (yield from self._recommend(tastes, measure, {"k": k, **options}))[0]

    @operation
    def recommend_many(
        self,
        /,
        positives: Iterable[Opinions],
        negatives: Iterable[Opinions | None] | None = None,
        k: int | None = None,
        *,
        measure: str | None = None,
        **options: Any,
    ) -> Steps[HitsBatch]:
        """Recommends for many at once: `positives` and `negatives` have one entry a query."""
        tastes = as_tastes(positives, negatives)
        return (yield from self._recommend(tastes, measure, {"k": k, **options}))

    def _recommend(
        self, tastes: Tastes, measure: str | None, keywords: dict[str, Any]
    ) -> Steps[HitsBatch]:
        ignore_missing = keywords.pop("ignore_missing", None)
        options = write_options(pb.SearchOptions(), measure, keywords)

        def request_for(span: slice) -> Any:
            chosen = tastes.messages[span]
            request = pb.RecommendRequest(collection=self.name, tastes=chosen, options=options)
            return fill(request, ignore_missing=ignore_missing)

        return _gather(request_for, spans(tastes=tastes), options)
