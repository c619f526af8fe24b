"""Serves one call: its JSON becomes arguments, the client's method runs, and its result is JSON."""

import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

import nearwise as nw
from nearwise._operation import Handle
from nearwise._transport.steps import Stream
from nearwise.v1 import collection_service_pb2 as pb
from nearwise_server.api.auth import Grant
from nearwise_server.api.http.driver import InProcess
from nearwise_server.api.http.exchange import JSON, JSON_LINES, Exchange
from nearwise_server.api.http.results import Rendering
from nearwise_server.api.http.routes import OWNERS, Route
from nearwise_server.api.http.stored_types import may_hold_spelt_values, with_stored_types
from nearwise_server.api.http.values import decode_object
from nearwise_server.core.errors import InvalidInput

_KIND_SECONDS = 1.0
_MOST_KINDS = 4096
_SEARCHES = ("search", "search_many")


class KnownKinds:
    """The kinds of the collections searched lately, so that a search need not ask for one."""

    def __init__(self) -> None:
        self._kinds: dict[tuple[Grant, str], tuple[Any, float]] = {}

    def get(self, grant: Grant, name: str) -> Any:
        kind, expiry = self._kinds.get((grant, name), (None, 0))
        return kind if time.monotonic() < expiry else None

    def put(self, grant: Grant, name: str, kind: Any) -> None:
        if len(self._kinds) >= _MOST_KINDS:
            self._kinds.clear()
        self._kinds[grant, name] = kind, time.monotonic() + _KIND_SECONDS

    def forget(self) -> None:
        self._kinds.clear()


class Call:
    def __init__(self, driver: InProcess, kinds: KnownKinds, route: Route, name: str) -> None:
        self.driver, self.route = driver, route
        self.given: list[str] = []  # The names of the arguments, for an error to point at.
        self._kinds, self._name = kinds, name
        self._info: Any = None
        self._is_described = False
        client: Any = Handle(driver, None) if route.owner else nw.Client(driver, None)  # type: ignore[arg-type]
        if route.owner == "collections":
            self._handle: Any = nw.Collection(client, name, pb.COLLECTION_KIND_UNSPECIFIED)
        else:
            self._handle = OWNERS[route.owner](client, name) if route.owner else client

    async def answer(self, exchange: Exchange) -> None:
        body = await exchange.body()
        members, is_spelt = await self.driver.compute(_parse, body, size=len(body))
        del body
        self.given = list(members)
        outcome = await self._outcome(members, is_spelt)
        if self.driver.revision is not None:
            exchange.add_header("nearwise-revision", self.driver.revision)
            if not self.route.owner:  # It may have replaced a collection.
                self._kinds.forget()
        if self.route.streams:
            return await exchange.stream(self._lines(outcome), JSON_LINES)
        rendering = Rendering(outcome)
        if JSON_LINES in exchange.headers.get("accept", ""):
            return await exchange.stream(self._each(rendering.lines()), JSON_LINES)
        if rendering.is_small:
            return await exchange.respond(await self.driver.compute(rendering.whole))
        return await exchange.stream(self._each(rendering.chunks()), JSON)

    async def _outcome(self, members: dict[str, Any], is_spelt: bool) -> Any:
        is_search = self.route.owner == "collections" and self.route.name in _SEARCHES
        known = self._kinds.get(self.driver.grant, self._name) if is_search else None
        if known is not None:
            self._handle._kind = known
        try:
            started = await self.start(members, is_spelt, knows_kind=known is not None)
            return started if self.route.streams else await self.driver.finish(started)
        except InvalidInput:
            if known is None:
                raise
            await self._describe()
            if self._handle._kind == known:
                raise
        return await self.driver.finish(await self.start(members, is_spelt))

    async def start(
        self, members: dict[str, Any], is_spelt: bool, *, knows_kind: bool = False
    ) -> Any:
        """Returns the steps of the method, or its stream."""
        if is_spelt and self.route.owner:
            await self.look_up()
            members = await self.driver.compute(with_stored_types, self.route, members, self._info)
        if not (knows_kind or self._is_described) and self._depends_on_kind(members):
            await self._describe()
        return await self.driver.compute(self._invoke, members)

    async def look_up(self) -> None:
        """Reads the resource's kind and stored types, once."""
        if self._info is None:
            self._info = await self.driver.finish(self._handle.info())
            self._is_described = True

    def _invoke(self, members: dict[str, Any]) -> Any:
        return self.route.function(self._handle, **self.route.read(members))

    def _depends_on_kind(self, members: dict[str, Any]) -> bool:
        """An object may be weights, a record or fields. One text is a text in any collection."""
        forms = self.route.forms
        return self.route.owner == "collections" and any(
            name in forms and forms[name].role == "item" and isinstance(value, list | dict)
            for name, value in members.items()
        )

    async def _describe(self) -> None:
        await self.driver.finish(self._handle._describe())
        self._is_described = True
        self._kinds.put(self.driver.grant, self._name, self._handle._kind)

    async def _lines(self, stream: Stream[Any]) -> AsyncGenerator[bytes]:
        def write(reply: Any) -> bytes:
            values = stream.decode(reply)
            return b"".join(lines for value in values for lines in Rendering(value).lines())

        async with aclosing(self.driver.replies(stream.request, write)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _each(self, chunks: Iterator[bytes]) -> AsyncGenerator[bytes]:
        while (chunk := await self.driver.on_thread(next, chunks, None)) is not None:
            yield chunk


def _parse(body: bytes) -> tuple[dict[str, Any], bool]:
    members = decode_object(body or b"{}")
    return members, may_hold_spelt_values(body, members)
