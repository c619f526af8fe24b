"""Steps that several services share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nearwise._inputs.split import Sized, spans
from nearwise._results.details import Detailed, detached
from nearwise._results.hits import HitsBatch, HitsPart, read_hits_part
from nearwise._results.messages import joined, read_floats
from nearwise._transport.driver import Driver, new_request_id
from nearwise._transport.steps import AtOneRevision, Gather, Steps, T, Upload
from nearwise._types import Floats


def write(driver: Driver, bulk: type[Any], parts: Sequence[Any]) -> Steps[Any]:
    """Makes one atomic write: a plain call for one request, else a stream of `bulk` messages."""
    parts[0].request_id = new_request_id()
    if len(parts) == 1:
        reply = yield parts[0]
    else:
        fields = {field.message_type: field.name for field in bulk.DESCRIPTOR.fields}
        wrapped = Wrapped(parts, lambda part: bulk(**{fields[part.DESCRIPTOR]: part}))
        reply = yield Upload(wrapped)
    driver.wrote(reply.info.revision if hasattr(reply, "info") else reply.revision)
    return reply


class Wrapped(Sequence[Any]):
    """The messages of a bulk write. Wrapping copies a part, so each is wrapped as it is sent."""

    def __init__(self, parts: Sequence[Any], wrap: Callable[[Any], Any]) -> None:
        self._parts = parts
        self._wrap = wrap

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, position: Any) -> Any:
        message = self._wrap(self._parts[position])
        message.last = position == len(self) - 1
        return message


def list_names(request: Any) -> Steps[list[str]]:
    names: list[str] = []
    while True:
        page = yield request
        names += page.names
        if not page.next_page_token:
            return names
        request.page_token = page.next_page_token


def _conventions(reply: Any) -> Any:
    names = ("computed", "routed", "conventions")
    return next(getattr(reply, name) for name in names if hasattr(reply, name))


def at_one_revision(read: Callable[[], Steps[T]], call_count: int) -> Steps[T]:
    """Runs a read. If it takes several calls, no write shows in some of them only."""
    if call_count == 1:
        return (yield from read())
    result: T = yield AtOneRevision(read)
    return result


def gather_values(
    request_for: Callable[[slice], Any], parts: list[slice], field: str
) -> Steps[Detailed[Floats]]:
    """Calls a unary RPC once a span, and joins the numbers in each reply's `field`."""

    def read() -> Steps[Detailed[Floats]]:
        values = []
        for span in parts:
            reply = yield request_for(span)
            values.append(read_floats(getattr(reply, field)))
        return Detailed(joined(values), _conventions(reply))

    return at_one_revision(read, len(parts))


def first_value(values: Detailed[Floats]) -> Detailed[float]:
    return Detailed(float(values.value[0]), values._conventions)


def gather_matrix(
    request_for: Callable[[slice, slice | None], Any],
    rows: Sized,
    columns: Sized | None,
    field: str,
) -> Steps[Detailed[Floats]]:
    """Asks for a matrix a block at a time. A column span of None means the same as the rows."""

    def decode(reply: Any) -> tuple[Floats, Any]:
        return read_floats(getattr(reply, field)), detached(_conventions(reply))

    row_spans = spans(rows=rows)
    column_spans = row_spans if columns is None else spans(columns=columns)

    def read() -> Steps[Detailed[Floats]]:
        blocks: list[list[Floats]] = []
        for down in row_spans:
            blocks.append([])
            for across in column_spans:
                is_diagonal = columns is None and across == down
                parts = yield Gather(request_for(down, None if is_diagonal else across), decode)
                shape = (down.stop - down.start, across.stop - across.start)
                blocks[-1].append(joined(values for values, _ in parts).reshape(shape))
        matrix = blocks[0][0] if len(row_spans) == len(column_spans) == 1 else np.block(blocks)
        return Detailed(matrix, parts[0][1])

    return at_one_revision(read, len(row_spans) * len(column_spans))


def gather_hits(
    request_for: Callable[[slice], Any],
    parts: list[slice],
    field: str = "hits",
    *,
    with_metadata: bool = False,
    with_text: bool = False,
) -> Steps[HitsBatch]:
    """Calls an RPC that streams `HitRows` once a span of queries."""

    def decode(span: slice, reply: Any) -> tuple[HitsPart, Any]:
        rows = read_hits_part(getattr(reply, field), span.start, with_metadata, with_text)
        return rows, detached(_conventions(reply))

    def read() -> Steps[HitsBatch]:
        decoded = []
        for span in parts:
            decoded += yield Gather(request_for(span), partial(decode, span))
        return HitsBatch([rows for rows, _ in decoded], parts[-1].stop, decoded[0][1])

    return at_one_revision(read, len(parts))
