"""The published versions, and the group commits that move them forward."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Generic

from nearwise_server.catalog.state import S, Settings
from nearwise_server.catalog.usage import Allowance, Size, Usage
from nearwise_server.core.errors import Unavailable
from nearwise_server.store.records import Conflict, Key, Receipt, Resource, Transition
from nearwise_server.store.store import Store

__all__ = ["CommitQueue", "Key", "Pending", "Version"]

REMEMBERED_REQUESTS = 100_000
_UNMEASURED = Size()


@dataclass(frozen=True, slots=True)
class Version(Generic[S]):
    """A resource, such as a collection, as one write left it."""

    resource: Resource
    settings: Settings
    state: S
    revision: int = 0  # Of that write.
    log_cost: int = 0  # What all its writes have added to the cost of a replay. It only grows.
    # Measured once and passed on by `replace`, as that takes a walk over the state's segments.
    size: Size = _UNMEASURED

    def __post_init__(self) -> None:
        if self.size is _UNMEASURED:
            object.__setattr__(self, "size", Size.of(self.resource, self.state))

    @property
    def uid(self) -> str:
        return self.resource.uid


@dataclass(slots=True)
class Pending:
    """A write between its edit and its acknowledgement."""

    version: Version[Any] | None
    transition: Transition
    parent: Pending | None  # The write whose result it edited, while that may yet fail.
    revision: int = 0  # Once it is committed.
    failure: Unavailable | None = None
    allowance: Allowance | None = None  # Held until the write is published or fails.
    companions: Collection[Key] = ()  # The names of the writes that stand or fall with it.

    @property
    def key(self) -> Key:
        return self.transition.key


class CommitQueue:
    """Readers look in `versions` without a lock. Only what is on disk ever appears there.

    Every write up to `revision` shows. On a shared store, some later ones may show too.
    """

    def __init__(self, store: Store) -> None:
        self.versions: dict[Key, Version[Any]] = {}
        self.revision, receipts = store.recover(REMEMBERED_REQUESTS)
        self.receipts = OrderedDict(receipts)
        self.usage = Usage()
        self._store = store
        self._queue: list[Pending] = []
        self._is_committing = False
        self._turn = threading.Condition()

    def snapshot(self) -> tuple[int, dict[Key, Version[Any]]]:
        """Returns a revision and everything as it then stood."""
        with self._turn:
            return self.revision, self.versions.copy()

    def adopt(self, key: Key, version: Version[Any] | None) -> None:
        """Publishes a version, or a drop. Outside a commit, writes to the name must be paused."""
        with self._turn:
            self.usage.publish(key, version.size if version else None)
            if version:
                self.versions[key] = version
            else:
                del self.versions[key]

    def reach(self, revision: int) -> None:
        """Says that every write up to a revision shows."""
        with self._turn:
            self.revision = max(self.revision, revision)

    def enqueue(self, *writes: Pending) -> None:
        """Writes that are queued together are committed together."""
        with self._turn:
            self._queue += writes

    def settle(self, pending: Pending) -> int:
        """Waits for a write's revision. Whoever finds no commit under way commits the queue."""
        with self._turn:
            while not pending.revision:
                if pending.failure:
                    raise copy(pending.failure)
                if self._is_committing:
                    self._turn.wait()
                else:
                    self._commit_queue()
            return pending.revision

    def _commit_queue(self) -> None:
        for pending in self._queue:
            if pending.parent and pending.parent.failure:
                self._fail(pending, pending.parent.failure)
        group, self._queue = [pending for pending in self._queue if not pending.failure], []
        for pending in group:
            base = self.versions.get(pending.key)
            pending.transition.base = base.revision if base else 0
        self._is_committing = True
        try:
            for pending, revision in zip(group, self._commit_unlocked(group), strict=True):
                self._publish(pending, revision)
        except Conflict as conflict:
            self._fail_or_requeue(group, conflict)
        except Exception as error:
            failure = error if isinstance(error, Unavailable) else Unavailable("the commit failed")
            for pending in group:
                self._fail(pending, copy(failure))  # A copy holds no frames.
            if failure is not error:
                raise
        finally:
            self._is_committing = False
            self._turn.notify_all()

    def _fail_or_requeue(self, group: list[Pending], conflict: Conflict) -> None:
        for pending in group:
            if any(key in pending.companions or key == pending.key for key in conflict.keys):
                self._fail(pending, Conflict(conflict.keys))
        self._queue[:0] = [pending for pending in group if not pending.failure]

    def _commit_unlocked(self, group: list[Pending]) -> range:
        self._turn.release()
        try:
            return self._store.commit([each.transition for each in group]) if group else range(0)
        finally:
            self._turn.acquire()

    def _publish(self, pending: Pending, revision: int) -> None:
        self.adopt(pending.key, pending.version and replace(pending.version, revision=revision))
        if revision == self.revision + 1:  # Or else other servers' writes come first.
            self.revision = revision
        for digest, count in pending.transition.requests.items():
            self.receipts[digest] = Receipt(revision, count)
            if len(self.receipts) > REMEMBERED_REQUESTS:
                self.receipts.popitem(last=False)
        pending.revision, pending.parent, pending.allowance = revision, None, None

    def _fail(self, pending: Pending, failure: Unavailable) -> None:
        self._store.discard(pending.transition.batch)
        pending.failure, pending.parent, pending.allowance = failure, None, None

    def forgotten_through(self) -> int:
        """Returns the revision up to which no receipt is remembered."""
        with self._turn:
            return next((receipt.revision - 1 for receipt in self.receipts.values()), 0)
