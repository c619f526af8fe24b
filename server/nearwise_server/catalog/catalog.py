"""Named things of any kind: reading their snapshots, and writing to them durably."""

import copy
import hashlib
import heapq
import json
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nearwise_server.catalog.commit_queue import CommitQueue, Key, Version
from nearwise_server.catalog.loading import Unreadable, load
from nearwise_server.catalog.maintenance import Maintenance
from nearwise_server.catalog.replication.follower import Follower
from nearwise_server.catalog.replication.shared_writer import SharedWriter
from nearwise_server.catalog.scope import EVERY_NAME, Scope
from nearwise_server.catalog.state import Edit, Kind, S, Settings, State
from nearwise_server.catalog.writer import Plan, Step, Writer
from nearwise_server.core.errors import (
    AlreadyExists,
    Damaged,
    InvalidInput,
    NotFound,
    Refusal,
    UnknownRevision,
    quote,
)
from nearwise_server.core.memory import MemoryGuard
from nearwise_server.jit.kernel_cache import cache_root
from nearwise_server.store.location import Location, describe, locate
from nearwise_server.store.records import Receipt, Resource
from nearwise_server.store.shared import SharedStore
from nearwise_server.store.sqlite import Sqlite
from nearwise_server.store.store import Store

__all__ = ["Catalog", "Receipt", "Unreadable", "Version"]

Restored = tuple[Kind[Any], str, Settings, State]  # With its name.


class Catalog:
    """Every method may be called from any thread, and keeps to `scope`.

    Only the server's own background work holds the catalog as opened. A handler is given the view
    of its caller's key, from `within`, so no thread that it starts can see another tenant.
    """

    def __init__(
        self, store: Path | str, kinds: Iterable[Kind[Any]], memory: MemoryGuard | None = None
    ) -> None:
        """Opens the store in a folder or at a URL, or makes one, and loads all that it holds."""
        self.scope = EVERY_NAME
        self.kinds = {kind.noun: kind for kind in kinds}
        self.memory = memory or MemoryGuard()
        location = locate(store)
        self._cache_root = _derived_data_root(location)
        self._store = (
            Store(Sqlite(location)) if isinstance(location, Path) else SharedStore(location)
        )
        self._store.find_garbage()
        self._commits = CommitQueue(self._store)
        self._maintenance = Maintenance(self._store, self._commits, self._cache_root)
        self._writer = Writer(self._store, self._commits, self._maintenance, self.memory)
        self._writes: Writer | SharedWriter = self._writer
        self._follower: Follower | None = None
        for history in self._store.histories():
            key = history.thing.kind, history.thing.name
            self._commits.versions[key] = load(self.kinds, history)
            self._maintenance.notice(key)
        self._maintenance.start()
        if isinstance(self._store, SharedStore):
            self._follower = Follower(self._store, self._commits, self._writer, self.kinds)
            self._writes = SharedWriter(self._store, self._writer, self._follower)
            self._follower.start()

    def within(self, scope: Scope) -> "Catalog":
        """Returns a view of the same data that keeps to a scope."""
        view = copy.copy(self)
        view.scope = scope
        return view

    def close(self) -> None:
        if self._follower:
            self._follower.stop()
        self._maintenance.stop()
        self._store.close()

    @property
    def is_cut_off(self) -> bool:
        """Whether it is failing to follow a shared store."""
        return bool(self._follower and self._follower.fault)

    def read(self, kind: Kind[S], name: str, min_revision: int = 0) -> Version[S]:
        self.scope.check_name(kind.noun, name)
        # In this order, so that the version is at least as new as the revision.
        revision, version = self._commits.revision, self._commits.versions.get((kind.noun, name))
        if min_revision > revision and not (version and version.revision >= min_revision):
            if self._follower:
                revision, version = self._follower.refresh((kind.noun, name))
            _require_revision(min_revision, revision)
        return _usable(kind, name, version)

    def read_latest(self, kind: Kind[S], name: str) -> Version[S]:
        """For preparing a write, which has no `min_revision` to say what its caller has seen."""
        self.scope.check_name(kind.noun, name)
        if self._follower:
            self._follower.refresh((kind.noun, name))
        return self.read(kind, name)

    def names(self, kind: Kind[Any], after: str, limit: int, min_revision: int = 0) -> list[str]:
        """Returns, in order, the first names that come after the given one."""
        if self._follower and min_revision > self._commits.revision:
            self._follower.catch_up()
        _require_revision(min_revision, self._commits.revision)
        names = (name for noun, name in self.snapshot()[1] if noun == kind.noun and name > after)
        return heapq.nsmallest(limit, names)

    def snapshot(self) -> tuple[int, dict[Key, Version[Any]]]:
        """Returns the latest revision, and all that the caller may see of it."""
        revision, versions = self._commits.snapshot()
        return revision, self._visible(versions)

    def moment(self) -> dict[Key, Version[Any]]:
        """Returns all that the caller may see, as of one revision that has every write so far."""
        return self._visible(
            self._follower.moment() if self._follower else self._commits.snapshot()[1]
        )

    def cache_folder(self, uid: str) -> Path:
        """Returns a folder for a thing's derived data. It is removed soon after the thing is."""
        folder = self._cache_root / uid
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def write(
        self, kind: Kind[S], name: str, edit: Callable[[S], Edit[S]], request_id: str = ""
    ) -> Receipt:
        def plan(found: Version[S] | None) -> Step:
            old = _usable(kind, name, found)
            edited = edit(old.state)
            new = Version(old.thing, old.settings, edited.state, log_cost=old.log_cost)
            return Step(new, edited.chunks, edited.count)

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

        def build() -> Edit[S]:
            empty = self.kinds[kind.noun].restore(settings, ())
            return edit(empty) if edit else Edit(empty, (), 0)

        plan = _creation(kind, name, settings, build, exist_ok=exist_ok, replace=replace)
        return self._change("create", kind, name, request_id, plan)

    def create_all(self, things: Iterable[Restored], *, replace: bool) -> int:
        """Makes many things from finished states in one commit, and returns its last revision."""
        plans = {}
        for kind, name, settings, state in things:
            self.scope.check_name(kind.noun, name)
            build = partial(_whole, state)
            plans[kind.noun, name] = _creation(kind, name, settings, build, replace=replace)
        return self._writes.write_all(plans).revision

    def drop(self, kind: Kind[Any], name: str, request_id: str = "") -> Receipt:
        def plan(found: Version[Any] | None) -> Step:
            if not found:
                raise _not_found(kind, name)
            return Step(None, (), 0)

        return self._change("drop", kind, name, request_id, plan)

    def reload(self, key: Key) -> None:
        """Reads a thing from the store again, in place of a state that was lost."""
        if self._follower:
            self._follower.reload(key)
            return
        with self._writer.paused(key):
            if old := self._commits.versions.get(key):
                with closing(self._store.histories(old.uid)) as histories:
                    state = load(self.kinds, next(histories)).state
                self._commits.versions[key] = replace(old, state=state)

    def _visible(self, versions: dict[Key, Version[Any]]) -> dict[Key, Version[Any]]:
        return {key: version for key, version in versions.items() if self.scope.includes(key[1])}

    def _change(
        self, verb: str, kind: Kind[Any], name: str, request_id: str, plan: Plan
    ) -> Receipt:
        self.scope.check_name(kind.noun, name)
        key = kind.noun, name
        request = _request_digest(verb, key, request_id) if request_id else None
        return self._writes.write(key, plan, request)


def _derived_data_root(location: Location) -> Path:
    if isinstance(location, Path):
        return location / "cache"
    return cache_root() / "stores" / hashlib.sha256(describe(location).encode()).hexdigest()[:16]


def _require_revision(wanted: int, revision: int) -> None:
    if wanted > revision:
        raise UnknownRevision(
            f"min_revision is {wanted}, but the store is at {revision}; has it been replaced?"
        )


def _whole(state: State) -> Edit[Any]:
    return Edit(state, state.checkpoint(), 0)


def _creation(
    kind: Kind[S],
    name: str,
    settings: Settings,
    build: Callable[[], Edit[S]],
    *,
    replace: bool,
    exist_ok: bool = False,
) -> Plan:
    def plan(found: Version[S] | None) -> Step | None:
        if found and exist_ok:
            return None
        if found and not replace:
            raise AlreadyExists(f"{kind.noun} {quote(name)} already exists")
        thing, built = Resource(uuid.uuid4().hex, kind.noun, name, json.dumps(settings)), build()
        return Step(Version(thing, settings, built.state), built.chunks, built.count)

    return plan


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
