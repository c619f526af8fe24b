"""The path of a write when other servers write too: try it, and redo it if one got in first."""

from collections.abc import Callable, Iterable
from functools import partial

from nearwise_server.catalog.commit_queue import Key
from nearwise_server.catalog.replication.follower import Follower
from nearwise_server.catalog.writer import Plan, Writer
from nearwise_server.core.errors import Cancelled, Refusal, Unavailable
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.records import Conflict, Receipt
from nearwise_server.store.shared import SharedStore


class SharedWriter:
    """A commit's own checks keep writes right. Claims keep a slow one from losing every race."""

    def __init__(self, store: SharedStore, writer: Writer, follower: Follower) -> None:
        self._store, self._writer, self._follower = store, writer, follower

    def write(self, key: Key, plan: Plan, request: bytes | None) -> Receipt:
        if not self._follower.is_contended(key):
            self._follower.refresh(key)
            if receipt := self._attempt(
                partial(self._writer.write, key, plan, request), [key], request
            ):
                return receipt
        return self.write_all({key: plan}, request)

    def write_all(self, plans: dict[Key, Plan], request: bytes | None = None) -> Receipt:
        def write() -> Receipt:
            with self._store.claim(plans):
                for key in plans:
                    self._follower.refresh(key)
                return self._writer.write_all(plans, request, is_claimed=True)

        while not (receipt := self._attempt(write, plans, request)):
            check_cancelled()
        return receipt

    def _attempt(
        self, write: Callable[[], Receipt], keys: Iterable[Key], request: bytes | None
    ) -> Receipt | None:
        """Returns None if it is to be redone. What stood in its way may be its own first try."""
        try:
            return write()
        except Conflict:
            return self._earlier(keys, request)
        except (Cancelled, Unavailable):
            raise
        except Refusal:
            if receipt := self._earlier(keys, request):
                return receipt
            raise

    def _earlier(self, keys: Iterable[Key], request: bytes | None) -> Receipt | None:
        receipt = self._store.receipt(request) if request else None
        for key in keys if receipt else ():  # A write shows on the server that acknowledges it.
            self._follower.refresh(key)
        return receipt
