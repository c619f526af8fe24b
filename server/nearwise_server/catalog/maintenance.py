"""Background work that keeps the log short and gives back what was deleted."""

import shutil
import time
from pathlib import Path
from typing import Any

from nearwise_server.catalog import commit_queue
from nearwise_server.catalog.commit_queue import CommitQueue, Key, Version
from nearwise_server.core.array_allocator import never_refused
from nearwise_server.core.background import BackgroundLoop
from nearwise_server.core.machine import return_freed_memory
from nearwise_server.store.shared import SharedStore
from nearwise_server.store.store import Store

# Replaying a batch takes about as long as replaying this many more bytes.
BATCH_COST = 16 << 10
_SLACK = 4 * BATCH_COST
_PAUSE_SECONDS = 0.5
_GARBAGE_SEARCH_SECONDS = 3600


def replay_cost(size: int, batches: int) -> int:
    return size + batches * BATCH_COST


class Maintenance:
    """One thread, which rests while there are no writes."""

    def __init__(self, store: Store, commits: CommitQueue, cache_root: Path) -> None:
        self._store, self._commits, self._cache_root = store, commits, cache_root
        self._next_search = time.monotonic() + _GARBAGE_SEARCH_SECONDS
        self._written: set[Key] = set()
        self._saved: dict[str, int] = {}  # By uid, how much of `log_cost` checkpoints removed.
        self._loop = BackgroundLoop("maintain the store")

    def start(self) -> None:
        self._loop.start(self._maintain)

    def stop(self) -> None:
        self._loop.stop()

    def notice(self, key: Key) -> None:
        """Says that a write to this name has ended, well or not."""
        self._written.add(key)
        self._loop.wake()

    def _maintain(self) -> None:
        self._loop.rest(_PAUSE_SECONDS)
        try:
            self._checkpoint_written()
        finally:  # Sweeping may free the room that a checkpoint lacked.
            self._sweep()
            self._forget()

    @never_refused()
    def _checkpoint_written(self) -> None:
        for key in list(self._written):
            self._written.discard(key)
            version = self._commits.versions.get(key)
            if version and self._has_long_log(version) and self._is_still_long(version):
                started = time.monotonic()
                batch = self._store.stage(version.state.checkpoint())
                self._store.checkpoint(version.uid, version.revision, batch)
                # Counted at the estimate, so that a low one cannot cause endless checkpoints.
                self._saved[version.uid] = version.log_cost - version.state.stored_bytes
                self._rest(started)

    def _has_long_log(self, version: Version[Any]) -> bool:
        cost = version.log_cost - self._saved.get(version.uid, 0)
        return bool(cost > 2 * version.state.stored_bytes + _SLACK)

    def _is_still_long(self, version: Version[Any]) -> bool:
        """Another server may have written a checkpoint."""
        if isinstance(self._store, SharedStore):
            cost = replay_cost(*self._store.log_size(version.uid))
            self._saved[version.uid] = version.log_cost - cost
        return self._has_long_log(version)

    def _forget(self) -> None:
        """Drops old receipts, and the derived data of resources that are gone."""
        if isinstance(self._store, SharedStore):  # This process has not seen every receipt.
            self._store.forget(self._commits.revision - commit_queue.REMEMBERED_REQUESTS)
        else:
            self._store.forget(self._commits.forgotten_through())
        folders = list(self._cache_root.glob("*"))  # First, or a new folder could look stale.
        live = {version.uid for version in self._commits.snapshot()[1].values()}
        self._saved = {uid: saved for uid, saved in self._saved.items() if uid in live}
        stale = [folder for folder in folders if folder.name not in live]
        stored = self._store.uids() if stale else set()  # Another worker may be ahead of this one.
        for folder in stale:
            if folder.name not in stored:
                shutil.rmtree(folder, ignore_errors=True)

    def _sweep(self) -> None:
        started, swept = time.monotonic(), False
        if isinstance(self._store, SharedStore) and started > self._next_search:
            self._store.find_garbage()  # Other servers may have died since this one started.
            self._next_search = started + _GARBAGE_SEARCH_SECONDS
        while self._store.sweep():
            self._rest(started)
            started, swept = time.monotonic(), True
        if swept:
            return_freed_memory()

    def _rest(self, started: float) -> None:
        """Waits as long as the last step took, which leaves calls half of the store's time."""
        self._loop.rest(time.monotonic() - started)
