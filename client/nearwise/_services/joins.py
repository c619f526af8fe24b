"""The near pairs within a collection, or between two."""

from collections.abc import Callable, Sequence
from typing import Any

from nearwise._inputs.fields import fill
from nearwise._operation import D, operation, streaming_operation
from nearwise._progress import Progress
from nearwise._results.pairs import Pairs, join_pairs, read_pairs
from nearwise._services.collection_handle import CollectionHandle
from nearwise._services.duplicates import field_names
from nearwise._services.search import write_options
from nearwise._transport.steps import Gather, Steps, Stream
from nearwise._types import Where
from nearwise.v1 import search_service_pb2 as pb


class Joins(CollectionHandle[D]):
    @operation
    def join(
        self,
        /,
        threshold: float | None = None,
        k: int | None = None,
        *,
        other: str | CollectionHandle[Any] | None = None,
        same: str | Sequence[str] | None = None,
        measure: str | None = None,
        where: Where | None = None,
        with_metadata: bool | Sequence[str] = False,
        progress: bool | None = None,
        **options: Any,
    ) -> Steps[Pairs]:
        """Finds the pairs that reach `threshold`, or each item's best `k`, here or in `other`.

        Within one collection no item pairs with itself, and a threshold alone gives each pair
        once under a symmetric measure. `same` names metadata fields on which a pair must agree.
        It also takes the options of `search`. A long join shows a progress bar on a terminal,
        unless `progress` says otherwise.
        """
        options.update(threshold=threshold, k=k, where=where, with_metadata=with_metadata)
        request = self._join_request(other, same, measure, options)
        with Progress(f"Joining {self.name}", progress) as bar:

            def decode(reply: pb.JoinResponse) -> Pairs:
                bar.show(reply.done, reply.total)
                return read_pairs(reply, request.options.with_metadata)

            return join_pairs((yield Gather(request, decode)))

    @streaming_operation
    def iter_join(
        self,
        /,
        threshold: float | None = None,
        k: int | None = None,
        *,
        other: str | CollectionHandle[Any] | None = None,
        same: str | Sequence[str] | None = None,
        measure: str | None = None,
        progress: Callable[[int, int], object] | None = None,
        **options: Any,
    ) -> Stream[Pairs]:
        """Gives the pairs of `join` in chunks, in bounded memory. Leaving the loop cancels it.

        `progress` is called with the number of left items done, and their total.
        """
        request = self._join_request(
            other, same, measure, options | {"threshold": threshold, "k": k}
        )

        def decode(reply: pb.JoinResponse) -> list[Pairs]:
            if progress is not None:
                progress(reply.done, reply.total)
            return [read_pairs(reply, request.options.with_metadata)] if reply.scores else []

        return Stream(request, decode)

    def _join_request(
        self, other: Any, same: Any, measure: str | None, options: dict[str, Any]
    ) -> Any:
        other = other.name if isinstance(other, CollectionHandle) else other
        request = fill(pb.JoinRequest(collection=self.name), other=other, same=field_names(same))
        write_options(request.options, measure, options)
        return request
