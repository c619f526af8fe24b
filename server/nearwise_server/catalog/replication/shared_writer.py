"""The path of a write when other processes write too: optimistic, and redone on a conflict."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from nearwise_server.catalog.commit_queue import Key
from nearwise_server.catalog.replication.follower import Follower
from nearwise_server.catalog.scope import Scope
from nearwise_server.catalog.writer import Outcome, Planner, Request, Writer
from nearwise_server.core.errors import Cancelled, Refusal, Unavailable
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.records import Conflict, Receipt
from nearwise_server.store.shared import SharedStore


class SharedWriter:
    """A commit's own checks keep writes right. Claims keep a slow one from losing every race."""

    def __init__(self, store: SharedStore, writer: Writer, follower: Follower) -> None:
        self._store, self._writer, self._follower = store, writer, follower

    def write_each(self, key: Key, plan: Planner, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        if not requests:
            return []
        scope = requests[0].scope
        is_claimed = self._follower.is_contended(key) or scope.max_stored_bytes is not None
        try:
            while left := {n: each for n, each in enumerate(requests) if n not in outcomes}:
                check_cancelled()
                with self._claim([key], scope) if is_claimed else nullcontext():
                    self._follower.refresh(key)
                    tried = self._writer.write_each(key, plan, list(left.values()), is_claimed)
                ended = dict(zip(left, tried, strict=True))
                outcomes |= {n: each for n, each in ended.items() if _is_final(each)}
                for n in ended.keys() - outcomes.keys():
                    outcome = self._earlier([key], requests[n].digest) or ended[n]
                    if not isinstance(outcome, Conflict):
                        outcomes[n] = outcome
                is_claimed = True
        except Refusal as refusal:
            failure = refusal.with_traceback(None)
            return [outcomes.get(n, failure) for n in range(len(requests))]
        return [outcomes[n] for n in range(len(requests))]

    def write_all(self, plans: dict[Key, Planner], digest: bytes | None, scope: Scope) -> int:
        while True:
            check_cancelled()
            try:
                with self._claim(plans, scope):
                    for key in plans:
                        self._follower.refresh(key)
                    return self._writer.write_all(plans, digest, scope, is_claimed=True)
            except Refusal as refusal:
                if not _is_final(refusal) and (receipt := self._earlier(plans, digest)):
                    return receipt.revision
                if not isinstance(refusal, Conflict):
                    raise

    @contextmanager
    def _claim(self, keys: Collection[Key], scope: Scope) -> Iterator[None]:
        """Writes under one quota take turns across processes, so that each counts all before it."""
        quotas = [] if scope.max_stored_bytes is None else [("quota", scope.prefix)]
        with self._store.claim([*keys, *quotas]):
            if quotas:
                self._follower.catch_up()
            yield

    def _earlier(self, keys: Iterable[Key], digest: bytes | None) -> Receipt | None:
        receipt = self._store.receipt(digest) if digest else None
        for key in keys if receipt else ():  # A write shows on the server that acknowledges it.
            self._follower.refresh(key)
        return receipt


def _is_final(outcome: Outcome) -> bool:
    """A conflict or a refusal may be due to the same request, as another process applied it."""
    if isinstance(outcome, Conflict):
        return False
    return not isinstance(outcome, Refusal) or isinstance(outcome, Cancelled | Unavailable)
