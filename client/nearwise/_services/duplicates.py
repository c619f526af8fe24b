"""Groups of near-duplicates, among stored items or among names given in the call."""

from collections.abc import Iterable, Sequence
from typing import Any

from nearwise._inputs.fields import fill, write_measure
from nearwise._inputs.foreign import values_of
from nearwise._inputs.metadata import as_metadata
from nearwise._inputs.options import Analyzer
from nearwise._inputs.scalars import is_missing
from nearwise._operation import D, Handle, operation
from nearwise._results.duplicates import Duplicates
from nearwise._services.collection_handle import CollectionHandle
from nearwise._transport.steps import Steps
from nearwise._types import TableLike, Where
from nearwise.v1 import duplicate_service_pb2 as pb


def field_names(same: str | Sequence[str] | None) -> Sequence[str] | None:
    return [same] if isinstance(same, str) else same


class StoredDuplicates(CollectionHandle[D]):
    @operation
    def duplicates(
        self,
        /,
        threshold: float | None = None,
        same: str | Sequence[str] | None = None,
        *,
        measure: str | None = None,
        where: Where | None = None,
        **parameters: Any,
    ) -> Steps[Duplicates]:
        """Returns the groups of items that chains of pairs which reach `threshold` join.

        Under a similarity of at most 1, `threshold` is 0.8 by default. `same` names metadata
        fields on which a pair must agree. Memory grows with the items, not with the pairs.
        """
        request = pb.FindDuplicatesRequest(collection=self.name)
        fill(request, threshold=threshold, same=field_names(same), where=where)
        write_measure(request.measure, measure, parameters)
        return Duplicates((yield request))


class InlineDuplicates(Handle[D]):
    @operation
    def duplicates(
        self,
        /,
        names: Iterable[str | None],
        threshold: float | None = None,
        same: str | Sequence[str] | None = None,
        *,
        metadata: TableLike = None,
        measure: str | None = None,
        analyzer: Analyzer | None = None,
        **parameters: Any,
    ) -> Steps[Duplicates]:
        """Groups misspelt names without storing them, and returns their positions.

        By default it takes the cosine of their runs of three characters, of which the commonest
        weigh less, at a threshold that rises with the number of names. `same` names columns of
        `metadata` on which a pair must agree.
        """
        request = fill(pb.FindDuplicatesRequest(), threshold=threshold, same=field_names(same))
        given = values_of(names, "names")
        texts = [name if isinstance(name, str) or not is_missing(name) else "" for name in given]
        fill(request.names, texts=texts, analyzer=analyzer).SetInParent()
        if metadata is not None:
            as_metadata(metadata).write(request.names.metadata)
        write_measure(request.measure, measure, parameters)
        return Duplicates((yield request))
