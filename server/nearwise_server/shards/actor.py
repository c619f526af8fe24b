"""A shard's process. It keeps values by number, and runs the calls that the front sends.

Calls and replies travel as plain pickles. Ray's own encoding would deliver read-only arrays, for
which every kernel would be compiled again.
"""

import ctypes
import pickle
import secrets
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nearwise_server.core.errors import Refusal, Unavailable
from nearwise_server.core.memory import return_freed_memory

LOST = "a shard was lost, and is being rebuilt from the store"

# glibc's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD. Left to grow, they let the heap of each of a
# shard's many threads keep tens of megabytes that no trim gives back.
_ALLOCATOR_LIMITS = {-1: 2 << 20, -3: 4 << 20}

_values: dict[int, Any] = {}


class Call:
    """A function and its arguments, which unpickling on a shard turns into their result."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._function, self._arguments = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._function, self._arguments


@dataclass(eq=False)
class RemoteRef:
    """A value on each shard, kept as long as this is. In a call it stands for that value."""

    number: int
    lives: tuple[str, ...] = ()  # Those of the shards when they took it.

    def __reduce__(self) -> tuple[Any, ...]:
        return _value_of, (self.number,)


def keep(number: int, value: Any, report: Callable[[Any], Any] | None) -> Any:
    _values[number] = value
    return report(value) if report else None


def _value_of(number: int) -> Any:
    if (value := _values.get(number)) is None:
        raise Unavailable(LOST)
    return value


class Shard:
    """Ray runs its methods on several threads, and starts it afresh if it dies."""

    def __init__(self) -> None:
        self._life = secrets.token_hex(8)
        if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
            for option, value in _ALLOCATOR_LIMITS.items():
                mallopt(option, value)

    def run(self, call: bytes) -> bytes:
        try:
            outcome = pickle.loads(call)
        except Refusal as refusal:
            outcome = refusal
        return pickle.dumps((self._life, outcome), pickle.HIGHEST_PROTOCOL)


def retain(wanted: set[int], below: int) -> None:
    """Drops the values that the front had given up by the time that it had used `below` numbers."""
    for number in list(_values):
        if number < below and number not in wanted:
            _values.pop(number, None)
    return_freed_memory()
