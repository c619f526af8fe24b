"""Named things of any kind: reading their snapshots, and writing to them durably."""

import hashlib
import heapq
import json
import logging
import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from nearwise_server.catalog.ledger import Key, Ledger, Pending, Version
from nearwise_server.catalog.names import allowed_prefix, check_name
from nearwise_server.catalog.state import Chunk, Edit, Kind, S, Settings
from nearwise_server.catalog.upkeep import BATCH_COST, Upkeep
from nearwise_server.errors import (
    AlreadyExists,
    Damaged,
    InvalidInput,
    NotFound,
    Refusal,
    Unavailable,
    quote,
)
from nearwise_server.store.records import Change, Receipt, Thing
from nearwise_server.store.replay import History
from nearwise_server.store.store import Store
from nearwise_server.work import check_cancelled

__all__ = ["Catalog", "Receipt", "Version"]

_log = logging.getLogger(__name__)

# Given what has a name now, says what is to have it next. None leaves it alone.
_Plan = Callable[[Version[Any] | None], tuple[Version[Any] | None, Iterable[Chunk], int] | None]


@dataclass(frozen=True)
class Unreadable:
    """The state of a thing whose log is damaged. It can only be dropped or replaced."""

    fault: str
    stored_bytes = memory_bytes = 0

    def checkpoint(self) -> Iterable[Chunk]:
        raise Damaged(self.fault)


class _Lane:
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


class Catalog:
    """Every method may be called from any thread, and keeps to the caller's name prefix."""

    def __init__(self, folder: Path, kinds: Iterable[Kind[Any]]) -> None:
        """Opens the store in a folder, or makes one, and loads all that it holds."""
        self.kinds = {kind.noun: kind for kind in kinds}
        self._cache_root = folder / "cache"
        self._lanes: WeakValueDictionary[Key, _Lane] = WeakValueDictionary()
        self._lanes_lock = threading.Lock()
        self._store = Store(folder)
        self._ledger = Ledger(self._store)
        self._upkeep = Upkeep(self._store, self._ledger, self._cache_root)
        for history in self._store.histories():
            key = history.thing.kind, history.thing.name
            self._ledger.versions[key] = self._load(history)
            self._upkeep.notice(key)
        self._upkeep.start()

    def close(self) -> None:
        self._upkeep.stop()
        self._store.close()

    def read(self, kind: Kind[S], name: str, min_revision: int = 0) -> Version[S]:
        check_name(kind.noun, name)
        self._require_revision(min_revision)
        return _usable(kind, name, self._ledger.versions.get((kind.noun, name)))

    def names(self, kind: Kind[Any], after: str, limit: int, min_revision: int = 0) -> list[str]:
        """Returns, in order, the first names that come after the given one."""
        self._require_revision(min_revision)
        names = (name for noun, name in self.snapshot()[1] if noun == kind.noun and name > after)
        return heapq.nsmallest(limit, names)

    def snapshot(self) -> tuple[int, dict[Key, Version[Any]]]:
        """Returns the latest revision, and all that the caller may see of it."""
        revision, versions = self._ledger.snapshot()
        prefix = allowed_prefix.get()
        return revision, {key: each for key, each in versions.items() if key[1].startswith(prefix)}

    def cache_folder(self, uid: str) -> Path:
        """Returns a folder for a thing's derived data. It is removed soon after the thing is."""
        folder = self._cache_root / uid
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def write(
        self, kind: Kind[S], name: str, edit: Callable[[S], Edit[S]], request_id: str = ""
    ) -> Receipt:
        def plan(found: Version[S] | None) -> tuple[Version[S], Iterable[Chunk], int]:
            old = _usable(kind, name, found)
            edited = edit(old.state)
            new = Version(old.thing, old.settings, edited.state, log_cost=old.log_cost)
            return new, edited.chunks, edited.count

        return self._change("write", kind, name, request_id, plan)

    def create(
        self,
        kind: Kind[S],
        name: str,
        settings: Settings,
        edit: Callable[[S], Edit[S]] | None = None,
        *,
        exist_ok: bool = False,
        replace: bool = False,
        request_id: str = "",
    ) -> Receipt:
        """Makes a thing, with `edit` applied. If `exist_ok` finds one, nothing is written."""
        if exist_ok and replace:
            raise InvalidInput("exist_ok and replace contradict each other; set one")

        def plan(found: Version[S] | None) -> tuple[Version[S], Iterable[Chunk], int] | None:
            if found and exist_ok:
                return None
            if found and not replace:
                raise AlreadyExists(f"{kind.noun} {quote(name)} already exists")
            thing = Thing(uuid.uuid4().hex, kind.noun, name, json.dumps(settings))
            stored = json.loads(thing.settings)  # As a restart will see them.
            empty = kind.restore(stored, ())
            edited = edit(empty) if edit else Edit(empty, (), 0)
            return Version(thing, stored, edited.state), edited.chunks, edited.count

        return self._change("create", kind, name, request_id, plan)

    def drop(self, kind: Kind[Any], name: str, request_id: str = "") -> Receipt:
        def plan(found: Version[Any] | None) -> tuple[None, Iterable[Chunk], int]:
            if not found:
                raise _not_found(kind, name)
            return None, (), 0

        return self._change("drop", kind, name, request_id, plan)

    def _change(
        self, verb: str, kind: Kind[Any], name: str, request_id: str, plan: _Plan
    ) -> Receipt:
        check_name(kind.noun, name)
        key = kind.noun, name
        request = _request_digest(verb, key, request_id) if request_id else None
        with self._lanes_lock:
            lane = self._lanes.setdefault(key, _Lane())
        while not lane.lock.acquire(timeout=0.1):
            check_cancelled()
        try:
            try:
                outcome = self._prepare(lane, key, request, plan)
            finally:
                lane.lock.release()
            return outcome if isinstance(outcome, Receipt) else self._ledger.settle(outcome)
        finally:
            self._upkeep.notice(key)

    def _prepare(
        self, lane: _Lane, key: Key, request: bytes | None, plan: _Plan
    ) -> Pending | Receipt:
        # The lane comes first, as a write leaves it only once its receipt is known.
        if request and (earlier := lane.find(request) or self._ledger.receipts.get(request)):
            return earlier
        parent = lane.unsettled()
        old = parent.version if parent else self._ledger.versions.get(key)
        planned = None
        try:
            planned = plan(old)
        finally:
            if parent and not planned:
                # A refusal, too, may only rest on what is on disk.
                self._ledger.settle(parent)
        if not planned:
            return Receipt(self._ledger.revision, 0)
        new, chunks, count = planned
        check_cancelled()
        batch = self._store.stage(chunks)
        if new and batch.chunks:
            cost = new.log_cost + batch.size + BATCH_COST
            new = Version(new.thing, new.settings, new.state, log_cost=cost)
        change = Change(
            old.thing if old else None, new.thing if new else None, batch, request, count
        )
        lane.last = Pending(key, new, change, parent)
        self._ledger.enqueue(lane.last)
        return lane.last

    def _require_revision(self, revision: int) -> None:
        if revision > self._ledger.revision:
            raise Unavailable(
                f"min_revision is {revision}, but the store is at {self._ledger.revision}; "
                "if the store was replaced, connect again"
            )

    def _load(self, history: History) -> Version[Any]:
        thing = history.thing
        try:
            chunks = history.chunks()
            settings = json.loads(thing.settings)
            state = self.kinds[thing.kind].restore(settings, chunks)
        except Damaged as error:
            _log.error("%s", error)
            return Version(thing, {}, Unreadable(str(error)), history.revision)
        cost = history.size + history.batches * BATCH_COST
        return Version(thing, settings, state, history.revision, cost)


def _request_digest(verb: str, key: Key, request_id: str) -> bytes:
    """A request id holds for one name only, so that tenants cannot swallow each other's writes."""
    return hashlib.sha256("\0".join((verb, *key, request_id)).encode()).digest()[:16]


def _not_found(kind: Kind[Any], name: str) -> Refusal:
    return NotFound(f"{kind.noun} {quote(name)} does not exist")


def _usable(kind: Kind[S], name: str, version: Version[S] | None) -> Version[S]:
    if not version:
        raise _not_found(kind, name)
    if isinstance(version.state, Unreadable):
        raise Damaged(version.state.fault)
    return version
