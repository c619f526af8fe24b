"""A shard's process. It keeps values by number, and runs the calls that the front sends.

Calls and replies travel as plain pickles. Ray's own encoding would deliver read-only arrays, for
which every kernel would be compiled again.
"""

import pickle
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nearwise_server.core.array_allocator import meter_arrays
from nearwise_server.core.errors import Refusal, Unavailable
from nearwise_server.core.machine import cap_idle_heap, return_freed_memory
from nearwise_server.core.memory import budget, default_limit

LOST = "a shard was lost, and is being rebuilt from the store"

_IDLE_HEAP_BYTES = 16 << 20

_values: dict[int, Any] = {}


class ShardCall:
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

    def __init__(self, memory_limit: int | None) -> None:
        self._life = secrets.token_hex(8)
        budget.set_limit(memory_limit or default_limit())
        cap_idle_heap(_IDLE_HEAP_BYTES)

    def run(self, call: bytes, insists: bool) -> bytes:
        """`insists` is whether the front's work is of a kind that the memory limit lets pass."""
        meter_arrays()
        try:
            with budget.insisting(insists):
                outcome = pickle.loads(call)
        except MemoryError:
            outcome = budget.last_refusal
        except Refusal as refusal:
            outcome = type(refusal)(*refusal.args)  # Its traceback would hold this frame.
        return pickle.dumps((self._life, outcome), pickle.HIGHEST_PROTOCOL)


def retain(wanted: set[int], below: int) -> None:
    """Drops the values that the front had given up by the time that it had used `below` numbers."""
    for number in list(_values):
        if number < below and number not in wanted:
            _values.pop(number, None)
    return_freed_memory()
