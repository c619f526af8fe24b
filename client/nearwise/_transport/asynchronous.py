"""Runs operations under asyncio. `blocking.py` is the same without `await`."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

import grpc

from nearwise._errors import Error
from nearwise._transport.driver import Attempts, Driver, Rpc, timed_out, upload_timeout
from nearwise._transport.steps import Gather, Pause, Step, Steps, Stream, T, Upload


class Asyncio(Driver):
    _channel: Any = None

    @property
    def channel(self) -> Any:
        # Opened by the first call, because a channel belongs to the event loop that opens it.
        if self._channel is None:
            self._channel = self.settings.open_channel(grpc.aio)
        return self._channel

    async def close(self) -> None:
        self.closed = True
        if self._channel is not None:
            await self._channel.close()
        await asyncio.to_thread(self.on_close)

    async def run(self, steps: Steps[T], timeout: float | None) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    outcome = await self._perform(step, timeout)
                except Error as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        finally:
            steps.close()

    async def iterate(self, stream: Stream[T], timeout: float | None) -> AsyncIterator[T]:
        attempts, begun = Attempts(self, None), False
        while True:
            replies = self._replies(self.prepare(stream.request), stream.request, timeout)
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

    async def _perform(self, step: Step, timeout: float | None) -> Any:
        if isinstance(step, Pause):
            return await asyncio.sleep(step.seconds)
        if isinstance(step, Upload):
            timeout = upload_timeout(step.parts, timeout)
        attempts = Attempts(self, timeout)
        while True:
            try:
                outcome = await self._attempt(step, timeout, attempts.time_left())
            except grpc.RpcError as failure:
                await asyncio.sleep(attempts.delay_after(failure))
            else:
                self.answered = True
                return outcome

    async def _attempt(self, step: Step, timeout: float | None, time_left: float | None) -> Any:
        options = {"timeout": time_left, "metadata": self.settings.headers}
        if isinstance(step, Upload):
            return await self.prepare(step.parts[0]).invoke(iter(step.parts), **options)
        if isinstance(step, Gather):
            replies = self._replies(self.prepare(step.request), step.request, timeout)
            return [step.decode(reply) async for reply in replies]
        rpc = self.prepare(step)
        if rpc.streams_replies:
            return [reply async for reply in self._replies(rpc, step, timeout)]
        return await rpc.invoke(step, **options)

    async def _replies(
        self, rpc: Rpc, request: object, timeout: float | None
    ) -> AsyncGenerator[Any]:
        call = rpc.invoke(request, metadata=self.settings.headers)
        try:
            while True:
                async with asyncio.timeout(timeout):
                    reply = await call.read()
                if reply is grpc.aio.EOF:
                    return
                yield reply
        except TimeoutError:
            raise timed_out(timeout) from None
        finally:
            call.cancel()
