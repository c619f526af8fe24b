"""A multiplexed stream that the tasks of one event loop share."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import grpc

from nearwise._transport.exchange import IDLE_SECONDS, CallFailure, Exchange
from nearwise._transport.rpcs import Rpc


class AsyncioStream:
    """The calls that are made in one turn of the loop, or during a send, leave together."""

    def __init__(self, start: Any, headers: Any) -> None:
        self.exchange = Exchange()
        self._loop = asyncio.get_running_loop()
        self._has_unsent = asyncio.Event()
        self._call = start(metadata=headers)
        self.task = self._loop.create_task(self._read())

    async def call(self, rpc: Rpc, request: Any, timeout: float | None) -> Any:
        answer = self._loop.create_future()
        tag = self.exchange.add(rpc, request, answer)
        self._has_unsent.set()
        timer = None if timeout is None else self._loop.call_later(timeout, _expire, answer)
        outcome = None
        try:
            outcome = await answer
        finally:
            if timer:
                timer.cancel()
            if outcome is None:
                self.exchange.cancel(tag)
                self._has_unsent.set()
        if outcome is None:
            raise CallFailure(grpc.StatusCode.DEADLINE_EXCEEDED)
        if isinstance(outcome, CallFailure):
            raise outcome
        return outcome

    async def _write(self) -> None:
        # The reader learns of any failure too, with its cause.
        with suppress(grpc.RpcError, asyncio.InvalidStateError):
            while True:
                self._has_unsent.clear()
                if unsent := self.exchange.take_unsent():
                    for message in unsent:
                        await self._call.write(message)
                    continue
                try:
                    async with asyncio.timeout(IDLE_SECONDS):
                        await self._has_unsent.wait()
                except TimeoutError:
                    if self.exchange.retire_if_idle():
                        await self._call.done_writing()
                        return

    async def _read(self) -> None:
        cause, writer = None, self._loop.create_task(self._write())
        try:
            while (message := await self._call.read()) is not grpc.aio.EOF:
                _wake(self.exchange.receive(message))
        except grpc.RpcError as error:
            # A write to a stream that has just broken gives INTERNAL, whatever the cause was.
            cause = None if error.code() == grpc.StatusCode.INTERNAL else error
        finally:
            writer.cancel()
            self._call.cancel()
            _wake(self.exchange.end(cause))


def _wake(outcomes: Iterable[tuple[Any, Any]]) -> None:
    for answer, outcome in outcomes:
        if not answer.done():
            answer.set_result(outcome)


def _expire(answer: asyncio.Future[Any]) -> None:
    _wake([(answer, None)])
