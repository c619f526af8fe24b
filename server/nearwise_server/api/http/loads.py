"""Bodies of any size, passed on as they arrive: JSON lines for one atomic write, and backups."""

from collections.abc import AsyncGenerator
from typing import Any
from urllib.parse import parse_qs

from nearwise._transport.driver import new_request_id
from nearwise._transport.steps import Upload
from nearwise.v1 import admin_service_pb2, collection_service_pb2, graph_service_pb2
from nearwise.v1 import recommender_service_pb2 as recommender_pb2
from nearwise_server.api.http.calls import Call
from nearwise_server.api.http.driver import METHOD_OF, InProcess
from nearwise_server.api.http.exchange import BYTES, Exchange
from nearwise_server.api.http.failures import BadArgument
from nearwise_server.api.http.stored_types import may_hold_spelt_values
from nearwise_server.api.http.values import decode_object, encode
from nearwise_server.core.errors import InvalidInput, LimitExceeded, quote
from nearwise_server.core.limits import REQUEST_BYTES

_BLOCK_BYTES = 1 << 20
_BULK: dict[str, Any] = {
    "collections": collection_service_pb2.BulkWriteRequest,
    "graphs": graph_service_pb2.BulkWriteGraphRequest,
    "recommenders": recommender_pb2.BulkWriteRecommenderRequest,
}
_EDGE = {"source": "source", "target": "target", "weight": "weight"}
# For each call that takes JSON lines: the keys of a line, and the column that each goes to.
LINE_KEYS = {
    ("collections", "upsert"): {"id": "ids", "item": "items", "metadata": "metadata"},
    ("collections", "update"): {"id": "ids", "item": "items"},
    ("collections", "set_metadata"): {"id": "ids", "metadata": "metadata"},
    ("collections", "patch_metadata"): {"id": "ids", "metadata": "metadata"},
    ("collections", "delete"): {"id": "ids"},
    ("graphs", "add_edges"): _EDGE,
    ("graphs", "set_edges"): _EDGE,
    ("graphs", "update_edges"): _EDGE,
    ("recommenders", "add"): {
        "user": "users",
        "item": "items",
        "time": "times",
        "rating": "ratings",
    },
    ("recommenders", "set_metadata"): {"item": "items", "metadata": "metadata"},
}


class Load:
    """Each block of lines goes through the client's method, and their writes become one."""

    def __init__(self, call: Call, exchange: Exchange) -> None:
        self._call, self._exchange, self._driver = call, exchange, call.driver
        self._keys = LINE_KEYS[call.route.owner, call.route.name]
        self._bulk = _BULK[call.route.owner]
        self._first_keys: set[str] | None = None
        self._line_count = 0
        self._options = {name: values[-1] for name, values in _query(exchange, "mode").items()}

    async def answer(self) -> None:
        await self._call.look_up()  # Now, as a key may have a quota of one call at a time.
        reply = await self._driver.upload(METHOD_OF[self._bulk], self._parts())
        self._exchange.add_header("nearwise-revision", reply.revision)
        await self._exchange.respond(encode({"value": reply.count}))

    async def _parts(self) -> AsyncGenerator[Any]:
        """Holds one part back, as only the end of the body shows which is the last."""
        held = None
        async for block in self._blocks():
            for part in await self._parts_of(block):
                if held is not None:
                    yield held
                held = part
        if held is None:
            raise InvalidInput("the body has no lines")
        held.last = True
        yield held

    async def _blocks(self) -> AsyncGenerator[bytes]:
        pending = bytearray()
        while (chunk := await self._exchange.next_chunk()) is not None:
            pending += chunk
            if len(pending) >= _BLOCK_BYTES and b"\n" in chunk:
                end = pending.rindex(b"\n") + 1
                yield bytes(pending[:end])
                del pending[:end]
            elif len(pending) > REQUEST_BYTES:
                raise LimitExceeded(f"a line is longer than {REQUEST_BYTES >> 20} MiB")
        yield bytes(pending)

    async def _parts_of(self, block: bytes) -> list[Any]:
        first_line = self._line_count + 1
        columns, is_spelt = await self._driver.compute(self._columns, block, size=len(block))
        if not columns:
            return []
        members = _as_edges(columns) if self._keys is _EDGE else columns
        try:
            steps = await self._call.start(members | self._options, is_spelt)
            step = await self._driver.finish(steps, until_write=True)
        except InvalidInput as refusal:
            raise InvalidInput(f"counting from 0 at line {first_line:,}: {refusal}") from None
        return await self._driver.compute(self._as_parts, step)

    def _columns(self, block: bytes) -> tuple[dict[str, list[Any]], bool]:
        rows = []
        for line in block.splitlines():
            self._line_count += 1
            if line.strip():
                rows.append(self._row(line, f"line {self._line_count:,}"))
        keys = self._first_keys if rows and self._first_keys else ()
        columns = {self._keys[key]: [row[key] for row in rows] for key in keys}
        return columns, may_hold_spelt_values(block, columns)

    def _row(self, line: bytes, name: str) -> dict[str, Any]:
        row = decode_object(line, name)
        if self._call.route.name == "upsert" and (text := row.pop("text", None)) is not None:
            row["item"] = text  # A line of `scan` has the text beside its tokens.
        if self._first_keys is None:
            self._first_keys = set(row)
            if not row or not row.keys() <= self._keys.keys():
                raise InvalidInput(f"{name} has {quote([*row])}; use {', '.join(self._keys)}")
        if row.keys() != self._first_keys:
            raise InvalidInput(
                f"{name} has {quote([*row])}; every line needs the keys of the first"
            )
        return row

    def _as_parts(self, step: Any) -> list[Any]:
        if isinstance(step, Upload):
            parts: list[Any] = list(step.parts)
            parts[-1].last = False
            return parts
        fields = self._bulk.DESCRIPTOR.fields
        [name] = (field.name for field in fields if field.message_type is step.DESCRIPTOR)
        return [self._bulk(**{name: step})]


def _as_edges(columns: dict[str, list[Any]]) -> dict[str, Any]:
    if not columns.keys() >= {"source", "target"}:
        raise InvalidInput("every line needs a source and a target")
    return {"edges": list(zip(*(columns[key] for key in _EDGE if key in columns), strict=True))}


def _query(exchange: Exchange, *known: str) -> dict[str, list[str]]:
    query = parse_qs(exchange.query.decode("latin-1"), keep_blank_values=True)
    for name in query.keys() - known:
        raise BadArgument(f"the query takes {' and '.join(known)}, not {quote(name)}", name[:80])
    return query


async def backup(driver: InProcess, exchange: Exchange) -> None:
    await exchange.body()
    chunks = driver.replies(admin_service_pb2.BackupRequest(), lambda reply: reply.data)
    await exchange.stream(chunks, BYTES)


async def restore(driver: InProcess, exchange: Exchange) -> None:
    query = _query(exchange, "replace", "only")
    if (replace := query.get("replace", ["false"])) not in (["true"], ["false"]):
        raise BadArgument(f"replace is {quote(replace[-1])}, not true or false", "replace")
    first = admin_service_pb2.RestoreRequest(
        replace=replace == ["true"], names=query.get("only", []), request_id=new_request_id()
    )

    async def parts() -> AsyncGenerator[Any]:
        yield first
        while (chunk := await exchange.next_chunk()) is not None:
            part = admin_service_pb2.RestoreRequest(data=chunk)
            part.MergeFrom(first)
            yield part

    reply = await driver.upload(METHOD_OF[type(first)], parts())
    exchange.add_header("nearwise-revision", reply.revision)
    await exchange.respond(encode({"value": reply.count}))
