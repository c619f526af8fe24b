"""Creating, finding and dropping collections."""

from collections.abc import Mapping, Sequence
from typing import Any

from nearwise._errors import InvalidInput
from nearwise._inputs.documents import write_fields
from nearwise._inputs.fields import fill, write_measure
from nearwise._inputs.options import Analyzer
from nearwise._inputs.scalars import check_text
from nearwise._operation import D, Handle, operation
from nearwise._services.analysis import CollectionAnalysis
from nearwise._services.collection_handle import refuse_number_lists
from nearwise._services.common import list_names, write
from nearwise._services.compare import StoredComparisons
from nearwise._services.duplicates import StoredDuplicates
from nearwise._services.items import Items, as_batch
from nearwise._services.joins import Joins
from nearwise._services.search import Searches
from nearwise._transport.blocking import Blocking
from nearwise._transport.steps import Steps
from nearwise._types import ItemsLike, KeysLike, TableLike
from nearwise.v1 import collection_service_pb2 as pb


class Collection(
    Items[D],
    Searches[D],
    Joins[D],
    StoredDuplicates[D],
    StoredComparisons[D],
    CollectionAnalysis[D],
):
    """A named collection on a server. It holds no data, and is safe to share between threads."""

    def __len__(self: "Collection[Blocking]") -> int:
        if not isinstance(self._driver, Blocking):
            raise TypeError("len() cannot be awaited; use `await collection.count()`")
        return self.count()

    def __bool__(self) -> bool:
        return True


class Collections(Handle[D]):
    @operation
    def create_collection(
        self,
        /,
        name: str,
        *,
        kind: str | None = None,
        measure: str | None = None,
        analyzer: Analyzer | None = None,
        fields: Mapping[str, float] | Sequence[str] | None = None,
        store_text: bool | None = None,
        exist_ok: bool = False,
        replace: bool = False,
        ids: KeysLike | None = None,
        items: ItemsLike = None,
        metadata: TableLike = None,
        **parameters: Any,
    ) -> Steps[Collection[D]]:
        """Creates a collection: "sparse" unless `kind` is "dense" or "records".

        Records are compared by Gower under `schema`, or one that the first write gives. With
        `fields`, a dict from name to weight, an item is a dict or row of texts. Text is kept, to be
        returned and reindexed, unless `store_text` is False.

        `measure`, by default cosine, and the other keywords are the defaults of its queries. If
        the name is taken, `exist_ok` keeps that collection and `replace` swaps it out. `ids`,
        `items` and `metadata`, or `items=nw.LongTable(...)`, fill it in the same atomic step.
        """
        if kind is None and (measure == "gower" or parameters.get("schema") is not None):
            kind = "records"
        request = fill(
            pb.CreateCollectionRequest(), kind=kind, analyzer=analyzer, store_text=store_text
        )
        if fields is not None:
            write_fields(request.fields, fields)
        fill(request, exist_ok=exist_ok, replace=replace).collection = check_text(name, "name")
        write_measure(request.measure, measure, parameters)
        requests = [request]
        if items is not None:
            names = [field.name for field in request.fields]
            batch = as_batch(ids, items, metadata, records=kind == "records", fields=names)
            if batch.items is not None and batch.items.has_number_lists:
                refuse_number_lists(request.kind, "items")
            requests += batch.requests(pb.UpsertRequest)
        elif ids is not None or metadata is not None:
            raise InvalidInput("ids and metadata need items")
        reply = yield from write(self._driver, pb.BulkWriteRequest, requests)
        created = reply.info if items is None else request
        return Collection(self, name, created.kind, created.fields)

    @operation
    def collection(self, name: str) -> Steps[Collection[D]]:
        """Returns the collection of this name, or raises `NotFound`."""
        reply = yield pb.GetCollectionRequest(collection=check_text(name, "name"))
        return Collection(self, name, reply.info.kind, reply.info.fields)

    @operation
    def collections(self) -> Steps[list[str]]:
        """Returns the names of the collections, in order."""
        return (yield from list_names(pb.ListCollectionsRequest()))

    @operation
    def drop_collection(self, name: str) -> Steps[None]:
        """Removes a collection and its items, or raises `NotFound`."""
        request = pb.DropCollectionRequest(collection=check_text(name, "name"))
        yield from write(self._driver, pb.BulkWriteRequest, [request])
