"""A call that has a thread to itself, and trades messages with the event loop."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from concurrent import futures
from contextlib import closing
from typing import Any

from google.protobuf.message import Message

from nearwise_server.api.admission import Admission, Call
from nearwise_server.api.refusals import parse_request, refusal_for
from nearwise_server.core.errors import Refusal
from nearwise_server.core.parallel import caller_is_waiting, check_cancelled

# Gives a call's next request, or None after the last.
Receive = Callable[[], Awaitable[bytes | None]]

_REPLIES_AHEAD = 2
_POLL_SECONDS = 0.25


class Job:
    """It keeps its place until its thread is done, even if its caller has gone."""

    def __init__(self, call: Call, admission: Admission, handler: object) -> None:
        self._call, self._admission = call, admission
        self._handle = getattr(handler, call.method.handler_name)
        self._loop = asyncio.get_running_loop()
        self._outbox: asyncio.Queue[bytes | Refusal | None] = asyncio.Queue()
        self._room = threading.Semaphore(_REPLIES_AHEAD)

    async def replies(self) -> AsyncGenerator[bytes]:
        try:
            while isinstance(reply := await self._outbox.get(), bytes):
                yield reply
                self._room.release()
            if reply is not None:
                raise type(reply)(*reply.args)  # A copy, as this frame holds the original.
        finally:
            self._call.is_cancelled = True
            self._room.release()

    def run(self, request: bytes | Receive) -> None:
        """Runs on the call's thread."""
        caller_is_waiting.set(self._call.is_wanted)
        refusal = None
        try:
            self._answer(request)
        except BaseException as error:  # A panic in polars is no `Exception`.
            refusal = refusal_for(self._call.method, error)
        self._loop.call_soon_threadsafe(self._finish, refusal)

    def _answer(self, request: bytes | Receive) -> None:
        given = self._parse(request) if isinstance(request, bytes) else self._requests(request)
        result = self._handle(given)
        if isinstance(result, Message):
            self._send(result)
            return
        with closing(result):
            for reply in result:
                self._wait_on_caller(lambda: self._room.acquire(timeout=_POLL_SECONDS))
                self._send(reply)

    def _send(self, reply: Message) -> None:
        data = reply.SerializeToString()
        self._call.reply_bytes += len(data)
        self._loop.call_soon_threadsafe(self._outbox.put_nowait, data)

    def _finish(self, refusal: Refusal | None) -> None:
        self._call.outcome = refusal.reason if refusal else "OK"
        self._admission.finish(self._call)
        self._outbox.put_nowait(refusal)

    def _requests(self, receive: Receive) -> Iterator[Message]:
        while (data := self._next_request(receive)) is not None:
            yield self._parse(data)

    def _next_request(self, receive: Any) -> bytes | None:
        arriving: futures.Future[bytes | None]
        arriving = asyncio.run_coroutine_threadsafe(receive(), self._loop)
        self._wait_on_caller(lambda: futures.wait([arriving], _POLL_SECONDS).done)
        return arriving.result()

    def _parse(self, data: bytes) -> Message:
        call = self._call
        call.request_bytes += len(data)
        self._admission.make_room(call, len(data))
        return parse_request(call.method, data)

    def _wait_on_caller(self, poll: Callable[[], object]) -> None:
        since = time.monotonic()
        while not poll():
            check_cancelled()
            self._admission.check_idle(since)
        check_cancelled()
