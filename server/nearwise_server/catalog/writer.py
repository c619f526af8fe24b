"""The path of a write: wait its turn, edit, stage, and join a commit."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from nearwise_server.catalog.commit_queue import CommitQueue, Key, Pending, Version
from nearwise_server.catalog.maintenance import Maintenance, replay_cost
from nearwise_server.catalog.state import Chunk
from nearwise_server.core.errors import Unavailable
from nearwise_server.core.memory import MemoryGuard
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.records import Change, Receipt
from nearwise_server.store.store import Store


class Step(NamedTuple):
    version: Version[Any] | None  # What is to have the name next.
    chunks: Iterable[Chunk]
    reported_count: int


# Decides, from what has a name now. It may refuse, or return None to leave things alone.
Plan = Callable[[Version[Any] | None], Step | None]


class _WriteQueue:
    """Puts the writes to one name in order. Each edits the last one's result, committed or not."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.last: Pending | None = None

    def unsettled(self) -> Pending | None:
        last = self.last
        return last if last and not (last.receipt or last.failure) else None

    def find(self, request: bytes) -> Pending | None:
        pending = self.unsettled()
        while pending and pending.change.request != request:
            pending = pending.parent
        return pending

    @contextmanager
    def held(self) -> Iterator[None]:
        while not self.lock.acquire(timeout=0.1):
            check_cancelled()
        try:
            yield
        finally:
            self.lock.release()


class Writer:
    def __init__(
        self, store: Store, commits: CommitQueue, maintenance: Maintenance, memory: MemoryGuard
    ) -> None:
        self._store, self._commits, self._maintenance, self._memory = (
            store,
            commits,
            maintenance,
            memory,
        )
        # A lane lasts as long as some write, not yet acknowledged, refers to it.
        self._lanes: WeakValueDictionary[Key, _WriteQueue] = WeakValueDictionary()
        self._lanes_lock = threading.Lock()

    def write(self, key: Key, plan: Plan, request: bytes | None) -> Receipt:
        with self._lane(key) as lane:
            with lane.held():
                outcome = self._earlier(lane, request) or self._enqueue(lane, key, plan, request)
            return outcome if isinstance(outcome, Receipt) else self._commits.settle(outcome)

    def write_all(
        self, plans: dict[Key, Plan], request: bytes | None = None, *, is_claimed: bool = False
    ) -> Receipt:
        """Carries out every plan or none. They all show at the revision of the receipt."""
        with ExitStack() as lanes, ExitStack() as undo:
            writes = []
            for key in sorted(plans):  # One order, so that two such calls cannot deadlock.
                lanes.enter_context(self.paused(key))
                if pending := self._prepare(key, plans[key], request, None):
                    pending.companions, pending.change.is_claimed = plans, is_claimed
                    writes.append(pending)
                    undo.callback(self._store.discard, pending.change.batch)
            undo.pop_all()
            self._commits.enqueue(*writes)
            return self._commits.settle(writes[-1]) if writes else self._unchanged(plans)

    @contextmanager
    def paused(self, key: Key) -> Iterator[None]:
        """Lets the writes to a name end, and holds back later ones."""
        with self._lane(key) as lane, lane.held():
            if last := lane.unsettled():
                with suppress(Unavailable):  # That is for its own caller to hear.
                    self._commits.settle(last)
            yield

    @contextmanager
    def _lane(self, key: Key) -> Iterator[_WriteQueue]:
        with self._lanes_lock:
            lane = self._lanes.setdefault(key, _WriteQueue())
        try:
            yield lane
        finally:
            self._maintenance.notice(key)

    def _unchanged(self, keys: Iterable[Key]) -> Receipt:
        found = filter(None, map(self._commits.versions.get, keys))
        return Receipt(max([self._commits.revision, *(each.revision for each in found)]), 0)

    def _earlier(self, lane: _WriteQueue, request: bytes | None) -> Pending | Receipt | None:
        # The lane comes first, as a write leaves it only once its receipt is known.
        return (lane.find(request) or self._commits.receipts.get(request)) if request else None

    def _enqueue(
        self, lane: _WriteQueue, key: Key, plan: Plan, request: bytes | None
    ) -> Pending | Receipt:
        parent, pending = lane.unsettled(), None
        try:
            pending = self._prepare(key, plan, request, parent)
        finally:
            if parent and not pending:
                # A refusal, too, may rest only on what is on disk.
                self._commits.settle(parent)
        if not pending:
            return self._unchanged([key])
        self._commits.enqueue(pending)
        lane.last = pending
        return pending

    def _prepare(
        self, key: Key, plan: Plan, request: bytes | None, parent: Pending | None
    ) -> Pending | None:
        old = parent.version if parent else self._commits.versions.get(key)
        if not (step := plan(old)):
            return None
        new = step.version
        if new and (not old or new.state.stored_bytes > old.state.stored_bytes):
            self._memory.require()
        check_cancelled()
        batch = self._store.stage(step.chunks)
        if new and batch.chunks:
            new = replace(new, log_cost=new.log_cost + replay_cost(batch.size, 1))
        before, after = (version.thing if version else None for version in (old, new))
        return Pending(new, Change(key, before, after, batch, request, step.reported_count), parent)
