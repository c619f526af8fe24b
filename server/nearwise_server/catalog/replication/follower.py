"""Keeps a server's versions up with what other servers write to a shared store."""

import logging
import threading
import time
from collections.abc import Mapping
from typing import Any

from nearwise_server.catalog import commit_queue
from nearwise_server.catalog.commit_queue import CommitQueue, Key, Version
from nearwise_server.catalog.loading import load
from nearwise_server.catalog.state import Kind
from nearwise_server.catalog.writer import Writer
from nearwise_server.core.errors import Cancelled, Refusal, Unavailable
from nearwise_server.core.parallel import caller_is_waiting, check_cancelled
from nearwise_server.store.shared import SharedStore, View

_POLL_SECONDS = 0.05
_RETRY_SECONDS = 0.5
_CONTENDED_SECONDS = 5

_log = logging.getLogger(__name__)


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
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
        self._has_diverged = False
        self.fault = ""  # Why the last poll failed, if it did.

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def is_contended(self, key: Key) -> bool:
        """Says whether another server has lately written to this name."""
        followed_at = self._followed_at.get(key)
        return followed_at is not None and time.monotonic() - followed_at < _CONTENDED_SECONDS

    def refresh(self, key: Key) -> tuple[int, Version[Any] | None]:
        """Returns the store's revision, and what has had the name at that revision or since."""
        known = self._commits.revision
        revision, written = self._store.revisions(key)
        self._require_no_loss(known, revision)
        version = self._commits.versions.get(key)
        is_current = version.revision >= written > 0 if version else not written
        return revision, version if is_current else self._follow(key)

    def catch_up(self) -> None:
        """Brings every name up to the store's revision."""
        known, revision = self._commits.revision, self._store.revision()
        self._require_no_loss(known, revision)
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
        """Returns everything as of one revision, which the commits's versions need not be."""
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

    def _require_no_loss(self, known: int, revision: int) -> None:
        """A database that went back will reuse revisions, so what is held can never be trusted."""
        if revision < known:
            self._has_diverged = True
        if self._has_diverged:
            raise Unavailable("the database has lost writes that this server holds; restart it")

    def _follow(self, key: Key, afresh: bool = False) -> Version[Any] | None:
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
            return new

    def _next(
        self, view: View, key: Key, old: Version[Any] | None, afresh: bool
    ) -> Version[Any] | None:
        held = (old.uid, old.revision) if old and not afresh else ("", 0)
        if not (history := view.history(key, *held)):
            return None
        is_same = held == (history.thing.uid, history.revision)
        return old if is_same else load(self._kinds, history, old)

    def _run(self) -> None:
        caller_is_waiting.set(lambda: not self._stopping.is_set())
        while not self._stopping.wait(_RETRY_SECONDS if self.fault else _POLL_SECONDS):
            try:
                self.catch_up()
            except Cancelled:
                return
            except Exception as error:
                if repr(error) != self.fault:
                    is_bug = not isinstance(error, Refusal)
                    _log.error("cannot follow the store: %s", error, exc_info=is_bug)
                self.fault = repr(error)
            else:
                if self.fault:
                    _log.info("following the store again")
                self.fault = ""
