"""Checking tables for drift, and keeping baselines to check against."""

from collections.abc import Iterable, Sequence
from typing import Any

from nearwise._inputs.fields import fill
from nearwise._inputs.observations import Piece, as_pieces
from nearwise._inputs.scalars import check_text
from nearwise._inputs.split import PART_BYTES
from nearwise._operation import D, Handle, operation
from nearwise._results.drift import BaselineInfo, DriftReport, read_baseline, read_report
from nearwise._services.common import list_names
from nearwise._transport.driver import new_request_id
from nearwise._transport.steps import Steps, Upload
from nearwise._types import TableLike
from nearwise.v1 import drift_service_pb2 as pb


class _Parts(Sequence[Any]):
    """The messages that carry some tables. All but the first are written as they are sent."""

    def __init__(self, first: Any, **tables: Iterable[Piece]) -> None:
        self._contents: list[list[tuple[str, Piece]]] = [[]]
        room = PART_BYTES
        for field, pieces in tables.items():
            for piece in pieces:
                if piece.nbytes > room and self._contents[-1]:
                    self._contents.append([])
                    room = PART_BYTES
                self._contents[-1].append((field, piece))
                room -= piece.nbytes
        self._first = self._filled(first, 0)

    def __len__(self) -> int:
        return len(self._contents)

    def __getitem__(self, position: Any) -> Any:
        return self._filled(type(self._first)(), position) if position else self._first

    def _filled(self, message: Any, position: int) -> Any:
        for field, piece in self._contents[position]:
            piece.write(getattr(message, field))
        if isinstance(message, pb.CreateBaselineRequest):
            message.last = position == len(self) - 1
        return message


class Drift(Handle[D]):
    @operation
    def drift(
        self,
        before: TableLike | str,
        after: TableLike,
        alpha: float = 0.05,
        *,
        min_score: float | None = None,
        ignore: Iterable[str] | str = (),
    ) -> Steps[DriftReport]:
        """Says which columns of `after` differ from `before`, a table or a baseline's name.

        A table is a data frame, a dict of columns or a list of dicts. If nothing has changed, the
        chance that any column is said to have drifted is at most `alpha`. A change whose score is
        below `min_score`, by default 0.015, is negligible. `ignore` names columns to leave out.
        """
        ignored = [ignore] if isinstance(ignore, str) else list(ignore)
        request = fill(pb.CheckDriftRequest(), alpha=alpha, min_score=min_score, ignore=ignored)
        tables = {}
        if isinstance(before, str):
            request.baseline = check_text(before, "before")
        else:
            tables["before"] = as_pieces(before, "before", ignored)
        tables["after"] = as_pieces(after, "after", ignored)
        return read_report((yield Upload(_Parts(request, **tables))))

    @operation
    def create_baseline(
        self, name: str, table: TableLike, *, replace: bool = False
    ) -> Steps[BaselineInfo]:
        """Stores a compact profile of a table, for `drift(name, after)` to check against."""
        request = fill(pb.CreateBaselineRequest(request_id=new_request_id()), replace=replace)
        request.baseline = check_text(name, "name")
        reply = yield Upload(_Parts(request, table=as_pieces(table, "table")))
        self._driver.wrote(reply.info.revision)
        return read_baseline(reply.info)

    @operation
    def baseline(self, name: str) -> Steps[BaselineInfo]:
        """Describes the baseline of this name, or raises `NotFound`."""
        reply = yield pb.GetBaselineRequest(baseline=check_text(name, "name"))
        return read_baseline(reply.info)

    @operation
    def baselines(self) -> Steps[list[str]]:
        """Returns the names of the baselines, in order."""
        return (yield from list_names(pb.ListBaselinesRequest()))

    @operation
    def drop_baseline(self, name: str) -> Steps[None]:
        """Removes a baseline, or raises `NotFound`."""
        name = check_text(name, "name")
        reply = yield pb.DropBaselineRequest(baseline=name, request_id=new_request_id())
        self._driver.wrote(reply.revision)
