"""The one way in. Every transport hands its requests here, for keys, admission and errors."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import Any

from google.protobuf.message import Message

from nearwise_server.api.admission import Admission, Call
from nearwise_server.api.auth import Grant, Keyring
from nearwise_server.api.batching.batcher import Answer, Batcher, Deliver, Waiting
from nearwise_server.api.batching.rules import RULES
from nearwise_server.api.job import Job, Receive
from nearwise_server.api.refusals import parse_request, refusal_for
from nearwise_server.api.services import SERVICES, Method, Service
from nearwise_server.api.snapshots import Snapshots
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.core.array_allocator import meter_arrays
from nearwise_server.core.errors import InvalidInput, PermissionDenied, Refusal

Headers = Mapping[str, Any]

_SMALL_REQUEST_BYTES = 64 << 10


class Dispatcher:
    """Runs on the server's event loop. Whatever goes wrong in a call comes out as a `Refusal`.

    A small call joins a batch, and any other becomes a job with a thread of its own.
    """

    def __init__(self, keyring: Keyring, max_calls: int, loop: asyncio.AbstractEventLoop) -> None:
        self.admission = Admission(max_calls)
        self.snapshots: dict[Grant, Snapshots] = {}
        self._keyring, self._loop = keyring, loop
        self._batcher = Batcher(self.admission, loop)
        self._threads = ThreadPoolExecutor(max_calls, "call", meter_arrays)
        self._backgrounds: Mapping[Service, Any] = {}
        self._handlers: dict[tuple[Grant | None, Service], object] = {}

    def open(self, catalog: Catalog, backgrounds: Mapping[Service, Any]) -> None:
        """Starts to take calls."""
        self._backgrounds = backgrounds
        for grant in self._keyring.grants:
            view = catalog.within(grant.scope)
            self.snapshots[grant] = Snapshots(view)
            for service in SERVICES:
                self._handlers[grant, service] = self._new_handler(service, view)
        self.admission.is_open = True

    def close(self) -> None:
        """Waits for the handlers that have outlived their calls."""
        self._threads.shutdown()
        self._batcher.close()

    def authenticate(self, headers: Headers) -> Grant:
        grant = self._keyring.grant_for(headers.get("authorization"))
        self.admission.check_open()
        return grant

    async def reply(self, method: Method, headers: Headers, receive: Receive) -> bytes:
        """Runs a call that has one reply. Cancelling the task cancels the call."""
        started = await self._start(method, headers, receive)
        if isinstance(started, list):
            return started[0].SerializeToString()
        async with aclosing(started.replies()) as replies:
            [reply] = [each async for each in replies]
        return reply

    async def replies(
        self, method: Method, headers: Headers, receive: Receive
    ) -> AsyncGenerator[bytes]:
        """Runs a call that streams its replies."""
        started = await self._start(method, headers, receive)
        if isinstance(started, list):
            for part in started:
                yield part.SerializeToString()
            return
        async with aclosing(started.replies()) as replies:
            async for reply in replies:
                yield reply

    def submit(self, call: Call, request: Message, deliver: Deliver) -> Job | None:
        """Starts a call of a known key. Unless it returns a job, `deliver` gets the answer."""
        try:
            _check_access(call)
            call.request_bytes = request.ByteSize()
            is_short = call.request_bytes <= _SMALL_REQUEST_BYTES
            if is_short and self._batch(call, request, deliver, is_unary=False):
                return None
            return self._start_job(call, request.SerializeToString(), None)
        except Exception as error:
            deliver(self._refuse(call, error))
            return None

    async def _start(
        self, method: Method, headers: Headers, receive: Receive
    ) -> Job | list[Message]:
        """Reads nothing from a caller whose key does not allow the call."""
        call = Call(method)
        answer: asyncio.Future[Answer] = self._loop.create_future()
        try:
            call.grant = self.authenticate(headers)
            _check_access(call)
            snapshot = None if method.writes else headers.get("nearwise-snapshot")
            if method.streams_requests:
                return self._start_job(call, receive, snapshot)
            if (data := await receive()) is None:
                raise InvalidInput("the call has no request")
            call.request_bytes = len(data)
            may_be_small = method.request_type in RULES and len(data) <= _SMALL_REQUEST_BYTES
            request = parse_request(method, data) if may_be_small and not snapshot else None
            if request is None or not self._batch(call, request, _resolver(answer), is_unary=True):
                return self._start_job(call, data, snapshot)
        except Exception as error:
            raise self._refuse(call, error) from None
        except asyncio.CancelledError:
            self.admission.finish(call)
            raise
        try:
            replies = await answer
        finally:
            call.is_cancelled = True
        if isinstance(replies, Refusal):
            raise type(replies)(*replies.args)  # A copy, as this frame holds the original.
        return replies

    def _batch(self, call: Call, request: Message, deliver: Deliver, is_unary: bool) -> bool:
        """Queues a call if it is small."""
        rule = RULES.get(type(request))
        if rule is None or (group := rule.group(request)) is None:
            return False
        call.is_small = True
        self.admission.admit(call)
        handler, waiting = (
            self._handlers[call.grant, call.method.service],
            Waiting(call, request, deliver, is_unary),
        )
        self._batcher.submit((call.grant, call.method, group), rule, handler, waiting)
        return True

    def _start_job(self, call: Call, request: bytes | Receive, snapshot: str | None) -> Job:
        service = call.method.service
        handler = self._handlers[call.grant, service]
        if snapshot and call.grant:
            handler = self._new_handler(service, self.snapshots[call.grant].catalog(snapshot))
        self.admission.admit(call)
        call.request_bytes = 0  # The job counts each message as it reads it.
        job = Job(call, self.admission, handler)
        self._threads.submit(job.run, request)
        return job

    def _new_handler(self, service: Service, catalog: Catalog) -> object:
        shared = [self._backgrounds[service]] if service in self._backgrounds else []
        return service.handler(catalog, *shared)

    def _refuse(self, call: Call, error: Exception) -> Refusal:
        refusal = refusal_for(call.method, error)
        call.outcome = refusal.reason
        self.admission.finish(call)
        return refusal


def _check_access(call: Call) -> None:
    if call.method.writes and not (call.grant and call.grant.may_write):
        raise PermissionDenied("this API key is read-only")


def _resolver(future: asyncio.Future[Answer]) -> Deliver:
    return lambda answer: None if future.done() else future.set_result(answer)
