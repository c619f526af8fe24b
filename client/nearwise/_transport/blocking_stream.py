"""A multiplexed stream that threads share."""

import threading
from collections.abc import Iterable, Iterator
from queue import Empty, SimpleQueue
from typing import Any

import grpc

from nearwise._transport.exchange import IDLE_SECONDS, CallFailure, Exchange
from nearwise._transport.rpcs import Rpc

# Threads wake one by one, and a message for each would cost more than the calls. So, as in Nagle's
# algorithm, calls gather while the last message is unanswered, though never for longer than this.
_GATHERING_SECONDS = 0.005


class BlockingStream:
    """gRPC's own thread sends whatever has gathered, and one of ours wakes the callers."""

    def __init__(self, start: Any, headers: Any) -> None:
        self.exchange = Exchange()
        self._lock = threading.Lock()
        self._has_unsent: SimpleQueue[bool] = SimpleQueue()
        self._is_signalled = False
        self._has_reply = threading.Event()
        replies = start(self._messages(), None, headers)
        threading.Thread(None, self._read, "nearwise-replies", [replies], daemon=True).start()

    def call(self, rpc: Rpc, request: Any, timeout: float | None) -> Any:
        """Returns None, and sends nothing, if the stream takes no more calls."""
        answer: SimpleQueue[Any] = SimpleQueue()
        with self._lock:
            if not self.exchange.takes_calls:
                return None
            tag = self.exchange.add(rpc, request, answer)
            self._signal()
        try:
            outcome = answer.get(timeout=timeout and max(timeout, 0))
        except BaseException as cause:
            with self._lock:
                self.exchange.cancel(tag)
                self._signal()
            if isinstance(cause, Empty):
                raise CallFailure(grpc.StatusCode.DEADLINE_EXCEEDED) from None
            raise
        if isinstance(outcome, CallFailure):
            raise outcome
        return outcome

    def _signal(self) -> None:
        if not self._is_signalled:
            self._is_signalled = True
            self._has_unsent.put(True)

    def _messages(self) -> Iterator[Any]:
        while True:
            try:
                self._has_unsent.get(timeout=IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self.exchange.retire_if_idle():
                        return
                continue
            with self._lock:
                unsent, self._is_signalled = self.exchange.take_unsent(), False
            self._has_reply.clear()
            yield from unsent
            self._has_reply.wait(_GATHERING_SECONDS)

    def _read(self, replies: Any) -> None:
        cause = None
        try:
            for message in replies:
                self._has_reply.set()
                self._wake(self.exchange.receive, message)
        except (grpc.RpcError, ValueError) as error:  # A closed channel raises ValueError.
            cause = error
        finally:
            self._wake(self.exchange.end, cause)

    def _wake(self, ended: Any, argument: Any) -> None:
        with self._lock:
            outcomes: Iterable[tuple[Any, Any]] = list(ended(argument))
        for answer, outcome in outcomes:
            answer.put(outcome)
