"""Keeps a process's versions up with what other replicas or workers write to a shared store."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from nearwise_server.catalog import commit_queue
from nearwise_server.catalog.commit_queue import CommitQueue, Key, Version
from nearwise_server.catalog.loading import load
from nearwise_server.catalog.state import Kind
from nearwise_server.catalog.writer import Writer
from nearwise_server.core.background import BackgroundLoop
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.records import Diverged
from nearwise_server.store.shared import SharedStore, View

_POLL_SECONDS = 0.05
_CONTENDED_SECONDS = 5


class Follower:
    """A thread polls for all names, and a call that cannot wait for it refreshes its own."""

    def __init__(
        self,
        store: SharedStore,
        commits: CommitQueue,
        writer: Writer,
        kinds: Mapping[str, Kind[Any]],
    ) -> None:
        self._store, self._commits, self._writer, self._kinds = store, commits, writer, kinds
        self._followed_at: dict[Key, float] = {}
        # For the names refreshed since the last poll, the store's revision at that time.
        self._refreshed_at: dict[Key, int] = {}
        self._loop = BackgroundLoop("follow the store")

    @property
    def is_cut_off(self) -> bool:
        return bool(self._loop.fault)

    def start(self, on_divergence: Callable[[], None]) -> None:
        def poll() -> float | None:
            self._refreshed_at = {}
            if 0 < self._store.acknowledged() <= self._commits.revision:
                return _POLL_SECONDS
            try:
                self.catch_up()
            except Diverged:
                on_divergence()
                return None
            return _POLL_SECONDS

        self._loop.start(poll, _POLL_SECONDS)

    def stop(self) -> None:
        self._loop.stop()

    def current_through(self, key: Key) -> int:
        """Returns a revision up to which every write to the name shows in this process."""
        version, refreshed_at = self._commits.versions.get(key), self._refreshed_at.get(key, 0)
        return max(self._commits.revision, version.revision if version else 0, refreshed_at)

    def is_contended(self, key: Key) -> bool:
        """Says whether another server has lately written to this name."""
        followed_at = self._followed_at.get(key)
        return followed_at is not None and time.monotonic() - followed_at < _CONTENDED_SECONDS

    def refresh(self, key: Key, min_revision: int = 0) -> int:
        """Brings one name up to the store's revision, and returns that revision."""
        acknowledged, revision = self._store.acknowledged(), self.current_through(key)
        if acknowledged and revision >= max(acknowledged, min_revision):
            return revision
        revision, written = self._store.revisions(key)
        version = self._commits.versions.get(key)
        if not (version.revision >= written > 0 if version else not written):
            self._follow(key)
        self._refreshed_at[key] = revision
        return revision

    def catch_up(self) -> None:
        """Brings every name up to the store's revision."""
        known, revision = self._commits.revision, self._store.revision()
        if revision == known:
            return
        with self._store.view() as view:
            revision, written, dropped = view.revision(), view.written(known), view.dropped(known)
            if revision - known > commit_queue.REMEMBERED_REQUESTS:
                dropped = list(self._commits.snapshot()[1].keys() - view.written(0).keys())
        for key in dropped:
            self._follow(key)
        for key, its_revision in written.items():
            version = self._commits.versions.get(key)
            if not version or version.revision < its_revision:
                self._follow(key)
        self._commits.reach(revision)

    def moment(self) -> dict[Key, Version[Any]]:
        """Returns everything as of one revision, which the published versions need not be."""
        self.catch_up()
        held, versions = self._commits.snapshot()[1], {}
        with self._store.view() as view:
            for key, revision in view.written(0).items():
                if key in held and held[key].revision == revision:
                    versions[key] = held[key]
                    continue
                # Not advanced from what is held, which only a write's turn allows.
                if history := view.history(key):
                    versions[key] = load(self._kinds, history)
        return versions

    def reload(self, key: Key) -> None:
        self._follow(key, afresh=True)

    def _follow(self, key: Key, afresh: bool = False) -> None:
        """Takes a write's turn, as only one thread at a time may build on a version."""
        check_cancelled()
        with self._writer.paused(key):
            old = self._commits.versions.get(key)
            with self._store.view() as view:
                new = self._next(view, key, old, afresh)
            if new is not old:
                self._commits.adopt(key, new)
                self._followed_at[key] = time.monotonic()
            if not new:
                self._followed_at.pop(key, None)

    def _next(
        self, view: View, key: Key, old: Version[Any] | None, afresh: bool
    ) -> Version[Any] | None:
        held = (old.uid, old.revision) if old and not afresh else ("", 0)
        if not (history := view.history(key, *held)):
            return None
        is_same = held == (history.resource.uid, history.revision)
        return old if is_same else load(self._kinds, history, old)
