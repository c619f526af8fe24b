"""What all the calls on one collection share."""

from collections.abc import Sequence
from typing import Any

from nearwise._errors import InvalidInput
from nearwise._inputs.item import TWO_READINGS
from nearwise._operation import D, Handle
from nearwise._transport.steps import Steps
from nearwise.v1 import collection_service_pb2 as pb


class CollectionHandle(Handle[D]):
    def __init__(
        self,
        parent: Handle[D],
        name: str,
        kind: pb.CollectionKind,
        fields: Sequence[pb.TextField] = (),
    ) -> None:
        super().__init__(parent._driver, parent._timeout)
        self.name = name
        self._kind, self._fields = kind, [field.name for field in fields]

    def __repr__(self) -> str:
        return f"<Collection {self.name!r} at {self._driver.settings.address}>"

    @property
    def _holds_records(self) -> bool:
        return self._kind == pb.COLLECTION_KIND_RECORDS

    def _describe(self) -> Steps[Any]:
        reply = yield pb.GetCollectionRequest(collection=self.name)
        self._kind, self._fields = reply.info.kind, [field.name for field in reply.info.fields]
        return reply.info

    def _check_number_lists(self, field: str) -> Steps[None]:
        """Refuses plain lists of numbers unless they can only be vectors."""
        if self._kind != pb.COLLECTION_KIND_DENSE:
            yield from self._describe()  # It may have been replaced by a dense one.
        refuse_number_lists(self._kind, field)


def refuse_number_lists(kind: pb.CollectionKind, field: str) -> None:
    if kind != pb.COLLECTION_KIND_DENSE:
        raise InvalidInput(
            f"{field}: in a sparse collection, a plain list of numbers may be a set or a vector. "
            + TWO_READINGS
        )
