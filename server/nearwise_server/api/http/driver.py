"""Runs the client's operations in the server's own process, through the dispatcher."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import Executor
from contextlib import aclosing
from typing import Any, TypeVar

from google.protobuf.message import Message

import nearwise as nw
from nearwise._transport.driver import Driver
from nearwise._transport.settings import Settings
from nearwise._transport.steps import AtOneRevision, Gather, Pause, Step, Steps, Stream, Upload
from nearwise_server.api.auth import Grant
from nearwise_server.api.dispatch import Dispatcher
from nearwise_server.api.http.failures import as_client_error, as_refusal
from nearwise_server.api.job import Receive
from nearwise_server.api.services import METHODS, Method
from nearwise_server.core.errors import InvalidInput, Refusal
from nearwise_server.core.memory import budget

T = TypeVar("T")

METHOD_OF: dict[type, Method] = {method.request_type: method for method in METHODS}
_SETTINGS = Settings("this server", None, False, 0)
# Up to this many bytes in and out, a call's Python runs on the event loop: a thread costs more.
_SMALL_BYTES = 16 << 10
# JSON and messages take about this many times their size as Python objects.
_MEMORY_PER_BYTE = 8
# What the client raises for a value of a type that no Python program would pass.
_MISREADINGS = TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError

_log = logging.getLogger(__name__)


class InProcess(Driver):
    """The driver of one request. `run` returns the steps, for `finish` to take."""

    def __init__(
        self, dispatcher: Dispatcher, threads: Executor, grant: Grant, authorization: str | None
    ) -> None:
        super().__init__(_SETTINGS)
        self.grant = grant
        self.request_id: str | None = None
        self.revision: int | None = None  # Of the request's write.
        self._dispatcher, self._threads = dispatcher, threads
        self._headers = {"authorization": authorization}
        self._bytes_seen = 0

    def run(self, steps: Steps[Any], timeout: float | None) -> Steps[Any]:
        return steps

    def iterate(self, stream: Stream[Any], timeout: float | None) -> Stream[Any]:
        return stream

    def wrote(self, revision: int) -> None:
        self.revision = revision
        super().wrote(revision)

    async def compute(self, work: Callable[..., T], *arguments: Any, size: int = 0) -> T:
        """Does Python's share of a call, which has `size` more bytes to turn into objects."""
        self._bytes_seen += size
        if self._bytes_seen <= _SMALL_BYTES:
            return _refusing(work, arguments)
        return await self.on_thread(work, *arguments, size=size)

    async def on_thread(self, work: Callable[..., T], *arguments: Any, size: int = 0) -> T:
        def within_budget() -> T:
            try:
                budget.require(size * _MEMORY_PER_BYTE)
                return _refusing(work, arguments)
            except MemoryError:
                raise type(budget.last_refusal)(*budget.last_refusal.args) from None
            finally:
                budget.fulfilled()

        return await asyncio.get_running_loop().run_in_executor(self._threads, within_budget)

    async def finish(self, steps: Steps[T], *, until_write: bool = False) -> Any:
        """Returns an operation's result or, with `until_write`, the write that it would make."""
        is_done, step = await self.compute(_advance, steps, None, None)
        while not (is_done or (until_write and _is_write(step))):
            outcome, failure = None, None
            try:
                outcome = await self._perform(step)
            except Refusal as refusal:
                failure = refusal
            is_done, step = await self.compute(_advance, steps, outcome, failure)
        return step

    async def replies(self, request: Any, decode: Callable[[Any], T]) -> AsyncGenerator[T]:
        """Makes a call that streams its replies."""
        method, receive = await self._sending(request)

        def read(data: bytes) -> T:
            return decode(method.reply_type.FromString(data))

        async with aclosing(self._dispatcher.replies(method, self._headers, receive)) as replies:
            async for data in replies:
                yield await self.compute(read, data, size=len(data))

    async def upload(self, method: Method, parts: AsyncGenerator[Any]) -> Any:
        """Makes a call that streams its requests."""
        is_first = True

        async def receive() -> bytes | None:
            nonlocal is_first
            if (part := await anext(parts, None)) is None:
                return None
            if is_first:
                is_first = False
                self._stamp(part)
            data: bytes = await self.compute(part.SerializeToString)
            return data

        if method.streams_replies:
            replies = self._dispatcher.replies(method, self._headers, receive)
            async with aclosing(replies):
                return [method.reply_type.FromString(data) async for data in replies]
        return await self._reply(method, receive)

    async def _perform(self, step: Step) -> Any:
        if isinstance(step, Message):
            if METHOD_OF[type(step)].streams_replies:
                return [reply async for reply in self.replies(step, _unchanged)]
            return await self._reply(*await self._sending(step))
        if isinstance(step, Gather):
            return [part async for part in self.replies(step.request, step.decode)]
        if isinstance(step, Upload):
            first = await self.compute(step.parts.__getitem__, 0)
            return await self.upload(METHOD_OF[type(first)], self._each(step.parts))
        if isinstance(step, Pause):
            return await asyncio.sleep(step.seconds)
        return await self._at_one_revision(step)

    async def _at_one_revision(self, step: AtOneRevision) -> Any:
        with self._dispatcher.snapshots[self.grant].hold() as snapshot:
            self._headers["nearwise-snapshot"] = snapshot
            try:
                return await self.finish(step.read())
            finally:
                del self._headers["nearwise-snapshot"]

    async def _each(self, parts: Iterable[Any]) -> AsyncGenerator[Any]:
        remaining = iter(parts)
        while (part := await self.compute(next, remaining, None)) is not None:
            yield part

    async def _sending(self, request: Any) -> tuple[Method, Receive]:
        self._stamp(request)
        data: bytes = await self.compute(request.SerializeToString)

        async def receive() -> bytes:
            return data

        return METHOD_OF[type(request)], receive

    async def _reply(self, method: Method, receive: Receive) -> Any:
        data = await self._dispatcher.reply(method, self._headers, receive)
        return await self.compute(method.reply_type.FromString, data, size=len(data))

    def _stamp(self, request: Any) -> None:
        """Gives a read the revision that it waits for, and a write the caller's idempotency key."""
        if self.min_revision:
            self.prepare(request)
        if self.request_id:
            if "part" in request.DESCRIPTOR.oneofs_by_name:
                request = getattr(request, request.WhichOneof("part"))
            if hasattr(request, "request_id"):
                request.request_id = self.request_id


def _is_write(step: Step) -> bool:
    return isinstance(step, Upload) or (isinstance(step, Message) and METHOD_OF[type(step)].writes)


def _advance(steps: Steps[Any], outcome: Any, failure: Refusal | None) -> tuple[bool, Any]:
    """Returns whether an operation is done, and its result or its next step."""
    thrown = failure and as_client_error(failure)
    try:
        return False, steps.throw(thrown) if thrown else steps.send(outcome)
    except StopIteration as end:
        return True, end.value
    except nw.Error as error:
        if failure and error is thrown:
            raise failure from None
        raise


def _refusing(work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    try:
        return work(*arguments)
    except nw.Error as error:
        raise as_refusal(error) from None
    except _MISREADINGS as error:
        _log.debug("an argument could not be read", exc_info=error)
        raise InvalidInput(f"an argument has the wrong form: {str(error)[:200]}") from None


def _unchanged(reply: Any) -> Any:
    return reply
