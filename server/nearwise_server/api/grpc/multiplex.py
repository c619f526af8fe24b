"""One multiplexed stream: many tagged calls in flight, each answered as it finishes."""

import asyncio
from collections import deque
from contextlib import aclosing
from functools import partial
from typing import Any

from google.protobuf.message import DecodeError, Message

from nearwise.v1 import connection_service_pb2 as pb
from nearwise_server.api.admission import Call
from nearwise_server.api.auth import Grant
from nearwise_server.api.batching.batcher import Answer
from nearwise_server.api.dispatch import Dispatcher
from nearwise_server.api.grpc.endpoint import receive
from nearwise_server.api.job import Job
from nearwise_server.api.services import METHODS
from nearwise_server.core.errors import InvalidInput, Refusal, Unavailable
from nearwise_server.core.limits import REPLY_PART_BYTES, check_limit

_MOST_IN_FLIGHT = 1024
_MESSAGE_BYTES = 4 << 20
_TAG_BYTES = 16  # What a tag adds to a reply, at most.
_UNREAD_SECONDS = 60

_METHODS = {
    field.name: method
    for field in pb.TaggedCall.DESCRIPTOR.fields
    for method in METHODS
    if field.message_type is method.descriptor.input_type
}


class Multiplexer:
    def __init__(self, dispatcher: Dispatcher, grant: Grant, context: Any) -> None:
        self._dispatcher, self._grant, self._context = dispatcher, grant, context
        # A stream that keeps within these is slowed down by them, and never refused.
        shares = dispatcher.admission.max_small_calls // 2, grant.max_calls or _MOST_IN_FLIGHT
        self._window = min(_MOST_IN_FLIGHT, *shares)
        self._calls: dict[int, Call] = {}
        self._unsent: deque[pb.MultiplexResponse] = deque()
        self._last_unsent_bytes = 0
        self._has_unsent, self._has_sent = asyncio.Event(), asyncio.Event()
        self._is_reading = True

    async def serve(self) -> None:
        """Returns once the caller has sent its last call, and has every reply."""
        try:
            async with asyncio.TaskGroup() as self._tasks:
                self._tasks.create_task(self._write())
                await self._read()
        except* Refusal as refusals:
            raise refusals.exceptions[0] from None
        finally:
            for call in self._calls.values():
                call.is_cancelled = True

    async def _read(self) -> None:
        while (data := await receive(self._context)) is not None:
            message = _parse(data)
            for tag in message.cancelled:
                if call := self._calls.get(tag):
                    call.is_cancelled = True
            for tagged in message.calls:
                while len(self._calls) >= self._window or len(self._unsent) > 1:
                    await self._next_send()
                self._start(tagged)
        self._is_reading = False
        self._has_unsent.set()

    async def _write(self) -> None:
        while self._is_reading or self._calls or self._unsent:
            if not self._unsent:
                self._has_unsent.clear()
                await self._has_unsent.wait()
                continue
            try:
                async with asyncio.timeout(_UNREAD_SECONDS):
                    await self._context.write(self._unsent.popleft().SerializeToString())
            except TimeoutError:
                raise Unavailable(f"the replies went unread for {_UNREAD_SECONDS} s") from None
            self._has_sent.set()

    async def _next_send(self) -> None:
        self._has_sent.clear()
        await self._has_sent.wait()

    def _start(self, tagged: pb.TaggedCall) -> None:
        tag, field = tagged.tag, tagged.WhichOneof("request")
        if tag in self._calls:
            raise InvalidInput(f"the tag {tag} is that of a call which is still unanswered")
        if field is None:
            self._add_failure(tag, InvalidInput("the call has no request that this server knows"))
            return
        call = self._calls[tag] = Call(_METHODS[field], self._grant)
        deliver = partial(self._deliver, tag, field)
        if job := self._dispatcher.submit(call, getattr(tagged, field), deliver):
            self._tasks.create_task(self._relay(tag, field, job))

    def _deliver(self, tag: int, field: str, answer: Answer) -> None:
        call = self._calls.pop(tag)
        if isinstance(answer, Refusal):
            self._add_failure(tag, answer)
        elif len(answer) == 1:
            self._add(call.reply_bytes, tag=tag, **{field: answer[0]})
        elif not answer:
            self._add(0, tag=tag)
        else:
            for part in answer:
                self._add(part.ByteSize(), tag=tag, more=part is not answer[-1], **{field: part})

    async def _relay(self, tag: int, field: str, job: Job) -> None:
        """Holds each part back until the next, which shows whether it was the last."""
        call, held = self._calls[tag], list[Message]()
        try:
            async with aclosing(job.replies()) as replies:
                async for data in replies:
                    for part in held:
                        self._add(part.ByteSize(), tag=tag, more=True, **{field: part})
                    held = [call.method.reply_type.FromString(data)]
                    while len(self._unsent) > 1:
                        await self._next_send()
        except Refusal as refusal:
            self._deliver(tag, field, refusal)
        else:
            self._deliver(tag, field, held)

    def _add_failure(self, tag: int, refusal: Refusal) -> None:
        failure = pb.Failure(status=refusal.status, reason=refusal.reason, message=str(refusal))
        self._add(failure.ByteSize(), tag=tag, failure=failure)

    def _add(self, size: int, **fields: Any) -> None:
        self._last_unsent_bytes += size + _TAG_BYTES
        if not self._unsent or self._last_unsent_bytes > REPLY_PART_BYTES:
            self._unsent.append(pb.MultiplexResponse())
            self._last_unsent_bytes = size + _TAG_BYTES
            self._has_unsent.set()
        self._unsent[-1].replies.add(**fields)


def _parse(data: bytes) -> pb.MultiplexRequest:
    check_limit("the size of a multiplexed message", len(data), _MESSAGE_BYTES)
    try:
        return pb.MultiplexRequest.FromString(data)
    except DecodeError:
        raise InvalidInput("the request is not a MultiplexRequest") from None
