"""Running totals of what the catalog holds, against the memory limit and each key's quota."""

import threading
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakSet

from nearwise_server.catalog.scope import Scope
from nearwise_server.catalog.state import State
from nearwise_server.core.errors import LimitExceeded
from nearwise_server.core.memory import budget
from nearwise_server.store.records import Key, Resource

_EMPTY_MEMORY_BYTES = 8 << 10  # The Python objects of any resource.


class Size(NamedTuple):
    stored: int = 0
    memory: int = 0

    @staticmethod
    def of(resource: Resource, state: State) -> "Size":
        """Name and settings count too, so that empty resources are not free."""
        own = sum(map(len, resource))
        return Size(own + state.stored_bytes, own + state.memory_bytes + _EMPTY_MEMORY_BYTES)


@dataclass(eq=False)
class Allowance:
    """Room granted to a write that is not yet published. It lapses once nothing refers to it."""

    sizes: dict[Key, Size]


class Usage:
    def __init__(self) -> None:
        self._published: dict[Key, Size] = {}
        self._memory = 0
        self._stored: dict[Scope, int] = {}  # For each scope with a quota that has written.
        self._allowances: WeakSet[Allowance] = WeakSet()
        self._lock = threading.Lock()

    def publish(self, key: Key, size: Size | None) -> None:
        """None is for a drop."""
        with self._lock:
            old, new = self._published.pop(key, Size()), size or Size()
            if size:
                self._published[key] = size
            self._memory += new.memory - old.memory
            for scope in self._stored:
                if scope.includes(key[1]):
                    self._stored[scope] += new.stored - old.stored

    def allow(self, sizes: dict[Key, Size], scope: Scope) -> Allowance:
        """Lets resources grow to these sizes, if that fits beside the writes under way."""
        allowance = Allowance(sizes)
        with self._lock:
            growth = self._growth([allowance, *self._allowances])
            if scope.max_stored_bytes is not None:
                own = (each.stored for (_, name), each in growth.items() if scope.includes(name))
                _check_quota(self._stored_in(scope) + sum(own), scope.max_stored_bytes)
            _check_memory(self._memory + sum(each.memory for each in growth.values()))
            self._allowances.add(allowance)
        budget.check_resident()  # In case the estimates fall short.
        return allowance

    def _growth(self, allowances: list[Allowance]) -> dict[Key, Size]:
        """Returns the most that each resource may yet grow by."""
        growth: dict[Key, Size] = {}
        for key, size in (pair for each in allowances for pair in each.sizes.items()):
            now, most = self._published.get(key, Size()), growth.get(key, Size())
            growth[key] = Size(
                max(most.stored, size.stored - now.stored),
                max(most.memory, size.memory - now.memory),
            )
        return growth

    def _stored_in(self, scope: Scope) -> int:
        if scope not in self._stored:
            sizes = self._published.items()
            self._stored[scope] = sum(size.stored for key, size in sizes if scope.includes(key[1]))
        return self._stored[scope]


def _check_quota(stored: int, quota: int) -> None:
    if stored > quota:
        raise LimitExceeded(
            f"this write would bring the API key's data to {stored:,} bytes, above its quota "
            f"`max_stored_bytes` of {quota:,}; delete or drop something first"
        )


def _check_memory(memory: int) -> None:
    if memory > budget.data_limit:
        raise LimitExceeded(
            f"the server's memory is full: under its limit of {budget.limit >> 20:,} MiB, data may "
            f"take {budget.data_limit >> 20:,}, and this write would bring it to "
            f"{-(-memory >> 20):,}; delete or drop something, or raise --max-memory-mib"
        )
