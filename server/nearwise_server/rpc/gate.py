"""Which calls may run, and the account of each one that ends."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

import grpc

from nearwise_server.catalog.names import allowed_prefix
from nearwise_server.errors import Overloaded, PermissionDenied, Unavailable
from nearwise_server.memory import MemoryGuard
from nearwise_server.rpc.access import Keyring
from nearwise_server.work import caller_is_waiting

# Smaller requests always get in, so that a full server can still be searched and emptied.
_FREE_BYTES = 256 << 10
# A request is held as bytes, as a message, as arrays, and as what is built from them.
_MEMORY_PER_BYTE = 4

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Call:
    method: str
    started: float = field(default_factory=time.perf_counter)
    seconds: float = 0
    outcome: str = "CANCELLED"  # "OK", or a refusal's reason. gRPC abandons a cancelled stream.
    request_bytes: int = 0
    reply_bytes: int = 0
    has_place: bool = False
    reserved_bytes: int = 0


class Gate:
    def __init__(self, keyring: Keyring, max_calls: int, memory: MemoryGuard) -> None:
        self.is_open = False
        self.observers: list[Callable[[Call], None]] = [_log_call]
        self._keyring, self._max_calls, self._memory = keyring, max_calls, memory
        # A semaphore that never waits, and is cheaper than `threading`'s.
        self._places: SimpleQueue[None] = SimpleQueue()
        for _ in range(max_calls):
            self._places.put(None)

    @property
    def running(self) -> int:
        return self._max_calls - self._places.qsize()

    def enter(self, call: Call, context: grpc.ServicerContext, writes: bool) -> None:
        grant = self._keyring.grant_for(context.invocation_metadata())
        if writes and not grant.may_write:
            raise PermissionDenied("this API key is read-only")
        if not self.is_open:
            raise Unavailable("the server is starting or stopping")
        try:
            self._places.get_nowait()
        except Empty:
            raise Overloaded(f"the server is busy with {self._max_calls} calls") from None
        call.has_place = True
        allowed_prefix.set(grant.prefix)
        caller_is_waiting.set(context.is_active)

    def make_room(self, call: Call, request_bytes: int) -> None:
        """Reserves memory for the part of its request that a call holds at once."""
        if request_bytes > _FREE_BYTES:
            wanted = request_bytes * _MEMORY_PER_BYTE
            self._memory.reserve(call.reserved_bytes, wanted)
            call.reserved_bytes = wanted

    def leave(self, call: Call) -> None:
        """Ends any call, let in or not."""
        if call.reserved_bytes:
            self._memory.release(call.reserved_bytes)
        if call.has_place:
            self._places.put(None)
        call.seconds = time.perf_counter() - call.started
        for observe in self.observers:
            observe(call)


def _log_call(call: Call) -> None:
    if _log.isEnabledFor(logging.DEBUG):
        names = "method", "outcome", "seconds", "request_bytes", "reply_bytes"
        _log.debug("call", extra={"fields": {name: getattr(call, name) for name in names}})
