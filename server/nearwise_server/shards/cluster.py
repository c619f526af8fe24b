"""The front's end of the shards: calls that all succeed or fail, and values left with them."""

import pickle
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakValueDictionary

import ray
from ray.exceptions import RayError, RayTaskError

from nearwise_server.core.errors import Overloaded, Refusal, Unavailable
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.shards.actor import LOST, RemoteRef, Shard, ShardCall, keep, retain
from nearwise_server.shards.placement import Place

_CALLS_AT_ONCE = 32
_POLL_SECONDS = 0.1


class Cluster:
    def __init__(self, size: int, memory_limit: int | None) -> None:
        options = {"max_restarts": -1, "max_concurrency": _CALLS_AT_ONCE}
        shard: Any = ray.remote(scheduling_strategy="SPREAD", **options)(Shard)
        self.places = [Place(shard, size) for shard in range(size)]
        self.lives: tuple[str, ...] = ()  # Tells each shard from those that had its place before.
        self.in_doubt = threading.Event()  # Set when some value may have been lost.
        self._actors = [shard.remote(memory_limit) for _ in range(size)]
        self._held: WeakValueDictionary[int, RemoteRef] = WeakValueDictionary()
        self._numbers_used = 0
        self._lock = threading.Lock()

    def start(self, calls: Mapping[int, ShardCall]) -> Callable[[], list[Any]]:
        """Sends calls to some shards. Returns a function that waits for their results."""
        replies = self._send(calls)

        def results(calls: object = calls) -> list[Any]:  # Keeps what the calls refer to alive.
            return [result for _, result in self._receive(replies)]

        return results

    def ask_all(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.start(self._to_all(ShardCall(function, *arguments)))()

    def keep(
        self, values: Sequence[Any], report: Callable[[Any], Any] | None = None
    ) -> tuple[RemoteRef, list[Any]]:
        """Leaves a value, or a call's result, with each shard. Also returns a report on each."""
        with self._lock:
            held = self._held[self._numbers_used] = RemoteRef(self._numbers_used)
            self._numbers_used += 1
        calls = [ShardCall(keep, held.number, value, report) for value in values]
        held.lives, reports = zip(*self._receive(self._send(dict(enumerate(calls)))), strict=True)
        return held, list(reports)

    def keep_same(self, value: Any) -> RemoteRef:
        return self.keep([value] * len(self.places))[0]

    def tidy(self) -> None:
        """Frees the values that nothing here refers to, and notices shards that were replaced."""
        with self._lock:
            call = ShardCall(retain, set(self._held), self._numbers_used)
        replies = self._receive(self._send(self._to_all(call)))
        if (lives := tuple(life for life, _ in replies)) != self.lives:
            self.lives = lives
            self.in_doubt.set()

    def _to_all(self, call: ShardCall) -> dict[int, ShardCall]:
        return {place.shard: call for place in self.places}

    def _send(self, calls: Mapping[int, ShardCall]) -> list[Any]:
        return [
            self._actors[shard].run.remote(
                pickle.dumps(call, pickle.HIGHEST_PROTOCOL), budget.is_insisting
            )
            for shard, call in calls.items()
        ]

    def _receive(self, replies: list[Any]) -> list[tuple[str, Any]]:
        outcomes = [pickle.loads(reply) for reply in self._wait(replies)]
        for _, outcome in outcomes:
            if isinstance(outcome, Unavailable) and not isinstance(outcome, Overloaded):
                self.in_doubt.set()
            if isinstance(outcome, Refusal):
                raise type(outcome)(*outcome.args)  # A copy, as this frame holds the original.
        return outcomes

    def _wait(self, replies: list[Any]) -> Any:
        while True:
            try:
                return ray.get(replies, timeout=_POLL_SECONDS)
            except TimeoutError:
                check_cancelled()
            except RayTaskError:
                raise  # A fault in our own code, which no retry would mend.
            except RayError as error:
                raise Unavailable(LOST) from error
