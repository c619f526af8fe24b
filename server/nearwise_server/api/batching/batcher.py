"""Queues small calls, and decides when and where each batch of them runs."""

import asyncio
import math
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from google.protobuf.message import Message

from nearwise_server.api.admission import Admission, Call
from nearwise_server.api.batching.rules import Rule
from nearwise_server.api.refusals import refusal_for
from nearwise_server.core.array_allocator import meter_arrays
from nearwise_server.core.errors import Cancelled, Refusal
from nearwise_server.core.event_loop import NeedsThread, on_event_loop
from nearwise_server.core.parallel import CORES, caller_is_waiting

# A call's replies, which are one unless its RPC streams them, or why it was refused.
Answer = list[Message] | Refusal
Deliver = Callable[[Answer], None]

_MOST_CALLS = 64
# A batch that is expected to take less runs on the event loop, which spares it two thread switches.
_QUICK_SECONDS = 0.007
# Calls gather behind a running batch for this long, and then stop waiting for it.
_PATIENCE_SECONDS = 0.02
# Unary calls that come in a crowd gather until there are so many, or none has come for this long.
_ENOUGH_CALLS, _LULL_SECONDS = 16, 0.002
# How many calls pass between two probes for a crowd: after one that found company, or none.
_PROBE_INTERVAL, _LONE_PROBE_INTERVAL = 64, 256
_MOST_RUNNING = 2 * CORES
_THREADS = 128
_QUEUES_KEPT = 4096


class Waiting(NamedTuple):
    call: Call
    request: Message
    deliver: Deliver
    is_unary: bool  # The calls of a multiplexed stream have already gathered in their messages.


@dataclass(slots=True)
class _Queue:
    """The calls of one key and RPC that can be answered together."""

    rule: Rule
    handler: Any
    waiting: list[Waiting] = field(default_factory=list)
    is_scheduled: bool = False
    expected: int = 1  # How many unary calls are likely to come together.
    calls_until_probe: int = _PROBE_INTERVAL
    lull_timer: asyncio.TimerHandle | None = None
    running: int = 0
    last_start: float = 0
    last_size: int = 1
    last_seconds: float = math.inf

    def expects_more(self) -> bool:
        """Says whether the unary call that has just come should wait for the next.

        gRPC hands calls over one at a time, and hides how many are queued behind. So a queue that
        is in constant use now and then waits for a lull, to learn the size of its crowd.
        """
        self.calls_until_probe -= 1
        idle_seconds = time.perf_counter() - self.last_start - self.last_seconds
        if self.calls_until_probe <= 0 and idle_seconds < _LULL_SECONDS:
            self.expected, self.calls_until_probe = _ENOUGH_CALLS, _PROBE_INTERVAL
        return len(self.waiting) < self.expected

    def quick_size(self) -> int:
        """How many calls the event loop can answer at once, going by the last batch."""
        if self.running or not self.rule.may_run_on_loop:
            return 0
        size = int(self.last_size * _QUICK_SECONDS / self.last_seconds)
        return size if size >= min(self.last_size, _ENOUGH_CALLS) else 0


class Batcher:
    """Runs on the event loop. Calls wait for each other only while they come in a crowd."""

    def __init__(self, admission: Admission, loop: asyncio.AbstractEventLoop) -> None:
        self._admission, self._loop = admission, loop
        self._queues: dict[Hashable, _Queue] = {}
        self._threads = ThreadPoolExecutor(_THREADS, "batch", meter_arrays)
        self._loop_context = Context()
        self._loop_context.run(on_event_loop.set, True)

    def close(self) -> None:
        self._threads.shutdown()

    def submit(self, key: Hashable, rule: Rule, handler: object, waiting: Waiting) -> None:
        if (queue := self._queues.get(key)) is None:
            if len(self._queues) >= _QUEUES_KEPT:
                self._queues.clear()  # Those in use finish their calls all the same.
            queue = self._queues[key] = _Queue(rule, handler)
        queue.waiting.append(waiting)
        if queue.lull_timer:
            queue.lull_timer.cancel()
        if waiting.is_unary and queue.expects_more():
            queue.lull_timer = self._loop.call_later(_LULL_SECONDS, self._end_gathering, queue)
        elif not queue.is_scheduled:
            queue.is_scheduled = True
            self._loop.call_soon(self._attend, queue)

    def _end_gathering(self, queue: _Queue) -> None:
        queue.expected = max(len(queue.waiting), 1)
        if queue.expected == 1:
            queue.calls_until_probe = _LONE_PROBE_INTERVAL
        self._attend(queue)

    def _attend(self, queue: _Queue) -> None:
        queue.is_scheduled = False
        if not queue.waiting or queue.running >= (1 if queue.rule.is_serial else _MOST_RUNNING):
            return
        if queue.running and time.perf_counter() - queue.last_start < _PATIENCE_SECONDS:
            queue.is_scheduled = True
            self._loop.call_later(_PATIENCE_SECONDS, self._attend, queue)
            return
        quick_size = queue.quick_size()
        size = min(quick_size or _MOST_CALLS, _MOST_CALLS)
        batch, queue.waiting = queue.waiting[:size], queue.waiting[size:]
        queue.last_start = time.perf_counter()
        if not (quick_size and self._run_here(queue, batch)):
            queue.running += 1
            self._threads.submit(self._run_on_thread, queue, batch)
        if queue.waiting and not queue.is_scheduled:
            queue.is_scheduled = True
            self._loop.call_soon(self._attend, queue)

    def _run_here(self, queue: _Queue, batch: list[Waiting]) -> bool:
        try:
            answers = self._loop_context.run(_answers, queue, batch)
        except NeedsThread:
            return False
        self._deliver(batch, answers)
        return True

    def _run_on_thread(self, queue: _Queue, batch: list[Waiting]) -> None:
        calls = [each.call for each in batch]
        caller_is_waiting.set(lambda: any(map(Call.is_wanted, calls)))
        self._loop.call_soon_threadsafe(self._finish, queue, batch, _answers(queue, batch))

    def _finish(self, queue: _Queue, batch: list[Waiting], answers: list[Answer]) -> None:
        queue.running -= 1
        self._deliver(batch, answers)
        self._attend(queue)

    def _deliver(self, batch: list[Waiting], answers: list[Answer]) -> None:
        for (call, _, deliver, _), answer in zip(batch, answers, strict=True):
            if isinstance(answer, Refusal):
                call.outcome = answer.reason
            else:
                call.outcome = "OK"
                for reply in answer:
                    call.reply_bytes += reply.ByteSize()
            self._admission.finish(call)
            deliver(answer)


def _answers(queue: _Queue, batch: list[Waiting]) -> list[Answer]:
    started, method = time.perf_counter(), batch[0].call.method
    is_wanted = [not each.call.is_cancelled for each in batch]
    requests = [each.request for each, wanted in zip(batch, is_wanted, strict=True) if wanted]
    results = iter(queue.rule.answer_each(queue.handler, requests))
    answers: list[Answer] = []
    for wanted in is_wanted:
        result = next(results) if wanted else Cancelled("the call was cancelled")
        if isinstance(result, Exception):
            answers.append(refusal_for(method, result))
        else:
            answers.append(result if isinstance(result, list) else [result])
    if requests:
        queue.last_size, queue.last_seconds = len(requests), time.perf_counter() - started
    return answers
