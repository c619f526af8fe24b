"""Runs operations under asyncio. `blocking.py` is the same without `await`."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from functools import cached_property
from typing import Any

import grpc

from nearwise._errors import Error
from nearwise._transport.asyncio_stream import AsyncioStream
from nearwise._transport.driver import (
    GET_WORKER,
    HOLD_SNAPSHOT,
    SURVEY_TIMEOUT,
    Attempts,
    GrpcDriver,
    Route,
    upload_timeout,
)
from nearwise._transport.exchange import MULTIPLEX, CallFailure
from nearwise._transport.pool import Connection, Pool
from nearwise._transport.rpcs import Rpc
from nearwise._transport.steps import AtOneRevision, Gather, Pause, Step, Steps, Stream, T, Upload


class Asyncio(GrpcDriver):
    @cached_property
    def pool(self) -> Pool:  # type: ignore[override]
        # Opened by the first call, because a channel belongs to the event loop that opens it.
        return Pool(self.settings, grpc.aio)

    @cached_property
    def _tasks(self) -> set[asyncio.Task[None]]:
        return set()

    async def close(self) -> None:
        self.closed = True
        for connection in list(self.pool.opened):
            await connection.channel.close()
        # They end as gRPC reports their calls cancelled, which it must do while the loop runs.
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.to_thread(self.on_close)

    async def run(self, steps: Steps[T], timeout: float | None, route: Route | None = None) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    outcome = await self._perform(step, timeout, route)
                except Error as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        finally:
            steps.close()

    async def iterate(self, stream: Stream[T], timeout: float | None) -> AsyncIterator[T]:
        attempts, begun = Attempts(self, None, timeout), False
        while True:
            rpc = self.prepare(stream.request)
            replies = self._replies(self._route(attempts), rpc, stream.request, timeout)
            try:
                async with aclosing(replies):
                    async for reply in replies:
                        begun = True
                        for value in stream.decode(reply):
                            yield value
                return
            except grpc.RpcError as failure:
                if begun:
                    raise attempts.error(failure) from None
                await asyncio.sleep(attempts.delay_after(failure))

    async def _perform(self, step: Step, timeout: float | None, route: Route | None) -> Any:
        if isinstance(step, Pause):
            return await asyncio.sleep(step.seconds)
        if isinstance(step, Upload):
            timeout = upload_timeout(step.parts, timeout)
        attempts = Attempts(self, timeout, timeout)
        if route:  # A failure makes the whole of the split read start again.
            return await self._attempt(step, timeout, attempts, route)
        if self._in_flight and self.pool.claim_survey():
            self._keep(asyncio.create_task(self._survey()))
        self._in_flight.add(attempts)
        try:
            while True:
                try:
                    outcome = await self._attempt(step, timeout, attempts, None)
                except grpc.RpcError as failure:
                    await asyncio.sleep(attempts.delay_after(failure))
                else:
                    self.answered = True
                    return outcome
        finally:
            self._in_flight.discard(attempts)

    async def _attempt(
        self, step: Step, timeout: float | None, attempts: Attempts, route: Route | None
    ) -> Any:
        if isinstance(step, AtOneRevision):
            return await self._at_one_revision(step, timeout, attempts)
        if isinstance(step, Upload):
            rpc, route = self.prepare(step.parts[0]), self._route(attempts)
            send = route.connection.caller(rpc)
            options = {"timeout": attempts.time_left(), "metadata": route.headers}
            return await send(iter(step.parts), **options)
        request: Any = step
        decode: Callable[[Any], Any] = _unchanged
        if isinstance(step, Gather):
            request, decode = step.request, step.decode
        rpc = self.prepare(request)
        if not route and self._travels_with_others(rpc, request):
            outcome = await self._stream(attempts).call(rpc, request, attempts.time_left())
            return list(map(decode, outcome)) if rpc.streams_replies else outcome
        route = route or self._route(attempts)
        if rpc.streams_replies:
            return [decode(reply) async for reply in self._replies(route, rpc, request, timeout)]
        send = route.connection.caller(rpc)
        return await send(request, timeout=attempts.time_left(), metadata=route.headers)

    async def _at_one_revision(
        self, step: AtOneRevision, timeout: float | None, attempts: Attempts
    ) -> Any:
        connection = self.pool.open(self._route(attempts).connection.address, one_server=True)
        route = Route(connection, self.settings.headers)
        holding = self._replies(route, HOLD_SNAPSHOT, HOLD_SNAPSHOT.request_type(), timeout)
        async with connection.channel, aclosing(holding):
            route = self._snapshot_route(connection, await anext(holding))
            return await self.run(step.read(), timeout, route)

    async def _replies(
        self, route: Route, rpc: Rpc, request: object, timeout: float | None
    ) -> AsyncGenerator[Any]:
        call = route.connection.caller(rpc)(request, metadata=route.headers)
        try:
            while True:
                async with asyncio.timeout(timeout):
                    reply = await call.read()
                if reply is grpc.aio.EOF:
                    return
                yield reply
        except TimeoutError:
            raise CallFailure(grpc.StatusCode.DEADLINE_EXCEEDED) from None
        finally:
            call.cancel()

    def _new_stream(self, connection: Connection) -> AsyncioStream:
        stream = AsyncioStream(connection.caller(MULTIPLEX), self.settings.headers)
        self._keep(stream.task)
        return stream

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _survey(self) -> None:
        survey, worker = self.pool.survey(), None
        options = {"timeout": SURVEY_TIMEOUT, "metadata": self.settings.headers}
        with suppress(StopIteration):
            while not self.closed:
                connection, worker = survey.send(worker), None
                with suppress(grpc.RpcError):
                    ask = connection.caller(GET_WORKER)
                    worker = await ask(GET_WORKER.request_type(), **options)


def _unchanged(reply: Any) -> Any:
    return reply
