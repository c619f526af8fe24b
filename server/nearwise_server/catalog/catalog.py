"""Named resources of any kind: reading their snapshots, and writing to them durably."""

import copy
import hashlib
import heapq
import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from nearwise_server.catalog.commit_queue import Key, Version
from nearwise_server.catalog.loading import Unreadable
from nearwise_server.catalog.replica import Replica
from nearwise_server.catalog.replication.reloader import Reloader
from nearwise_server.catalog.scope import EVERY_NAME, Scope
from nearwise_server.catalog.state import Edit, Kind, S, Settings, State
from nearwise_server.catalog.writer import Outcome, Planned, Planner, Request
from nearwise_server.core.errors import (
    AlreadyExists,
    Damaged,
    InvalidInput,
    NotFound,
    Refusal,
    quote,
)
from nearwise_server.jit.kernel_cache import cache_root
from nearwise_server.store.location import Location, describe, locate
from nearwise_server.store.opening import open_store
from nearwise_server.store.records import Receipt, Resource

__all__ = ["Catalog", "Receipt", "Unreadable", "Version"]

Restored = tuple[Kind[Any], str, Settings, State]  # With its name.
_Write = TypeVar("_Write")


class Catalog:
    """Every method may be called from any thread, and keeps to `scope`.

    Only the server's own background work holds the catalog as opened. A handler is given the view
    of its caller's key, from `within`, so no thread that it starts can see another tenant.
    """

    def __init__(
        self,
        store: Path | str,
        kinds: Iterable[Kind[Any]],
        *,
        is_worker: bool = False,
        on_health: Callable[[bool], None] = lambda is_healthy: None,
    ) -> None:
        """Opens the store in a folder or at a URL, or makes one, and loads all that it holds.

        `on_health` hears when the catalog has to load everything again, and when that is done.
        """
        self.scope = EVERY_NAME
        self.kinds = {kind.noun: kind for kind in kinds}
        location = locate(store)
        self._cache_root = _derived_data_root(location)

        def load() -> Replica:
            opened = open_store(location, is_worker)
            return Replica(opened, self.kinds, self._cache_root)

        self._reloader = Reloader(load, on_health)

    def within(self, scope: Scope) -> "Catalog":
        """Returns a view of the same data that keeps to a scope."""
        view = copy.copy(self)
        view.scope = scope
        return view

    def close(self) -> None:
        self._reloader.close()

    @property
    def replica(self) -> Replica:
        """Raises `Unavailable` while the store is being loaded again."""
        return self._reloader.require()

    @property
    def is_reloading(self) -> bool:
        return not self._reloader.replica

    @property
    def is_cut_off(self) -> bool:
        """Whether it is failing to follow a shared store."""
        replica = self._reloader.replica
        return not replica or replica.is_cut_off

    def read(self, kind: Kind[S], name: str, min_revision: int = 0) -> Version[S]:
        self.scope.check_name(kind.noun, name)
        replica, key = self.replica, (kind.noun, name)
        if not replica.is_current(key, min_revision):
            replica.refresh(key, min_revision)
        return _usable(kind, name, replica.commits.versions.get(key))

    def read_if_current(self, kind: Kind[S], name: str, min_revision: int = 0) -> Version[S] | None:
        """As `read`, but never blocks or does I/O: it returns None where `read` would have to."""
        self.scope.check_name(kind.noun, name)
        replica, key = self.replica, (kind.noun, name)
        if not replica.is_current(key, min_revision):
            return None
        return _usable(kind, name, replica.commits.versions.get(key))

    def read_latest(self, kind: Kind[S], name: str) -> Version[S]:
        """For preparing a write, which has no `min_revision` to say what its caller has seen."""
        self.scope.check_name(kind.noun, name)
        self.replica.refresh((kind.noun, name))
        return self.read(kind, name)

    def names(self, kind: Kind[Any], after: str, limit: int, min_revision: int = 0) -> list[str]:
        """Returns, in order, the first names that come after the given one."""
        keys = self._visible(self.replica.versions_since(min_revision))
        names = (name for noun, name in keys if noun == kind.noun and name > after)
        return heapq.nsmallest(limit, names)

    def snapshot(self) -> tuple[int, dict[Key, Version[Any]]]:
        """Returns the latest revision in memory, and all that the caller may see of it."""
        replica = self._reloader.replica
        revision, versions = replica.commits.snapshot() if replica else (0, {})
        return revision, self._visible(versions)

    def moment(self) -> dict[Key, Version[Any]]:
        """Returns all that the caller may see, as of one revision that has every write so far."""
        return self._visible(self.replica.moment())

    def cache_folder(self, uid: str) -> Path:
        """Returns a folder for a resource's derived data, which is removed soon after it is."""
        folder = self._cache_root / uid
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def write(
        self, kind: Kind[S], name: str, edit: Callable[[S], Edit[S]], request_id: str = ""
    ) -> Receipt:
        def apply(state: S, _: object) -> tuple[Edit[S], list[int]]:
            edited = edit(state)
            return edited, [edited.count]

        return _receipt_of(self.write_each(kind, name, [(None, request_id)], apply))

    def write_each(
        self,
        kind: Kind[S],
        name: str,
        writes: Sequence[tuple[_Write, str]],
        apply: Callable[[S, Sequence[_Write]], tuple[Edit[S], Sequence[int]]],
    ) -> list[Outcome]:
        """Makes writes, each with its request id or "", in order and in one group commit.

        `apply` gets all that are not repeats, and returns one edit for them and each one's count.
        They then share a revision. If it raises, it is tried on each half of them in turn, so that
        a bad write fails alone. Only a name that the caller may not use is raised, not returned.
        """

        def plan(found: Version[S] | None, fresh: Sequence[_Write]) -> Planned:
            old = _usable(kind, name, found)
            edited, counts = apply(old.state, fresh)
            new = Version(old.resource, old.settings, edited.state, log_cost=old.log_cost)
            return Planned(new, edited.chunks, counts)

        return self._change("write", kind, name, writes, plan)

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
        """Makes a resource, with `edit` applied. If `exist_ok` finds one, nothing is written."""
        if exist_ok and replace:
            raise InvalidInput("exist_ok and replace contradict each other; set one")

        def build() -> Edit[S]:
            empty = self.kinds[kind.noun].restore(settings, ())
            return edit(empty) if edit else Edit(empty, (), 0)

        plan = _creation(kind, name, settings, build, exist_ok=exist_ok, replace=replace)
        return _receipt_of(self._change("create", kind, name, [(None, request_id)], plan))

    def create_all(
        self, resources: Iterable[Restored], *, replace: bool, request_id: str = ""
    ) -> int:
        """Makes many resources from finished states in one commit. Returns its last revision."""
        plans = {}
        for kind, name, settings, state in resources:
            self.scope.check_name(kind.noun, name)
            build = partial(_whole, state)
            plans[kind.noun, name] = _creation(kind, name, settings, build, replace=replace)
        digest = _request_digest("restore", min(plans), request_id) if plans else None
        return self.replica.writes.write_all(plans, digest, self.scope)

    def drop(self, kind: Kind[Any], name: str, request_id: str = "") -> Receipt:
        def plan(found: Version[Any] | None, _: object) -> Planned:
            if not found:
                raise _not_found(kind, name)
            return Planned(None, (), [0])

        return _receipt_of(self._change("drop", kind, name, [(None, request_id)], plan))

    def paused(self, kind: Kind[Any], name: str) -> AbstractContextManager[object]:
        """Lets the writes to a name end, and holds back later ones, replicated ones included."""
        return self.replica.writer.paused((kind.noun, name))

    def reload(self, key: Key) -> None:
        """Reads a resource from the store again, in place of a state that was lost."""
        self.replica.reload(key)

    def _visible(self, versions: dict[Key, Version[Any]]) -> dict[Key, Version[Any]]:
        return {key: version for key, version in versions.items() if self.scope.includes(key[1])}

    def _change(
        self,
        verb: str,
        kind: Kind[Any],
        name: str,
        writes: Sequence[tuple[object, str]],
        plan: Planner,
    ) -> list[Outcome]:
        self.scope.check_name(kind.noun, name)
        key = kind.noun, name
        requests = [
            Request(write, _request_digest(verb, key, id), self.scope) for write, id in writes
        ]
        try:
            return self.replica.writes.write_each(key, plan, requests)
        except Refusal as refusal:
            return [refusal.with_traceback(None)] * len(requests)


def _receipt_of(outcomes: list[Outcome]) -> Receipt:
    if isinstance(outcomes[0], Receipt):
        return outcomes[0]
    # Popped, or the error and this frame would keep each other, and the write's data, alive.
    raise cast(Exception, outcomes.pop())


def _derived_data_root(location: Location) -> Path:
    if isinstance(location, Path):
        return location / "cache"
    return cache_root() / "stores" / hashlib.sha256(describe(location).encode()).hexdigest()[:16]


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
) -> Planner:
    def plan(found: Version[S] | None, _: object) -> Planned | None:
        if found and exist_ok:
            return None
        if found and not replace:
            raise AlreadyExists(f"{kind.noun} {quote(name)} already exists")
        resource, built = Resource(uuid.uuid4().hex, kind.noun, name, json.dumps(settings)), build()
        return Planned(Version(resource, settings, built.state), built.chunks, [built.count])

    return plan


def _request_digest(verb: str, key: Key, request_id: str) -> bytes | None:
    """A request id holds for one name only, so that tenants cannot swallow each other's writes."""
    if not request_id:
        return None
    return hashlib.sha256("\0".join((verb, *key, request_id)).encode()).digest()[:16]


def _not_found(kind: Kind[Any], name: str) -> Refusal:
    return NotFound(f"{kind.noun} {quote(name)} does not exist")


def _usable(kind: Kind[S], name: str, version: Version[S] | None) -> Version[S]:
    if not version:
        raise _not_found(kind, name)
    if isinstance(version.state, Unreadable):
        raise Damaged(version.state.fault)
    return version
