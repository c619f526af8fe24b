"""Which calls may run, and the account of each one that ends."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from nearwise_server.api.auth import Grant
from nearwise_server.api.services import Method
from nearwise_server.core.errors import LimitExceeded, Overloaded, Unavailable
from nearwise_server.core.memory import budget

# A message is held as bytes and parsed, and its strings then become objects. Arrays ask apart.
_MEMORY_PER_BYTE = 4
# A write of this size is read even by a full server, as it may be a delete.
_DELETE_BYTES = 8 << 20
# How long a stream may wait on its caller: at most, and once other calls are being turned away.
_IDLE_SECONDS, _IDLE_SECONDS_WHEN_CROWDED = 600.0, 5.0
# Small calls wait in batches, so many more of them fit than of those that hold a thread each.
_SMALL_CALLS_PER_PLACE = 16

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Call:
    method: Method
    grant: Grant | None = None
    started: float = field(default_factory=time.perf_counter)
    seconds: float = 0
    outcome: str = "CANCELLED"  # "OK", or a refusal's reason.
    request_bytes: int = 0
    reply_bytes: int = 0
    is_admitted: bool = False
    is_small: bool = False  # Whether it runs in a batch, and so holds no thread of its own.
    is_cancelled: bool = False

    def is_wanted(self) -> bool:
        return not self.is_cancelled


class Admission:
    """`admit` and `finish` run on the event loop, and the rest on any thread."""

    def __init__(self, max_calls: int) -> None:
        self.is_open = False
        self.running = self._running_small = 0
        self.max_small_calls = max_calls * _SMALL_CALLS_PER_PLACE
        self.observers: list[Callable[[Call], None]] = [_log_call]
        self._max_calls = max_calls
        self._running_by_key: Counter[Grant | None] = Counter()
        self._last_turned_away = -math.inf

    def check_open(self) -> None:
        if not self.is_open:
            raise Unavailable("the server is starting or stopping")

    def admit(self, call: Call) -> None:
        self.check_open()
        quota = call.grant.max_calls if call.grant else None
        if quota is not None and self._running_by_key[call.grant] >= quota:
            raise self._turn_away(f"this API key has its quota of {quota} calls running")
        if self._running_small >= self.max_small_calls if call.is_small else self._is_full:
            raise self._turn_away(f"the server is busy with {self.running} calls")
        self.running += 1
        self._running_small += call.is_small
        self._running_by_key[call.grant] += 1
        call.is_admitted = True

    def make_room(self, call: Call, message_bytes: int) -> None:
        """Asks for the memory that a message takes once it is parsed."""
        try:
            budget.require(message_bytes * _MEMORY_PER_BYTE)
            if call.request_bytes > max(message_bytes, budget.least_checked):
                budget.check_resident()  # A stream of small messages adds up.
        except Overloaded as refusal:
            raise self._turn_away(str(refusal)) from None
        except LimitExceeded:
            if not call.method.writes or call.request_bytes > _DELETE_BYTES:
                raise

    def check_idle(self, since: float) -> None:
        """Ends a stream that has waited on its caller for too long, counted from `since`."""
        is_crowded = self._is_full or self._last_turned_away > since
        limit = _IDLE_SECONDS_WHEN_CROWDED if is_crowded else _IDLE_SECONDS
        if time.monotonic() - since > limit:
            cause = " while other calls needed its place" if is_crowded else ""
            raise Unavailable(f"the stream was idle for {limit:g} s{cause}")

    def finish(self, call: Call) -> None:
        """Ends any call, admitted or not."""
        call.is_cancelled = True  # The memory budget then forgets it.
        if call.is_admitted:
            self.running -= 1
            self._running_small -= call.is_small
            self._running_by_key[call.grant] -= 1
        call.seconds = time.perf_counter() - call.started
        for observe in self.observers:
            observe(call)

    @property
    def _is_full(self) -> bool:
        return self.running - self._running_small >= self._max_calls

    def _turn_away(self, message: str) -> Overloaded:
        self._last_turned_away = time.monotonic()
        return Overloaded(message)


def _log_call(call: Call) -> None:
    if _log.isEnabledFor(logging.DEBUG):
        names = "outcome", "seconds", "request_bytes", "reply_bytes"
        fields = {"method": call.method.name} | {name: getattr(call, name) for name in names}
        _log.debug("call", extra={"fields": fields})
