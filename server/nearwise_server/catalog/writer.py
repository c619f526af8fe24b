"""The path of a write: wait its turn, edit, stage, and join a group commit."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from nearwise_server.catalog.commit_queue import CommitQueue, Key, Pending, Version
from nearwise_server.catalog.maintenance import Maintenance, replay_cost
from nearwise_server.catalog.scope import Scope
from nearwise_server.catalog.state import Chunk
from nearwise_server.catalog.usage import Allowance
from nearwise_server.core.errors import Cancelled, Refusal, Unavailable
from nearwise_server.core.keys import tentative_keys
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.records import Receipt, Transition
from nearwise_server.store.store import Store


class Request(NamedTuple):
    write: Any  # Only the planner looks at it.
    digest: bytes | None  # Of its request id, if it has one.
    scope: Scope  # Of its caller, for the quota.


class Planned(NamedTuple):
    version: Version[Any] | None  # What is to have the name next.
    chunks: Iterable[Chunk]
    counts: Sequence[int]  # To report for each write.


# Decides what some writes make of the version that has a name now. It may refuse them, or return
# None to leave the name alone.
Planner = Callable[[Version[Any] | None, Sequence[Any]], Planned | None]
Outcome = Receipt | Exception


class _Verdict(NamedTuple):
    """A write's outcome, which holds once `basis`, if there is one, is committed."""

    basis: Pending | None
    # A count goes with the revision of the basis, and None means that nothing was written.
    result: Outcome | int | None


class _WriteQueue:
    """Puts the writes to one name in order. Each edits the last one's result, committed or not."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.last: Pending | None = None

    def unsettled(self) -> Pending | None:
        last = self.last
        return last if last and not (last.revision or last.failure) else None

    def find(self, digest: bytes) -> Pending | None:
        pending = self.unsettled()
        while pending and digest not in pending.transition.requests:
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
    def __init__(self, store: Store, commits: CommitQueue, maintenance: Maintenance) -> None:
        self._store, self._commits = store, commits
        self._maintenance = maintenance
        # A queue lasts as long as some write, not yet acknowledged, refers to it.
        self._queues: WeakValueDictionary[Key, _WriteQueue] = WeakValueDictionary()
        self._queues_lock = threading.Lock()

    def write_each(
        self, key: Key, plan: Planner, requests: Sequence[Request], is_claimed: bool = False
    ) -> list[Outcome]:
        """Plans the requests together, and returns their outcomes once those are on disk."""
        if is_claimed:  # The name stays paused, or an unclaimed write could drag these down.
            with self.paused(key) as queue:
                return self._settle(key, self._enqueue(queue, key, plan, requests, is_claimed))
        with self._queue_of(key) as queue:
            with queue.held():
                verdicts = self._enqueue(queue, key, plan, requests, is_claimed)
            return self._settle(key, verdicts)

    def write_all(
        self,
        plans: dict[Key, Planner],
        digest: bytes | None,
        scope: Scope,
        *,
        is_claimed: bool = False,
    ) -> int:
        """Carries out every plan or none, and returns the revision at which they all show."""
        with ExitStack() as paused, ExitStack() as undo:
            for key in sorted(plans):  # One order, so that two such calls cannot deadlock.
                paused.enter_context(self.paused(key))
            if digest and (receipt := self._commits.receipts.get(digest)):
                return receipt.revision
            request, writes = Request(None, None, scope), []
            for key in sorted(plans):
                if prepared := self._prepare(key, plans[key], [request], None, is_alone=False):
                    pending = prepared[0]
                    pending.companions, pending.transition.is_claimed = plans, is_claimed
                    writes.append(pending)
                    undo.callback(self._store.discard, pending.transition.batch)
            if not writes:
                return self._latest_revision(plans)
            found = self._commits.versions.get
            steps = {each.key: (found(each.key), each.version) for each in writes}
            writes[-1].allowance = self._allow(steps, scope)
            undo.pop_all()
            writes[-1].transition.requests = {digest: len(writes)} if digest else {}
            self._commits.enqueue(*writes)
            return self._commits.settle(writes[-1])

    @contextmanager
    def paused(self, key: Key) -> Iterator[_WriteQueue]:
        """Lets the writes to a name end, and holds back later ones."""
        with self._queue_of(key) as queue, queue.held():
            if last := queue.unsettled():
                with suppress(Unavailable):  # That is for its own caller to hear.
                    self._commits.settle(last)
            yield queue

    @contextmanager
    def _queue_of(self, key: Key) -> Iterator[_WriteQueue]:
        with self._queues_lock:
            queue = self._queues.setdefault(key, _WriteQueue())
        try:
            yield queue
        finally:
            self._maintenance.notice(key)

    def _enqueue(
        self,
        queue: _WriteQueue,
        key: Key,
        plan: Planner,
        requests: Sequence[Request],
        is_claimed: bool,
    ) -> list[_Verdict]:
        firsts: dict[bytes, int] = {}  # A request that is listed twice shares its first's verdict.
        same = [firsts.setdefault(r.digest, n) if r.digest else n for n, r in enumerate(requests)]
        verdicts = {n: found for n in same if (found := self._earlier(queue, requests[n].digest))}
        runs = [[n for n in dict.fromkeys(same) if n not in verdicts]]
        parent, writes = queue.unsettled(), []
        while runs and (run := runs.pop()):
            try:
                prepared = self._prepare(key, plan, [requests[n] for n in run], parent)
            except Exception as error:
                if len(run) > 1 and not isinstance(error, Cancelled):
                    runs += [run[len(run) // 2 :], run[: len(run) // 2]]
                else:  # A refusal, too, may rest only on what is on disk.
                    verdicts |= dict.fromkeys(run, _Verdict(parent, _detached(error)))
                continue
            if not prepared:
                verdicts |= dict.fromkeys(run, _Verdict(parent, None))
                continue
            parent, counts = prepared
            parent.transition.is_claimed = is_claimed
            writes.append(parent)
            verdicts |= {n: _Verdict(parent, count) for n, count in zip(run, counts, strict=True)}
        self._commits.enqueue(*writes)
        queue.last = parent
        return [verdicts[n] for n in same]

    def _earlier(self, queue: _WriteQueue, digest: bytes | None) -> _Verdict | None:
        if not digest:
            return None
        # The queue comes first, as a write leaves it only once its receipt is known.
        if pending := queue.find(digest):
            return _Verdict(pending, pending.transition.requests[digest])
        receipt = self._commits.receipts.get(digest)
        return _Verdict(None, receipt) if receipt else None

    @tentative_keys()
    def _prepare(
        self,
        key: Key,
        plan: Planner,
        requests: Sequence[Request],
        parent: Pending | None,
        is_alone: bool = True,
    ) -> tuple[Pending, Sequence[int]] | None:
        """Edits and stages. Unless the write `is_alone`, its caller must ask for its room."""
        old = parent.version if parent else self._commits.versions.get(key)
        if not (planned := plan(old, [request.write for request in requests])):
            return None
        new, counts = planned.version, planned.counts
        allowance = self._allow({key: (old, new)}, requests[0].scope) if is_alone else None
        check_cancelled()
        digests = {r.digest: count for r, count in zip(requests, counts, strict=True) if r.digest}
        batch = self._store.stage(planned.chunks)
        if new and batch.chunks:
            new = replace(new, log_cost=new.log_cost + replay_cost(batch.size, 1))
        before, after = (version.resource if version else None for version in (old, new))
        transition = Transition(key, before, after, batch, digests)
        return Pending(new, transition, parent, allowance=allowance), counts

    def _allow(
        self, steps: dict[Key, tuple[Version[Any] | None, Version[Any] | None]], scope: Scope
    ) -> Allowance | None:
        """Asks for room for those of the (old, new) versions that grow."""
        grown = {key: new.size for key, (old, new) in steps.items() if new and _grows(old, new)}
        is_needed = grown and not budget.is_insisting
        return self._commits.usage.allow(grown, scope) if is_needed else None

    def _settle(self, key: Key, verdicts: list[_Verdict]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for basis, result in verdicts:
            try:
                revision = self._commits.settle(basis) if basis else 0
            except Unavailable as failure:
                outcomes.append(_detached(failure))
                continue
            if result is None:
                outcomes.append(Receipt(self._latest_revision([key]), 0))
            else:
                outcomes.append(
                    result if isinstance(result, Outcome) else Receipt(revision, result)
                )
        return outcomes

    def _latest_revision(self, keys: Iterable[Key]) -> int:
        found = filter(None, map(self._commits.versions.get, keys))
        return max([self._commits.revision, *(each.revision for each in found)])


def _grows(old: Version[Any] | None, new: Version[Any]) -> bool:
    return not old or new.size.stored > old.size.stored


def _detached(error: Exception) -> Exception:
    """Cuts a refusal off from its frames, which hold the write's data. A bug keeps its trace."""
    if isinstance(error, Refusal | MemoryError):
        error.__traceback__ = error.__context__ = error.__cause__ = None
    return error
